# The manual as a static site. Building it also checks the links between pages.

.PHONY: docs lint-site test-site

SITE_MODULES := docs/node_modules/.package-lock.json

lint: lint-site
test-system: test-site

docs: $(SITE_MODULES) ## Build the manual into dist/site/
	docs/node_modules/.bin/vitepress build docs

lint-site: $(SITE_MODULES)
	docs/node_modules/.bin/tsc -p docs

test-site: docs $(NODE24) ## Try the manual's site in Chromium
	$(NODE24) --test docs/.vitepress/site.test.ts

$(SITE_MODULES): docs/package-lock.json
	cd docs && npm ci --loglevel=error

.PHONY: install-chromium
ci-setup: install-chromium

install-chromium:
	command -v chromium || { apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium; }

.PHONY: lint-cited-tests
lint: lint-cited-tests

# The threat model rests on tests, so each one that the manual names must exist.
lint-cited-tests:
	@for name in $$(grep -ohE '`Test[A-Z]\w+`' docs/*.md | tr -d '`' | sort -u); do \
		git grep -q "^func $$name(" -- '*_test.go' || { echo "docs name $$name, which is no test" >&2; exit 1; }; \
	done
