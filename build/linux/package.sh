#!/usr/bin/env bash
# Writes a .deb, an .rpm and a tarball of each build, and their checksums.
source "$(dirname "$0")/../common.sh"

source_tree=$PWD
dist=$(realpath -m "${DIST:-build/dist}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"
rm -f "$dist"/kaiwu*.{deb,rpm,tar.gz}
ARCH=$(go env GOARCH)
export ARCH

# package NAME OTHER SUMMARY
package() (
	export NAME=$1 OTHER=$2 SUMMARY=$3 GLIBC
	folder=$NAME-$VERSION-linux-$ARCH
	build/linux/stage.sh "$NAME" "$work/$folder"
	tar --create --gzip --owner 0 --group 0 --numeric-owner --file "$dist/$folder.tar.gz" --directory "$work" "$folder"

	cd "$work/$folder"
	GLIBC=$(readelf --version-info bin/kaiwu | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1)
	# Debian and Fedora keep zsh's completions in different folders.
	mv share/zsh/site-functions/_kaiwu .
	cp "$source_tree"/build/linux/{postinstall,preremove}.sh .
	for format in deb rpm; do
		nfpm package --config "$source_tree/build/linux/nfpm.yaml" --packager $format --target "$dist" >/dev/null
	done
)

package kaiwu-headless kaiwu "Workbench for approving coding agents' work, without the window" &
headless=$!
WINDOW_DEB="libgtk-3-0t64 | libgtk-3-0, libwebkit2gtk-4.1-0 (>= 2.40)" \
	WINDOW_DEB_RECOMMENDS="xdg-utils, gnome-keyring | kwallet6 | keepassxc" \
	WINDOW_RPM_GTK="libgtk-3.so.0()(64bit)" \
	WINDOW_RPM_WEBKIT="libwebkit2gtk-4.1.so.0()(64bit)" \
	WINDOW_RPM_RECOMMENDS=xdg-utils \
	package kaiwu kaiwu-headless "Workbench for approving coding agents' work"
wait $headless

cd "$dist"
sha256sum kaiwu* >SHA256SUMS
say "Wrote to $dist:" kaiwu* SHA256SUMS
