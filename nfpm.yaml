# Run through `make deb` or `make rpm`, which fill dist/ and set the variables.
name: firefly
version: ${VERSION}
release: ${RELEASE}
arch: ${ARCH}
section: devel
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/firefly-bridge/firefly
license: Apache-2.0
description: |-
  local model API and job queue on your signed-in coding CLIs
  Firefly turns the Codex and Claude Code CLIs that you are signed in to into a
  local OpenAI- and Anthropic-compatible API, and a durable, audited queue of
  agent jobs and workflows. It runs as socket-activated systemd user services,
  and is meant for one person's development and testing.

contents:
  - {src: dist/root/usr/bin/*, dst: /usr/bin/}
  - {src: dist/root/usr/lib/systemd/user/*, dst: /usr/lib/systemd/user/}
  - {src: dist/root/usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/root/usr/share/man/man5/*, dst: /usr/share/man/man5/}
  - {src: dist/root/usr/share/man/man7/*, dst: /usr/share/man/man7/}
  - {src: ../man7/firefly.7.gz, dst: /usr/share/man/man1/fireflyd.1.gz, type: symlink}
  - {src: ../man7/firefly.7.gz, dst: /usr/share/man/man1/firefly-spawner.1.gz, type: symlink}
  - {src: ../man7/firefly.7.gz, dst: /usr/share/man/man1/firefly-node.1.gz, type: symlink}
  - {src: dist/root/usr/share/firefly, dst: /usr/share/firefly, type: tree}
  - {src: dist/root/usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: dist/root/usr/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: dist/root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: dist/root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: dist/THIRD-PARTY.gz, dst: /usr/share/doc/firefly/, file_info: {mode: 0644}}
  - {src: dist/changelog.Debian.gz, dst: /usr/share/doc/firefly/, file_info: {mode: 0644}, packager: deb}
  - {src: packaging/deb/copyright, dst: /usr/share/doc/firefly/, file_info: {mode: 0644}, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/firefly/LICENSE, type: license, file_info: {mode: 0644}, packager: rpm}

scripts:
  postinstall: packaging/scripts/postinstall
  preremove: packaging/scripts/preremove
  postremove: packaging/scripts/postremove

# systemd 248 brought "systemctl --user -M", which the scripts use. The user's
# D-Bus is how the spawner asks for the cgroup that outlives it.
overrides:
  deb:
    depends:
      - libc6 (>= ${GLIBC})
      - systemd (>= 248)
      - dbus-user-session
      - bubblewrap
    recommends: [git, tmux (>= 3.2), openssh-client, ca-certificates, socat]
    suggests: [gh]
  rpm:
    depends:
      - glibc >= ${GLIBC}
      - systemd >= 248
      - dbus
      - findutils
      - /usr/bin/flock
      - bubblewrap
    recommends: [git-core, tmux >= 3.2, openssh-clients, ca-certificates, socat]
    suggests: [gh]
