# The browser console. Its bundle is committed, so that building Firefly needs no Node.js.

.PHONY: generate-console lint-console test-console

CONSOLE := pkg/daemon/internal/edge/console
CONSOLE_BIN := $(CONSOLE)/web/node_modules/.bin
CONSOLE_MODULES := $(CONSOLE)/web/node_modules/.package-lock.json
# The packages of which the bundle holds a part. So is sugar-high, which names its licence only in its package.json.
CONSOLE_BUNDLED := preact lucide-preact @xterm/xterm @xterm/addon-fit @fontsource-variable/inter marked anser

generate: generate-console
lint: lint-console
test-system: test-console

# Bundles the console into the folder $(1).
define bundle-console
rm -rf $(1)
cd $(CONSOLE)/web && node_modules/.bin/esbuild src/main.tsx src/index.html src/icon.svg --outdir=$(abspath $(1)) \
	--bundle --splitting --format=esm --minify --loader:.html=copy --loader:.svg=copy --loader:.woff2=file --log-level=warning
cd $(CONSOLE)/web/node_modules && tail -n +1 $(CONSOLE_BUNDLED:%=%/LICENSE) sugar-high/package.json >$(abspath $(1))/licenses.txt
endef

generate-console: $(CONSOLE_MODULES)
	$(call bundle-console,$(CONSOLE)/dist)

# The types are generated anew each time, so a change to the API that breaks the console fails here.
lint-console: $(CONSOLE_MODULES)
	$(call bundle-console,.cache/console)
	@diff -rq .cache/console $(CONSOLE)/dist || { echo "Run: make generate-console" >&2; exit 1; }
	$(GO) run -trimpath ./$(CONSOLE)/openapi > .cache/openapi.json
	$(CONSOLE_BIN)/openapi-typescript .cache/openapi.json -o $(CONSOLE)/web/schema.d.ts
	$(CONSOLE_BIN)/tsc -p $(CONSOLE)/web

test-console: $(CONSOLE_MODULES) $(NODE24) ## Try the console in Chromium; screenshots go to .cache/screenshots
	NODE=$(NODE24) $(GO) test -trimpath -count=1 -timeout 40m -v -tags system ./testing/console

$(CONSOLE_MODULES): $(CONSOLE)/web/package-lock.json
	cd $(CONSOLE)/web && npm ci --loglevel=error
