# The npm and Python clients, their linters, and the coding tools as clients. The Go clients run with test-go.

.PHONY: lint-typescript lint-python test-node-clients test-python-clients test-coding-tools

CLIENT_MODULES := testing/clients/node_modules/.package-lock.json
NODE24 := $(TOOLS)/node24/bin/node
PYTHON_CLIENTS := $(TOOLS)/python-clients
RUFF := $(TOOLS)/ruff-0.16.9

lint: lint-typescript lint-python
test-system: test-node-clients test-python-clients test-coding-tools

lint-python: $(RUFF)/bin/ruff
	$< check --no-cache testing/clients/python
	$< format --no-cache --check testing/clients/python

lint-typescript: $(CLIENT_MODULES)
	testing/clients/node_modules/.bin/biome ci --error-on-warnings .

test-node-clients: $(CLIENT_MODULES) $(NODE24) ## Run the npm SDKs against Firefly
	NODE=$(NODE24) $(GO) test -trimpath -count=1 -tags system -run 'Node|TypeScript' ./testing/clients

test-python-clients: $(PYTHON_CLIENTS)/bin/python ## Run the Python SDKs and LiteLLM against Firefly
	PYTHON=$< $(GO) test -trimpath -count=1 -tags system -run Python ./testing/clients

test-coding-tools: ## Run Codex, Claude Code and OpenCode as clients of Firefly
	$(GO) test -trimpath -count=1 -tags system -run CodingTools ./testing/clients

$(PYTHON_CLIENTS)/bin/python:
	micromamba create --quiet --yes --prefix $(PYTHON_CLIENTS) --channel conda-forge python=3.12 openai=2.29.0 anthropic=1.4.0 litellm=1.82.6 pydantic=2.14.1

$(RUFF)/bin/ruff:
	micromamba create --quiet --yes --prefix $(RUFF) --channel conda-forge ruff=0.16.9

$(CLIENT_MODULES): testing/clients/package-lock.json
	cd testing/clients && npm ci --loglevel=error

# The SDKs, and running TypeScript as it is, need a newer Node.js than Debian's.
$(NODE24):
	@if node -e 'process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)'; then \
		mkdir -p $(@D) && ln -sf "$$(node -p process.execPath)" $@; \
	elif command -v micromamba >/dev/null; then \
		micromamba create -y -q -p $(TOOLS)/node24 -c conda-forge nodejs=24; \
	else \
		echo "This needs Node.js 24 or later on PATH, or micromamba to install it." >&2; exit 1; \
	fi
