# The npm clients and the TypeScript linter. The Go clients run with test-go.

.PHONY: lint-typescript test-node-clients

CLIENT_MODULES := testing/clients/node_modules/.package-lock.json
NODE24 := $(TOOLS)/node24/bin/node

lint: lint-typescript
test-system: test-node-clients

lint-typescript: $(CLIENT_MODULES)
	testing/clients/node_modules/.bin/biome ci --error-on-warnings .

test-node-clients: $(CLIENT_MODULES) $(NODE24) ## Run the npm SDKs against Firefly
	NODE=$(NODE24) $(GO) test -trimpath -count=1 -tags system -run 'Node|TypeScript' ./testing/clients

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
