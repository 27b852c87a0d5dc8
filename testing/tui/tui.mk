# Direct delivery into the real Codex, OMP and Claude Code interfaces, in tmux.

.PHONY: test-delivery lint-extension

test-system: test-delivery
lint: lint-extension

# ARGS goes to go test, as in ARGS='-run Delivery/claude'.
test-delivery: install-tmux ## Test direct delivery into the real interactive runtimes
	$(GO) test -trimpath -tags system -count=1 -timeout 20m ./testing/tui $(ARGS)

# The extension has no packages of its own, so it borrows the manual's compiler.
lint-extension: docs/node_modules/.package-lock.json
	docs/node_modules/.bin/tsc --noEmit --strict --skipLibCheck --target ES2022 --module ESNext --moduleResolution Bundler \
		--typeRoots docs/node_modules/@types --types node pkg/node/internal/adapter/omp/firefly.ts
