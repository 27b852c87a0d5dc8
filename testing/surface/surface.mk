.PHONY: generate-surface

generate: generate-surface

# The metrics are described from a real scrape, which that one test has.
generate-surface: ## Record what is newly public, and rewrite the reference pages
	FIREFLY_RECORD=1 $(GO) test -trimpath -count=1 -run '^TestSurface|^TestMetricsCountWhatHappened$$' \
		$(sort $(dir $(shell grep -rlE --include='*_test.go' 'surface\.(Check|Page)\b' ./pkg ./testing)))
