#!/usr/bin/env bash
# Builds build/bin/KAIWU.app. It is signed ad hoc, or with the Developer ID
# that APPLE_SIGNING_IDENTITY names.
source "$(dirname "$0")/../common.sh"

app=build/bin/KAIWU.app
rm -rf "$app"
# The UI is built already, and it calls the API, so there are no bindings.
wails build -platform darwin/arm64 -s -skipbindings -m -nosyncgomod -ldflags "-X kaiwu/cmd.Version=$VERSION"

# Apple allows only numbers here.
for key in CFBundleVersion CFBundleShortVersionString; do
	plutil -replace "$key" -string "${VERSION%%[-+]*}" "$app/Contents/Info.plist"
done
cp LICENSE "$app/Contents/Resources/"
build/notices.sh desktop,production >"$app/Contents/Resources/THIRD-PARTY-NOTICES.md"

if [ -n "${APPLE_SIGNING_IDENTITY:-}" ]; then
	codesign --force --options runtime --timestamp --sign "$APPLE_SIGNING_IDENTITY" "$app"
else
	codesign --force --sign - "$app"
fi
codesign --verify --strict "$app"
