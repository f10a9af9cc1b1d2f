#!/usr/bin/env bash
# For a throw-away CI machine: puts signing credentials from the environment in
# a new keychain, and prints the variables that `make package` reads.
source "$(dirname "$0")/../common.sh"

[ -n "${APPLE_CERTIFICATE:-}" ] || exit 0
keychain=$RUNNER_TEMP/signing.keychain-db
certificate=$RUNNER_TEMP/certificate.p12
password=$(uuidgen)

base64 --decode <<<"$APPLE_CERTIFICATE" >"$certificate"
{
	security create-keychain -p "$password" "$keychain"
	security set-keychain-settings -lut 3600 "$keychain"
	security unlock-keychain -p "$password" "$keychain"
	security import "$certificate" -k "$keychain" -P "$APPLE_CERTIFICATE_PASSWORD" -T /usr/bin/codesign
	security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain"
	security list-keychains -d user -s "$keychain"
} >/dev/null
rm "$certificate"
echo "APPLE_SIGNING_IDENTITY=Developer ID Application"

[ -n "${APPLE_ID:-}" ] || exit 0
xcrun notarytool store-credentials kaiwu --keychain "$keychain" \
	--apple-id "$APPLE_ID" --team-id "$APPLE_TEAM_ID" --password "$APPLE_PASSWORD" >&2
echo "APPLE_NOTARY_PROFILE=kaiwu"
echo "APPLE_NOTARY_KEYCHAIN=$keychain"
