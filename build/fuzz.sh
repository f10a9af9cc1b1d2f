#!/usr/bin/env bash
# Runs every fuzz target for the given time; go test takes only one at a time.
source "$(dirname "$0")/common.sh"

targets=$(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' .)
while IFS=: read -r file declaration; do
	target=${declaration#func }
	say "$target in $(dirname "$file")"
	go test "$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$1" </dev/null
done <<<"$targets"
