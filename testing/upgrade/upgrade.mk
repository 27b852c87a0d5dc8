.PHONY: test-upgrade

test-system: test-upgrade

test-upgrade: ## Have the present build take over from each release, built from git history
	$(GO) test -trimpath -count=1 -tags system -timeout 30m ./testing/upgrade $(ARGS)
