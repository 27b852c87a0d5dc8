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
      # Imports point down: daemon wiring, edges, operations, work, running,
      # nodes, foundations, pkg/internal, pkg/api.
      rules:
        operations:
          files: ["**/pkg/daemon/internal/ops/**"]
          deny:
            - &compat {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/compat, desc: &up it belongs to a higher layer}
            - &rest {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/rest, desc: *up}
            - &mcp {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/mcp, desc: *up}
            - &metrics {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/metrics, desc: *up}
            - &journal {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/journal, desc: *up}
        work:
          files: ["**/pkg/daemon/internal/{workflow,hostwork,agentwork,terminals,inferwork,scheduler,jobs,gates,toolcalls}/**"]
          deny:
            - *compat
            - *rest
            - *mcp
            - *metrics
            - *journal
            - &ops {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/ops, desc: *up}
        running:
          files: ["**/pkg/daemon/internal/{inference,provider,profiles}/**"]
          deny:
            - *compat
            - *rest
            - *mcp
            - *metrics
            - *journal
            - *ops
            - &workflow {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow, desc: *up}
            - &hostwork {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork, desc: *up}
            - &agentwork {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork, desc: *up}
            - &inferwork {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork, desc: *up}
            - &scheduler {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler, desc: *up}
            - &jobs {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs, desc: *up}
            - &gates {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/gates, desc: *up}
        nodes:
          files: ["**/pkg/daemon/internal/nodes/**"]
          deny:
            - *compat
            - *rest
            - *mcp
            - *metrics
            - *journal
            - *ops
            - *workflow
            - *hostwork
            - *agentwork
            - *inferwork
            - *scheduler
            - *jobs
            - *gates
            - &inference {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/inference, desc: *up}
            - &provider {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/provider, desc: *up}
            - &profiles {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles, desc: *up}
        foundations:
          files: ["**/pkg/daemon/internal/{store,auth,events,audit,payloads}/**"]
          deny:
            - *compat
            - *rest
            - *mcp
            - *metrics
            - *journal
            - *ops
            - *workflow
            - *hostwork
            - *agentwork
            - *inferwork
            - *scheduler
            - *jobs
            - *gates
            - *inference
            - *provider
            - *profiles
            - &nodes {pkg: github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes, desc: *up}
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
      - linters: [gosec, unparam]
        path: (_test\.go$|^testing/)
