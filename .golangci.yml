version: "2"

run:
  build-tags: [system]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/firefly-bridge/firefly]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    errcheck:
      # Printing to a terminal, or to a caller that may have left.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
      check: [switch]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(config\.)?(Codex|Claude|Gemini|OpenCode|ACP)$
          msg: ask the provider's description, or its protocol
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # flags every integer conversion
        - G204 # running the owner's programs is the product
        - G304 # as is opening the owner's files
        - G702 # the same as G204, by taint analysis
        - G703 # the same as G304, by taint analysis
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the folders of pkg/daemon/internal: edge, ops, work, model, fleet, base.
      # Each rule keeps a layer from all those below it.
      rules:
        edge:
          files: ["**/pkg/daemon/internal/{ops,work,model,fleet,base}/**"]
          deny: [{pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/edge, desc: &up it belongs to a higher layer}]
        ops:
          files: ["**/pkg/daemon/internal/{work,model,fleet,base}/**"]
          deny: [{pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/ops, desc: *up}]
        work:
          files: ["**/pkg/daemon/internal/{model,fleet,base}/**"]
          deny: [{pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/work, desc: *up}]
        model:
          files: ["**/pkg/daemon/internal/{fleet,base}/**"]
          deny: [{pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/model, desc: *up}]
        fleet:
          files: ["**/pkg/daemon/internal/base/**"]
          deny: [{pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet, desc: *up}]
        processes:
          files: ["**/pkg/daemon/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: the daemon starts processes only through a spawner}
        shared:
          files: ["**/pkg/internal/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/cli, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/node, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/spawner, desc: *up}
        api:
          files: ["**/pkg/api/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        providers:
          files: ["**/pkg/daemon/internal/edge/compat/**", "!$test"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider, desc: a wire format never sees a provider}
        shipped:
          files: ["**/{cmd/firefly*,pkg}/**", "!$test"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/testing, desc: the shipped programs contain no test mode}

  exclusions:
    rules:
      # A Close whose error matters, after a write, is checked by hand.
      - linters: [errcheck]
        text: 'Error return value of `.*\.Close` is not checked'
      # These write JSON and embedded files under their own media types, which is no cross-site scripting.
      - linters: [gosec]
        text: G705
        path: (compat/write|console/files)\.go$
      - linters: [gosec, unparam]
        path: (_test\.go$|^testing/)
      # Only these name a provider: its description and its page, its own packages, and the two maps to its code.
      - linters: [forbidigo]
        path: (_test\.go$|^testing/|config/(provider|reference/text)\.go$|model/provider/|probe/(providers|codex)\.go$)
