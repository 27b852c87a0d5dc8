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
      # Imports point down the table in docs/architecture.md. Each rule keeps a layer
      # from all below it, so a package that no rule names counts as a foundation.
      rules:
        edges:
          files: [&daemon "**/pkg/daemon/internal/**", &edges "!**/pkg/daemon/internal/{compat,console,journal,mcp,metrics,rest}/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/compat, desc: &up it belongs to a higher layer}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/console, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/journal, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/mcp, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/metrics, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/rest, desc: *up}
        operations:
          files: [*daemon, *edges, &operations "!**/pkg/daemon/internal/ops/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/ops, desc: *up}
        work:
          files: [*daemon, *edges, *operations, &work "!**/pkg/daemon/internal/{agentwork,gates,hostwork,inferwork,jobs,prune,scheduler,toolcalls,workflow}/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/gates, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/prune, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/toolcalls, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow, desc: *up}
        running:
          files: [*daemon, *edges, *operations, *work, &running "!**/pkg/daemon/internal/{inference,profiles,provider}/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/inference, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/provider, desc: *up}
        fleet:
          files: [*daemon, *edges, *operations, *work, *running, "!**/pkg/daemon/internal/{agents,bus,nodes,terminals}/**"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/agents, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/bus, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes, desc: *up}
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/terminals, desc: *up}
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
          files: ["**/pkg/daemon/internal/compat/**", "!$test"]
          deny:
            - {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/provider, desc: a wire format never sees a provider}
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
