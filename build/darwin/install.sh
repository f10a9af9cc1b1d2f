#!/usr/bin/env bash
# Installs KAIWU.app for this user, or with --uninstall removes it.
source "$(dirname "$0")/../common.sh"

app=$HOME/Applications/KAIWU.app
command=$PREFIX/bin/kaiwu

if [ "${1:-}" = --uninstall ]; then
	if grep -qsF "$app/" "$HOME"/Library/LaunchAgents/local.kaiwu.*.plist; then
		"$app/Contents/MacOS/kaiwu" service uninstall
	fi
	rm -rf "$app" "$command"
	say "Removed KAIWU. Your data is kept."
	exit
fi

rm -rf "$app"
mkdir -p "$HOME/Applications" "$PREFIX/bin"
ditto build/bin/KAIWU.app "$app"
# Through a symbolic link, macOS would not find the program's bundle.
rm -f "$command"
printf '#!/bin/bash\nexec %q "$@"\n' "$app/Contents/MacOS/kaiwu" >"$command"
chmod 755 "$command"
say "Installed $app and $command"
