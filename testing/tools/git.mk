# The workspace tests on the oldest git that Firefly supports, and with git's usual filters.

.PHONY: test-git soak-git install-git-filters

test-system: test-git
soak: soak-git
ci-setup: install-git-filters

WORKSPACE_TESTS = $(GO) test -trimpath -count=1 -tags system -timeout 2h ./pkg/node/internal/workspace
OLDEST_GIT := $(CURDIR)/.cache/tools/git-2.34

test-git: install-git-filters $(OLDEST_GIT)/bin/git ## Test worktrees on git 2.34, with git-crypt and Git LFS
	PATH="$(OLDEST_GIT)/bin:$$PATH" $(WORKSPACE_TESTS) $(ARGS)

soak-git: ## Check the promises about git on 2,000 random sequences
	$(WORKSPACE_TESTS) -run Promises -sequences 2000

$(OLDEST_GIT)/bin/git:
	@command -v micromamba >/dev/null || { echo 'git 2.34 comes from conda-forge. Install micromamba: https://mamba.readthedocs.io' >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(OLDEST_GIT) --channel conda-forge git=2.34

install-git-filters:
	@command -v git-crypt >/dev/null && command -v git-lfs >/dev/null || \
		{ apt-get update -qq && apt-get install -qq -y --no-install-recommends git-crypt git-lfs; }
