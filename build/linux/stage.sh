#!/usr/bin/env bash
# stage.sh kaiwu|kaiwu-headless FOLDER
# Lays out a build as it is installed under a prefix, with its installer. The
# packages, the tarballs and `make install` all start from this.
source "$(dirname "$0")/../common.sh"
umask 022

name=$1 stage=$2 share=$2/share tags=
rm -rf "$stage"
mkdir -p "$share"/{doc/kaiwu,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
install -D "build/bin/$name" "$stage/bin/kaiwu"
install -t "$stage" build/linux/{install,allow-sandbox}.sh
install -m 644 -t "$stage" build/linux/apparmor-profile

"$stage/bin/kaiwu" completion bash >"$share/bash-completion/completions/kaiwu"
"$stage/bin/kaiwu" completion zsh >"$share/zsh/site-functions/_kaiwu"
"$stage/bin/kaiwu" completion fish >"$share/fish/vendor_completions.d/kaiwu.fish"

if [ "$name" = kaiwu ]; then
	tags=$DESKTOP_TAGS
	install -D -m 644 -t "$share/applications" build/linux/kaiwu.desktop
	install -D -m 644 build/icon.svg "$share/icons/hicolor/scalable/apps/kaiwu.svg"
	install -D -m 644 cmd/window/icon.png "$share/icons/hicolor/256x256/apps/kaiwu.png"
	install -D -m 644 -t "$share/metainfo" build/linux/*.metainfo.xml
	released=$(git log -1 --format=%cs 2>/dev/null || date -u +%F)
	sed -i "s/@VERSION@/$VERSION/; s/@DATE@/$released/" "$share"/metainfo/*
fi

install -m 644 LICENSE "$share/doc/kaiwu/"
build/notices.sh "$tags" >"$share/doc/kaiwu/THIRD-PARTY-NOTICES.md"
