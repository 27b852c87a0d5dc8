.PHONY: test-clis test-oldest-clis test-real-world

test-system: test-oldest-clis test-real-world

# ARGS names versions, as in ARGS='codex=0.177.3 claude=2.1.358'. A CLI that it leaves out has its pinned one.
CLI_VERSIONS = $(patsubst claude=%,FIREFLY_TEST_CLAUDE=%,$(patsubst codex=%,FIREFLY_TEST_CODEX=%,$(ARGS)))

test-clis: install-tmux ## Run the provider and delivery suites; ARGS='codex=VERSION claude=VERSION'
	$(if $(filter-out codex=% claude=%,$(ARGS)),$(error ARGS takes only codex=VERSION and claude=VERSION))
	$(CLI_VERSIONS) $(GO) test -trimpath -count=1 -timeout 30m \
		./testing/realcli ./pkg/daemon/internal/model/inference/backends ./testing/e2e/modelapi ./testing/e2e
	$(CLI_VERSIONS) $(GO) test -trimpath -count=1 -timeout 20m -tags system -skip '/omp|/codex-0.156.1' ./testing/tui

test-oldest-clis:
	$(MAKE) test-clis ARGS='codex=0.169.0 claude=2.1.328'

PYDANTIC := $(TOOLS)/pydantic-2.14.1

# NODE24 comes from clients.mk.
test-real-world: $(NODE24) $(PYDANTIC)/bin/python ## Send real tools' schemas, and wait out a proxy that hangs
	NODE=$(NODE24) PYTHON=$(PYDANTIC)/bin/python $(GO) test -trimpath -count=1 -tags system -run 'RealTools|Hanging' ./testing/e2e/modelapi ./testing/e2e

$(PYDANTIC)/bin/python:
	micromamba create --quiet --yes --prefix $(PYDANTIC) --channel conda-forge pydantic=2.14.1

.PHONY: test-acp
test-system: test-acp

test-acp: install-tmux install-sandbox ## Run agent jobs on Gemini CLI and OpenCode
	$(GO) test -trimpath -count=1 -timeout 30m -tags system -run '^TestACP' ./testing/e2e $(ARGS)
