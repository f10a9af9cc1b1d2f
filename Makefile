# Every target installs its own prerequisites, through build/setup.sh.

SHELL := /bin/bash
.SHELLFLAGS := -eu -o pipefail -c
.NOTPARALLEL:

PREFIX ?= $(HOME)/.local
FUZZTIME ?= 30s
BENCH ?= .
VERSION ?= $(shell build/version.sh)
VERSION := $(VERSION)

SYSTEM := $(shell uname -s)
DESKTOP_TAGS := desktop,production,webkit2_41
GO_BUILD := CGO_ENABLED=1 go build -ldflags '-s -w -X kaiwu/cmd.Version=$(VERSION)'
KAIWU := build/bin/kaiwu
HEADLESS := build/bin/kaiwu-headless
SETUP := @build/setup.sh

export PATH := $(CURDIR)/build/tools/bin:$(shell build/setup.sh --node-folder)/bin:$(PATH)
export VERSION DESKTOP_TAGS PREFIX
# Its cache holds absolute paths, so a shared one would judge this checkout by another's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/build/tools/lint-cache

ifeq ($(SYSTEM),Darwin)
# The Wails CLI passes this flag; a plain go build does not link without it.
export CGO_LDFLAGS += -framework UniformTypeIdentifiers
# The usual temp folder lies behind a link, and leaves tests no room for a socket's name.
export TMPDIR := /private/tmp
endif

.PHONY: build headless run demo install uninstall package app ui harnesses help clean \
	test lint test-go test-ui test-shipped bench faults fuzz

build: ui ## The desktop program, build/bin/kaiwu
	$(SETUP) compiler webkit
	$(GO_BUILD) -tags $(DESKTOP_TAGS) -o $(KAIWU) .

headless: ui ## The same without the window or WebKit, build/bin/kaiwu-headless
	$(SETUP) compiler
	$(GO_BUILD) -o $(HEADLESS) .

run: build ## Open the window
	$(SETUP) runtime
	@build/linux/allow-sandbox.sh $(KAIWU)
	$(KAIWU)

demo: headless ## The whole loop on a sample repository, with a scripted model
	$(SETUP) runtime
	@build/linux/allow-sandbox.sh $(HEADLESS)
	$(HEADLESS) harness install dsh
	$(HEADLESS) demo $(if $(YES),--yes,$$([ -t 0 ] || echo --yes))

ifeq ($(SYSTEM),Darwin)
app: ui
	$(SETUP) compiler runtime wails
	build/darwin/app.sh

install: app
	@build/darwin/install.sh

uninstall:
	@build/darwin/install.sh --uninstall

package: app
	build/darwin/package.sh

# These tests are of the Linux packages and of a window under X11.
test-shipped:
else
install: build ## Install for this user, into PREFIX (~/.local)
	$(SETUP) runtime
	@build/linux/stage.sh kaiwu build/bin/stage
	@build/bin/stage/install.sh

uninstall: ## Remove that install, and keep the data
	@build/linux/install.sh --uninstall

package: build headless ## Packages and checksums, in build/dist
	$(SETUP) nfpm
	build/linux/package.sh

test-shipped: package harnesses ## The packages, and the real window under Xvfb
	$(SETUP) test-tools shipped-test-tools
	go test -tags shipped -count=1 ./build/shipped
endif

ui:
	$(SETUP) node
	@$(MAKE) --no-print-directory --silent frontend/dist/index.html

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	@echo "==> Installing the front end's npm packages"
	npm --prefix frontend ci --no-audit --no-fund

# Folders are listed too, so that deleting a source file rebuilds.
UI_SOURCES = $(shell find frontend -mindepth 1 \( -name node_modules -o -name dist -o -name test-results \) -prune -o -print)
frontend/dist/index.html: frontend/node_modules/.package-lock.json $(UI_SOURCES)
	npm --prefix frontend run build
	touch frontend/dist/.gitkeep $@

harnesses: headless
	$(SETUP) runtime
	@build/linux/allow-sandbox.sh --everyone
	for name in dsh codex claude opencode gemini; do $(HEADLESS) harness install $$name || exit; done

test: lint test-go test-ui test-shipped ## Every check and test

lint: ## Linters, go vet for both systems, and a tidy go.mod
	$(SETUP) compiler webkit golangci-lint actionlint shellcheck
	golangci-lint run --build-tags $(DESKTOP_TAGS),shipped ./...
	go vet ./...
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go vet -tags desktop ./...
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run $$(find build -name '*.sh' -not -path 'build/tools/*')
	actionlint
	go mod tidy -diff

test-go: harnesses ## The Go tests, under the race detector
	$(SETUP) test-tools
	go test -race -count=1 -timeout 15m ./...

test-ui: harnesses ## The front end's checks, and its tests in Chromium
	$(SETUP) test-tools
	npm --prefix frontend run check
	KAIWU_BINARY='$(CURDIR)/$(HEADLESS)' npm --prefix frontend run e2e

bench: build harnesses ## Time every interface, on a small store and a large one
	$(SETUP) test-tools bench-tools
	[ -d build/tools/peer ] || npm install --prefix build/tools/peer --no-audit --no-fund --ignore-scripts backlog.md@1.52.0
	$(GO_BUILD) -tags $(DESKTOP_TAGS) -o build/bin/empty-window ./bench/emptywindow
	go test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0
	go test ./bridge/... -run '^$$' -bench '$(BENCH)'

faults: harnesses ## Kill the program at a thousand seeded moments
	$(SETUP) test-tools
	go test ./e2e -run TestSeededKills -kills 1000 -timeout 0

fuzz: ## Run every fuzz target for FUZZTIME
	$(SETUP) compiler runtime
	build/fuzz.sh $(FUZZTIME)

clean: ## Remove what was built
	rm -rf build/bin build/dist build/tools frontend/dist/*

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile
