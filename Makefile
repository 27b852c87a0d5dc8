# Run `make help` for the targets. The included files add their own, and hook
# into lint, test, test-system, generate and ci-setup as prerequisites.

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: help build run test test-go test-race test-system bench lint lint-go lint-providers lint-generated lint-shell generate generate-sql ci-setup clean

GO ?= go
GO_BUILD = $(GO) build -trimpath
# Every module of go.work.
PACKAGES := work
TOOLS := $(CURDIR)/.cache/tools
SQLC_CONFIGS = $(shell find pkg -name sqlc.yaml)
SHELL_SCRIPTS = $(shell git grep -lE '^\#!.*\b(ba)?sh$$' -- ':!*.go' ':!*.md' ':!*.txtar')

GOLANGCI_VERSION := 2.12.2
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)
SQLC := $(TOOLS)/sqlc

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 14

build: ## Build the four programs into bin/
	$(GO_BUILD) -o bin/ ./cmd/...

run: build ## Serve, on a demo profile if no CLI is signed in
	@$(GO_BUILD) -o .cache/demo ./testing/cmd/demo
	@exec .cache/demo -bin bin -dir .cache/run $(ARGS)

test: test-go ## Run the tests, on the real CLIs and a scripted model

# The end-to-end tests run programs that Go's test cache does not track.
test-go:
	$(GO) test -trimpath -count=1 -timeout 30m $(PACKAGES)

test-race: ## Run the tests, and the programs in them, under the race detector
	$(GO) test -trimpath -race -count=1 -timeout 60m $(PACKAGES)

test-system: ## Run the tests that need root, systemd or a newer Node.js

bench: ## Measure speed and memory; ARGS=-help lists the options
	$(GO_BUILD) -o .cache/bench ./testing/bench
	.cache/bench $(ARGS)

lint: lint-go lint-providers lint-generated lint-shell ## Run the linters, and check that generated code is current

# A cache shared between checkouts gives findings under another's paths, which no exclusion matches.
lint-go: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
lint-go: $(GOLANGCI)
	$(GOLANGCI) run --allow-parallel-runners $(addsuffix /...,$(shell $(GO) list -m -f '{{.Dir}}'))

lint-generated: $(SQLC)
	@set -e; for config in $(SQLC_CONFIGS); do $(SQLC) diff -f $$config; done

# The linter forbids the providers' constants, and this their names.
lint-providers:
	@! grep -rnE --include='*.go' --exclude='*_test.go' '(==|!=|case|Equal[A-Za-z]*\(.*,) *"(codex|claude|gemini|opencode|acp)"|"(codex|claude|gemini|opencode|acp)" *(==|!=)' pkg cmd

lint-shell:
	shellcheck $(SHELL_SCRIPTS)

generate: generate-sql ## Rewrite the generated code

generate-sql: $(SQLC)
	@set -e; for config in $(SQLC_CONFIGS); do $(SQLC) generate -f $$config; done

clean: ## Remove all that the build made
	rm -rf bin dist .cache

# Without cgo, sqlc leaves out its PostgreSQL parser, which takes minutes to compile.
$(SQLC): testing/tools/sqlc.mod
	GOWORK=off CGO_ENABLED=0 $(GO_BUILD) -modfile=$< -o $@ github.com/sqlc-dev/sqlc/cmd/sqlc

$(GOLANGCI):
	testing/tools/install-golangci-lint $(GOLANGCI_VERSION) $@

-include $(wildcard packaging/*.mk testing/*/*.mk)
