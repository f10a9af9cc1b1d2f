#!/usr/bin/env bash
# Installs the prerequisites named as arguments. It says what it installs, and
# is silent when all is there.
source "$(dirname "$0")/common.sh"

GOLANGCI_LINT=2.12.2
ACTIONLINT=1.7.12
SHELLCHECK=0.11.0
NFPM=v2.46.3

if on_macos; then cache=$HOME/Library/Caches; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
# KAIWU itself looks for Node here.
node_folder=$cache/kaiwu/node
# Build tools are shared by all of the user's checkouts.
tool_folder=$cache/kaiwu-build

# debian PACKAGE...
debian() {
	on_macos && return
	if ! has apt-get; then
		say "Not Debian or Ubuntu: make sure that this system's equivalents are installed: $*"
		return
	fi
	local package missing=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
	done
	[ ${#missing[@]} = 0 ] && return
	say "Installing system packages: ${missing[*]}"
	as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -qq -y --no-install-recommends ${missing[*]}"
}

# homebrew PROGRAM FORMULA
homebrew() {
	if ! on_macos || has "$1"; then return; fi
	has brew || fail "$1 is missing. Install it, or install Homebrew (https://brew.sh) and try again."
	say "Installing $2 with Homebrew"
	brew install "$2"
}

# Downloads micromamba the way that its manual does.
need_micromamba() {
	PATH=$PATH:$tool_folder/micromamba/bin
	homebrew micromamba micromamba
	has micromamba && return
	debian ca-certificates curl bzip2
	local platform=linux-64 unpacked
	[ "$(uname -m)" = x86_64 ] || platform=linux-$(uname -m)
	local url=${MICROMAMBA_URL:-https://micro.mamba.pm/api/micromamba/$platform/latest}
	say "Installing micromamba into $tool_folder, to get programs from conda-forge"
	mkdir -p "$tool_folder"
	unpacked=$(mktemp -d "$tool_folder/download.XXXXXX")
	if ! curl --fail --silent --show-error --location --output "$unpacked/archive" "$url" ||
		! tar -xjf "$unpacked/archive" -C "$unpacked" bin/micromamba; then
		rm -rf "$unpacked"
		fail "Could not download micromamba from $url." \
			"Put it on PATH (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)," \
			"or set MICROMAMBA_URL to a mirror's micromamba-*.tar.bz2, and try again."
	fi
	rm "$unpacked/archive"
	mv "$unpacked" "$tool_folder/micromamba"
}

# conda_forge FOLDER PACKAGE [OPTION...]
conda_forge() {
	need_micromamba
	say "Installing $2 from conda-forge into $1"
	rm -rf "$1"
	micromamba create --quiet --yes --root-prefix "$tool_folder/mamba" --override-channels --channel conda-forge --prefix "$@"
}

link_tool() {
	mkdir -p build/tools/bin
	ln -sf "$1" build/tools/bin/
}

# conda_tool NAME VERSION [OPTION...]
conda_tool() {
	local folder=$tool_folder/$1-$2
	"$folder/bin/$1" --version >/dev/null 2>&1 || conda_forge "$folder" "$1=$2" "${@:3}"
	link_tool "$folder/bin/$1"
}

# go_tool PACKAGE VERSION
go_tool() {
	local name=${1##*/}
	local folder=$tool_folder/$name-$2
	if ! [ -x "$folder/$name" ]; then
		say "Installing $name $2 into $folder"
		GOBIN=$folder go install "$1@$2"
	fi
	link_tool "$folder/$name"
}

need_compiler() {
	has go || fail "Go is missing. Install it from https://go.dev/dl/ and try again."
	if on_macos; then
		xcode-select --print-path >/dev/null || fail "Apple's command line tools are missing. Run: xcode-select --install"
	fi
	debian gcc libc6-dev
}

need_runtime() {
	has git || debian git
	debian bubblewrap socat ripgrep
	homebrew rg ripgrep
	local major minor
	IFS=. read -r major minor _ <<<"$(git --version | cut -d ' ' -f 3)"
	((major > 2 || minor >= 38)) ||
		fail "KAIWU needs git 2.38 or later, and this is $major.$minor. See https://git-scm.com/downloads."
}

need_node() {
	PATH=$node_folder/bin:$PATH
	if has node && has npm && [[ $(node --version) =~ ^v(22\.(19|[2-9][0-9])|2[4-9]|[3-9][0-9])\. ]]; then return; fi
	conda_forge "$node_folder" nodejs=24
}

need_test_tools() {
	debian dbus dbus-bin gnome-keyring systemd git-lfs gnupg openssh-client neovim sqlite3 jq tmux curl procps fonts-noto-cjk
	homebrew git-lfs git-lfs
	homebrew gpg gnupg
	homebrew nvim neovim
	homebrew tmux tmux
	need_chromium
	need_client_generator
}

need_client_generator() {
	local folder=e2e/clients/testdata/generator
	[ "$folder/node_modules/.package-lock.json" -nt "$folder/package-lock.json" ] && return
	need_node
	say "Installing the OpenAPI client generator into $folder"
	npm --prefix "$folder" ci --no-audit --no-fund
}

need_chromium() {
	if has chromium || has chromium-browser || has google-chrome; then return; fi
	if on_macos; then
		[ -d "/Applications/Google Chrome.app" ] || fail "The browser tests need Chrome. Run: brew install --cask google-chrome"
	elif grep -qs '^ID=ubuntu' /etc/os-release; then
		debian chromium-browser
	else
		debian chromium
	fi
}

for need; do
	case $need in
	--node-folder) echo "$node_folder" ;;
	compiler) need_compiler ;;
	runtime) need_runtime ;;
	node) need_node ;;
	webkit) debian pkg-config libgtk-3-dev libwebkit2gtk-4.1-dev ;;
	test-tools) need_test_tools ;;
	shipped-test-tools) debian xvfb xauth xdotool imagemagick desktop-file-utils appstream apparmor rpm libglib2.0-bin ;;
	bench-tools)
		debian wrk xvfb xauth
		homebrew wrk wrk
		;;
	golangci-lint) conda_tool golangci-lint $GOLANGCI_LINT --no-deps ;;
	actionlint) conda_tool actionlint $ACTIONLINT --no-deps ;;
	shellcheck) conda_tool shellcheck $SHELLCHECK ;;
	nfpm) go_tool github.com/goreleaser/nfpm/v2/cmd/nfpm $NFPM ;;
	wails) go_tool github.com/wailsapp/wails/v2/cmd/wails "$(go list -m -f '{{.Version}}' github.com/wailsapp/wails/v2)" ;;
	*) fail "setup.sh knows no prerequisite named $need" ;;
	esac
done
