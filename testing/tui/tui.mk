# Direct delivery into the real Codex, OMP and Claude Code interfaces, in tmux.

.PHONY: test-delivery

test-system: test-delivery

# ARGS goes to go test, as in ARGS='-run Delivery/claude'.
test-delivery: ## Test direct delivery into the real interactive runtimes; needs tmux
	$(GO) test -trimpath -tags system -count=1 -timeout 20m ./testing/tui $(ARGS)
