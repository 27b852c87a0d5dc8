.PHONY: install-dbus

# Desktop notifications go over a real session bus.
test-go ci-setup: install-dbus

install-dbus:
	@command -v dbus-daemon >/dev/null || { apt-get update -qq && apt-get install -qq -y --no-install-recommends dbus-daemon dbus-session-bus-common; } || \
		{ echo "The tests need dbus-daemon. Install it, for example with: sudo apt install dbus-daemon" >&2; exit 1; }
