.PHONY: install-sandbox test-toolchains

# Checks run under bubblewrap, and Claude Code's sandbox needs socat too.
test-go test-race test-faults test-clis test-toolchains bench ci-setup: install-sandbox
install-sandbox:
	@command -v bwrap >/dev/null && command -v socat >/dev/null || \
		{ apt-get update -qq && apt-get install -qq -y --no-install-recommends bubblewrap socat; } || \
		{ echo 'The tests need bubblewrap and socat. Install them, as with: sudo apt install bubblewrap socat' >&2; exit 1; }

test-system: test-toolchains

test-toolchains: ## Check and land real Go, npm and pytest projects, run gh, and move work between nodes; needs root
	@test -x /usr/bin/gh -a -x /usr/bin/pytest || { apt-get update -qq && apt-get install -qq -y --no-install-recommends gh python3-pytest; }
	$(GO) test -trimpath -count=1 -tags system -timeout 30m -run 'TenTasks|Pytest|PullRequest|AwkwardCheckouts|JobMoves|NodesOwn|ForksSpread|InAMirror' ./testing/e2e ./testing/e2e/landing $(ARGS)
