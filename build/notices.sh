#!/usr/bin/env bash
# Prints the licences of all that a build with the given tags links or embeds.
# A module with no licence file stops it.
source "$(dirname "$0")/common.sh"

# notice TITLE FOLDER...
notice() {
	local title=$1 files file
	shift
	files=$(find "$@" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS \) -not -name '*.go' | sort -u)
	[ -n "$files" ] || fail "$title has no licence file in $1"
	printf '\n## %s\n' "$title"
	while read -r file; do
		printf '\n~~~~text\n%s\n~~~~\n' "$(cat "$file")"
	done <<<"$files"
}

cat <<TEXT
# Third-party notices

KAIWU includes the software below, and SQLite, which is in the public domain.
Harnesses are no part of KAIWU: each is installed on request, under its own licence.
TEXT

# Some distributions keep Go's licence beside GOROOT, or only in their own docs.
go_licence=$(go env GOROOT)
[ -f "$go_licence/LICENSE" ] || go_licence=$(go list -m -f '{{.Dir}}' golang.org/x/sys)
notice "Go $(go env GOVERSION)" "$go_licence"

# A package may carry code under a licence other than its module's.
packages=$(go list -deps -tags "${1:-}" -f '{{if and .Module (not .Module.Main)}}{{.Module}}|{{.Module.Dir}}|{{.Dir}}{{end}}' .)
cut -d '|' -f 1,2 <<<"$packages" | sort -u | while IFS='|' read -r module root; do
	folders=("$root")
	while IFS='|' read -r owner _ folder; do
		[ "$owner" != "$module" ] || folders+=("$folder")
	done <<<"$packages"
	notice "$module" "${folders[@]}"
done

# Vite lists the packages that it really bundled.
echo
cat frontend/dist/licenses.md
