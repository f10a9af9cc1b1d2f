#!/usr/bin/env bash
# Installs KAIWU for one user, into PREFIX (default ~/.local).
#   ./install.sh              installs the files beside this script
#   ./install.sh --uninstall  removes them, and keeps your data
set -euo pipefail
prefix=$(realpath -m "${PREFIX:-$HOME/.local}")
cd "$(dirname "$0")"

program=$prefix/bin/kaiwu
entry=$prefix/share/applications/kaiwu.desktop
# By default share/kaiwu is the data folder, so nothing is installed there.
manifest=$prefix/share/doc/kaiwu/installed-files

refresh_launchers() {
	update-desktop-database "$(dirname "$entry")" 2>/dev/null || true
}

uninstall() {
	if ! [ -f "$manifest" ]; then
		echo "KAIWU is not installed in $prefix."
		return
	fi
	if grep -qsF "$program" "${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user/kaiwu.service"; then
		"$program" service uninstall
	fi
	./allow-sandbox.sh --remove "$program"
	(cd "$prefix" && xargs -d '\n' rm -f <"$manifest")
	rm "$manifest"
	rmdir --ignore-fail-on-non-empty "$(dirname "$manifest")"
	refresh_launchers
	echo "Removed KAIWU from $prefix. Your data is kept."
}

# A launcher's PATH may lack the prefix, so its entry names the whole path,
# quoted as the Desktop Entry Specification asks.
point_entry_at_program() {
	local quoted
	quoted=$(sed 's/\\/\\\\\\\\/g; s/["`$]/\\\\&/g; s/%/%%/g' <<<"$program")
	{
		grep -v '^Exec=' share/applications/kaiwu.desktop
		printf 'Exec="%s" %%u\n' "$quoted"
	} >"$entry"
}

install_files() {
	local files file
	files=$(find bin share -type f)
	while read -r file; do
		# install replaces a file, so a KAIWU that is running is not disturbed.
		install -D -m "$([ -x "$file" ] && echo 755 || echo 644)" "$file" "$prefix/$file"
	done <<<"$files"
	{ cat "$manifest" 2>/dev/null || true; } | sort -u -o "$manifest" - <(echo "$files")
	if [ -d share/applications ]; then
		point_entry_at_program
		refresh_launchers
	fi
	echo "Installed $program"
	[[ :$PATH: == *:$prefix/bin:* ]] || echo "Add $prefix/bin to your PATH to run it as kaiwu."
	./allow-sandbox.sh "$program"
}

case ${1:-} in
"") install_files ;;
--uninstall) uninstall ;;
*)
	echo "Usage: [PREFIX=FOLDER] $0 [--uninstall]" >&2
	exit 2
	;;
esac
