.PHONY: install uninstall

PREFIX ?= /usr/local
# Not every shell expands the tilde in PREFIX=~/.local.
prefix = $(abspath $(patsubst ~/%,$(HOME)/%,$(PREFIX)))
root = $(DESTDIR)$(prefix)
# systemd looks under lib in the system's prefixes, and under share in ~/.local.
unitdir = $(if $(filter /usr /usr/local,$(prefix)),lib,share)/systemd/user
services = fireflyd firefly-spawner firefly-node

# Under sudo there may be no Go; what an earlier `make build man` made is then installed.
install: $(if $(shell command -v $(GO)),build man) ## Install under PREFIX, by default /usr/local
	$(if $(word 2,$(PREFIX)),$(error PREFIX must not contain a space))
	install -D -m 755 -t "$(root)/bin" $(addprefix bin/,firefly $(services))
	install -D -m 644 -t "$(root)/$(unitdir)" systemd/*
	sed -i 's|=/usr/bin/firefly|=$(prefix)/bin/firefly|' "$(root)/$(unitdir)"/firefly*.service
	for section in 1 5 7; do install -D -m 644 -t "$(root)/share/man/man$$section" dist/man/man$$section/*; done
	for program in $(services); do ln -sf ../man7/firefly.7 "$(root)/share/man/man1/$$program.1"; done
	install -D -m 644 dist/completions/firefly.bash "$(root)/share/bash-completion/completions/firefly"
	install -D -m 644 dist/completions/firefly.fish "$(root)/share/fish/vendor_completions.d/firefly.fish"
	install -D -m 644 dist/completions/_firefly "$(root)/share/zsh/site-functions/_firefly"
	install -D -m 644 -t "$(root)/share/firefly/monitoring" $(wildcard packaging/monitoring/*)
ifeq ($(DESTDIR),)
	@$(if $(filter /usr /usr/local $(HOME)/.local,$(prefix)),,echo 'systemd does not look there. Tell it with: systemctl --user link $(root)/$(unitdir)/firefly*')
	@echo 'Start Firefly with: systemctl --user daemon-reload && systemctl --user restart firefly'
	@echo 'Or, without systemd: $(prefix)/bin/firefly serve'
endif

uninstall: $(if $(shell command -v $(GO)),man) ## Remove what `make install` put under PREFIX
	rm -f $(foreach program,firefly $(services),"$(root)/bin/$(program)" "$(root)/share/man/man1/$(program).1")
	rm -f $(foreach unit,$(notdir $(wildcard systemd/*)),"$(root)/$(unitdir)/$(unit)")
	rm -f $(foreach page,$(wildcard dist/man/man*/*),"$(root)/share/$(page:dist/%=%)")
	rm -f "$(root)"/share/bash-completion/completions/firefly "$(root)"/share/fish/vendor_completions.d/firefly.fish "$(root)"/share/zsh/site-functions/_firefly
	rm -rf "$(root)/share/firefly"
