.PHONY: install-tmux

# Agents run in a real tmux.
test-go ci-setup: install-tmux
install-tmux:
	@command -v tmux >/dev/null || { apt-get update -qq && apt-get install -qq -y --no-install-recommends tmux; } || \
		{ echo 'The tests need tmux 3.2 or later. Install it, as with: sudo apt install tmux' >&2; exit 1; }
