# shellcheck shell=bash
# Sourced by the scripts beside it, which then run from the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '==> %s\n' "$*" >&2; }

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

on_macos() { [ "$(uname -s)" = Darwin ]; }

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif has sudo; then
		sudo "$@"
	else
		fail "This step needs root, and there is no sudo. Run this as root, then try again:" "  $*"
	fi
}
