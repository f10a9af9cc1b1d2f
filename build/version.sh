#!/usr/bin/env bash
# Prints the version: 1.2.0 at the tag v1.2.0, 1.2.0+5.g1a2b3c4 five commits
# later, and 0.0.0+… before the first tag. dpkg and rpm sort these rightly.
source "$(dirname "$0")/common.sh"

if ! [ -e .git ] || ! commit=$(git rev-parse --short HEAD 2>/dev/null); then
	echo 0.0.0+unknown
	exit
fi
tag=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || true)
since=$(git rev-list --count "${tag:+$tag..}HEAD")
version=${tag:-v0.0.0}
git diff --quiet HEAD || commit+=.dirty
if [ "$since" != 0 ] || [[ $commit == *.dirty ]]; then
	version+="+$since.g$commit"
fi
echo "${version#v}"
