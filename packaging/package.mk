.PHONY: deb rpm package-root

NFPM := $(TOOLS)/nfpm
VERSION = $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' pkg/internal/buildinfo/buildinfo.go)
RELEASE ?= 1
PACKAGE_DIR ?= dist
MAINTAINER ?= The Firefly authors <firefly-bridge@users.noreply.github.com>
# The last commit dates every file, so that a commit always gives the same package.
EPOCH = $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null),$(shell date +%s))
# The oldest C library that has every symbol which the programs were linked against.
GLIBC = $(shell objdump -T dist/root/usr/bin/* | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -1)
PACKAGE = VERSION=$(VERSION) RELEASE=$(RELEASE) ARCH=$(shell $(GO) env GOARCH) GLIBC=$(GLIBC) \
	MAINTAINER='$(MAINTAINER)' SOURCE_DATE_EPOCH=$(EPOCH) $(NFPM) package --target $(PACKAGE_DIR)

deb: package-root $(NFPM) ## Write dist/firefly_*.deb
	printf 'firefly (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
		$(VERSION)-$(RELEASE) $(VERSION) '$(MAINTAINER)' "$$(date -uR -d @$(EPOCH))" | gzip -9n >dist/changelog.Debian.gz
	rm -f $(PACKAGE_DIR)/firefly_*.deb
	$(PACKAGE) --packager deb

rpm: package-root $(NFPM) ## Write dist/firefly-*.rpm
	rm -f $(PACKAGE_DIR)/firefly-*.rpm
	$(PACKAGE) --packager rpm

# What `make install` gives, in the form that distributions expect.
package-root:
	rm -rf dist/root
	mkdir -p $(PACKAGE_DIR)
	SOURCE_DATE_EPOCH=$(EPOCH) $(MAKE) --no-print-directory install DESTDIR=dist/root PREFIX=/usr
	strip dist/root/usr/bin/*
	find dist/root/usr/share/man -type f -exec gzip -9n {} +
	find dist/root/usr/share/man -type l -delete
	$(GO) list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u | \
		{ echo "go $$($(GO) env GOROOT)"; cat; } | while read -r module dir; do \
			printf '\n==== %s\n\n' "$$module"; find "$$dir" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' | sort | xargs -r -d '\n' cat; \
		done | cat - pkg/daemon/internal/edge/console/dist/licenses.txt | gzip -9n >dist/THIRD-PARTY.gz

$(NFPM): packaging/tools/nfpm.mod
	GOWORK=off CGO_ENABLED=0 $(GO_BUILD) -modfile=$< -o $@ github.com/goreleaser/nfpm/v2/cmd/nfpm
