#!/usr/bin/env bash
# Puts KAIWU.app in a disk image. With a Developer ID the image is signed, and
# with APPLE_NOTARY_PROFILE (from `xcrun notarytool store-credentials`) notarised.
source "$(dirname "$0")/../common.sh"

if [ -n "${APPLE_NOTARY_PROFILE:-}" ] && [ -z "${APPLE_SIGNING_IDENTITY:-}" ]; then
	fail "Apple notarises only what a Developer ID has signed. Set APPLE_SIGNING_IDENTITY too."
fi

image=build/dist/KAIWU-$VERSION-arm64.dmg
volume=$(mktemp -d)
trap 'rm -rf "$volume"' EXIT
chmod 755 "$volume"
rm -rf build/dist
mkdir -p build/dist

ditto build/bin/KAIWU.app "$volume/KAIWU.app"
ln -s /Applications "$volume/Applications"
hdiutil create -volname KAIWU -srcfolder "$volume" -format UDZO "$image"

if [ -n "${APPLE_SIGNING_IDENTITY:-}" ]; then
	codesign --timestamp --sign "$APPLE_SIGNING_IDENTITY" "$image"
fi
if [ -n "${APPLE_NOTARY_PROFILE:-}" ]; then
	xcrun notarytool submit "$image" --wait --keychain-profile "$APPLE_NOTARY_PROFILE" \
		${APPLE_NOTARY_KEYCHAIN:+--keychain "$APPLE_NOTARY_KEYCHAIN"}
	# This fails unless Apple accepted the submission.
	xcrun stapler staple "$image"
fi
(cd build/dist && shasum -a 256 -- *.dmg >SHA256SUMS)
say "Wrote $image"
