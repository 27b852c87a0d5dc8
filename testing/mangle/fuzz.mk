.PHONY: fuzz

FUZZTIME ?= 30s

fuzz: ## Run each fuzz test for FUZZTIME; make test runs only their seeds
	@set -e; grep -rE --include='*_test.go' -o '^func Fuzz\w+' pkg | while IFS=': ' read -r file _ name; do \
		$(GO) test -trimpath -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")"; \
	done
