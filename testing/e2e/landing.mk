.PHONY: install-sandbox test-toolchains

# Checks run under bubblewrap, and Claude Code's sandbox needs socat too.
test-go test-race test-faults test-clis test-toolchains bench ci-setup: install-sandbox
install-sandbox:
	@command -v bwrap >/dev/null && command -v socat >/dev/null || \
		{ apt-get update -qq && apt-get install -qq -y --no-install-recommends bubblewrap socat; } || \
		{ echo 'The tests need bubblewrap and socat. Install them, as with: sudo apt install bubblewrap socat' >&2; exit 1; }

test-system: test-toolchains

# The tests in files with the system tag. Those that no other target takes run here, so none can be forgotten.
E2E_SYSTEM_TESTS = $(shell grep -rlx --include='*_test.go' '//go:build system' testing/e2e | xargs grep -ohP '^func \KTest\w+' | paste -sd '|')

test-toolchains: ## Check and land real Go, npm and pytest projects, run gh, and move work between nodes; needs root
	@test -x /usr/bin/gh -a -x /usr/bin/pytest || { apt-get update -qq && apt-get install -qq -y --no-install-recommends gh python3-pytest; }
	$(GO) test -trimpath -count=1 -tags system -timeout 30m -run '^($(E2E_SYSTEM_TESTS))$$' -skip '^TestACP|RealTools|Hanging|FullDisk' ./testing/e2e/... $(ARGS)
