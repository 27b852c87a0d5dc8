.PHONY: man lint-man ci-setup-man

man: ## Write the man pages and completions into dist/
	$(GO) run -trimpath ./pkg/cli/internal/mangen dist

lint: lint-man
lint-man: man
	mandoc -Tlint dist/man/man*/*

ci-setup: ci-setup-man
ci-setup-man:
	command -v mandoc || { apt-get update -qq && apt-get install -qq -y --no-install-recommends mandoc; }
