.PHONY: test-guest system-inputs ci-setup-system

SYSTEM := $(CURDIR)/.cache/system

test-system: test-guest

# Two guests at a time, as each spends much of its time waiting. ARGS goes to go test, as in ARGS='-run Upgrade'.
test-guest: system-inputs ## Test the packages under a real systemd; needs root, on Debian
	$(GO) test -trimpath -tags system -count=1 -parallel 2 -timeout 60m ./testing/system $(ARGS)

system-inputs: deb rpm $(SYSTEM)/prometheus/usr/bin/promtool
	$(MAKE) --no-print-directory deb RELEASE=2 PACKAGE_DIR=$(SYSTEM)/upgrade
	$(GO) test -trimpath -tags system -c -o $(SYSTEM)/ ./pkg/spawner
	$(GO_BUILD) -o $(SYSTEM)/ ./testing/cmd/demo

# Unpacked and not installed, since the package would also start a server.
$(SYSTEM)/prometheus/usr/bin/promtool:
	mkdir -p $(SYSTEM)
	cd $(SYSTEM) && apt-get -qq -o APT::Sandbox::User=root download prometheus && dpkg -x prometheus_*.deb prometheus && rm prometheus_*.deb

ci-setup: ci-setup-system
ci-setup-system:
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends lintian mandoc rpm
