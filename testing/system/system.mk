.PHONY: test-guest system-inputs ci-setup-system

SYSTEM := $(CURDIR)/.cache/system

test-system: test-guest

# Two guests at a time, as each spends much of its time waiting. ARGS goes to go test, as in ARGS='-run Upgrade'.
test-guest: system-inputs ## Test the packages under a real systemd; needs root, on Debian
	$(GO) test -trimpath -tags system -count=1 -parallel 2 -timeout 60m ./testing/system $(ARGS)

system-inputs: deb rpm $(SYSTEM)/prometheus/usr/bin/promtool $(SYSTEM)/first-release $(SYSTEM)/short-lived/fireflyd
	$(MAKE) --no-print-directory deb RELEASE=2 PACKAGE_DIR=$(SYSTEM)/upgrade
	$(GO) test -trimpath -tags system -c -o $(SYSTEM)/ ./pkg/spawner
	$(GO_BUILD) -o $(SYSTEM)/ ./testing/cmd/demo

# The first release's package, as its own Makefile builds it.
$(SYSTEM)/first-release: $(NFPM)
	rm -rf $@ $@.source
	mkdir -p $@.source
	git archive e447bab548d6a46073d780b13d207c2bfe0627d4 | tar -x -C $@.source
	$(MAKE) --no-print-directory -C $@.source deb TOOLS=$(TOOLS)
	mkdir $@
	mv $@.source/dist/firefly_*.deb $@
	rm -rf $@.source

# No test can wait an hour, so this daemon differs in one constant: its workers are old after 20 seconds.
$(SYSTEM)/short-lived/fireflyd: aging := pkg/daemon/internal/model/inference/worker/process.go
$(SYSTEM)/short-lived/fireflyd: build
	mkdir -p $(@D)
	sed -E 's/(maxAge +=) time.Hour$$/\1 20 * time.Second/' $(aging) >$(@D)/process
	! cmp -s $(aging) $(@D)/process
	echo '{"Replace": {"$(aging)": "$(@D)/process"}}' >$(@D)/overlay.json
	$(GO_BUILD) -overlay $(@D)/overlay.json -o $@ ./cmd/fireflyd

# Unpacked and not installed, since the package would also start a server.
$(SYSTEM)/prometheus/usr/bin/promtool:
	mkdir -p $(SYSTEM)
	cd $(SYSTEM) && apt-get -qq -o APT::Sandbox::User=root download prometheus && dpkg -x prometheus_*.deb prometheus && rm prometheus_*.deb

ci-setup: ci-setup-system
ci-setup-system:
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends lintian mandoc rpm
