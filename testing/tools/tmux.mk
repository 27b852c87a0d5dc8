.PHONY: install-tmux

# Agents run in a real tmux.
test-go ci-setup: install-tmux
install-tmux:
	@command -v tmux >/dev/null || { apt-get update -qq && apt-get install -qq -y --no-install-recommends tmux; } || \
		{ echo 'The tests need tmux 3.2 or later. Install it, as with: sudo apt install tmux' >&2; exit 1; }

.PHONY: test-oldest-tmux
test-system: test-oldest-tmux

OLDEST_TMUX := $(TOOLS)/tmux-3.2a

test-oldest-tmux: $(OLDEST_TMUX)/bin/tmux ## Test terminals on tmux 3.2a
	PATH="$(OLDEST_TMUX)/bin:$$PATH" $(GO) test -trimpath -count=1 -run 'Terminal|Window|Viewer|Screen' ./pkg/spawner

$(OLDEST_TMUX)/bin/tmux:
	micromamba create --quiet --yes --prefix $(OLDEST_TMUX) --channel conda-forge tmux=3.2a
