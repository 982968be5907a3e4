version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # Data flows one way: nomad -> watch -> cluster.Snapshot -> rules -> views,
    # tui or cli, and back to Nomad only through actions.
    depguard:
      rules:
        everywhere:
          list-mode: lax
          allow: [github.com/hashicorp/nomad/api, github.com/hashicorp/consul/api]
          deny:
            - pkg: github.com/hashicorp/consul
              desc: only Consul's api module has a licence that drover can use
            - pkg: github.com/hashicorp/nomad
              desc: only Nomad's api module has a licence that drover can use
        cluster:
          files: ["**/cluster/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, drover/human]
        nomad:
          files: ["**/nomad/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human]
          deny: &layers
            - pkg: drover/
              desc: this import runs against the flow of data
            - pkg: charm.land/
              desc: only the screen's packages know the terminal
        config:
          files: ["**/config/*.go", "!$test"]
          list-mode: lax
          allow: [drover/cluster, drover/consul, drover/human, drover/nomad, drover/rules]
          deny: *layers
        consul:
          files: ["**/consul/*.go", "!$test"]
          list-mode: lax
          allow: [drover/cluster, drover/human]
          deny: *layers
        poller:
          files: ["**/poller/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/consul, drover/crash, drover/human, drover/nomad]
          deny: *layers
        watch:
          files: ["**/watch/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human, drover/logs, drover/nomad, drover/poller]
          deny: *layers
        logs:
          files: ["**/logs/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human, drover/nomad]
          deny: *layers
        fit:
          files: ["**/fit/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, drover/cluster, drover/human, drover/memo, github.com/hashicorp/go-version]
        monitor:
          files: ["**/monitor/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human, drover/rules]
          deny: *layers
        rules:
          files: ["**/rules/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, drover/cluster, drover/fit, drover/human, drover/memo, github.com/hashicorp/cronexpr]
        overview:
          files: ["**/overview/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, drover/cluster, drover/fit, drover/rules]
        history:
          files: ["**/history/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human, drover/monitor, drover/overview, drover/rules]
          deny: *layers
        alerts:
          files: ["**/webhook/*.go", "**/metrics/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/crash, drover/human, drover/monitor, drover/rules]
          deny: *layers
        postmortem:
          files: ["**/postmortem/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, drover/cluster, drover/history, drover/human, drover/rules]
        search:
          files: ["**/search/*.go", "!$test"]
          list-mode: lax
          allow: [drover/crash, drover/human]
          deny: *layers
        actions:
          files: ["**/actions/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock, drover/cluster, drover/consul, drover/crash, drover/human, drover/fit, drover/nomad, drover/rules]
          deny: *layers
        theme:
          files: ["**/theme/*.go", "!$test"]
          list-mode: lax
          allow: [charm.land/lipgloss]
          deny: *layers
        views:
          files: ["**/views/*.go", "!$test"]
          list-mode: lax
          allow: [drover/actions, drover/cluster, drover/fit, drover/history, drover/human, drover/overview, drover/rules, drover/search, drover/theme, charm.land/lipgloss]
          deny: *layers
        tui:
          files: ["**/tui/*.go", "!$test"]
          list-mode: lax
          allow: [charm.land/bubbles, charm.land/lipgloss, charm.land/bubbletea, drover/actions, drover/clock, drover/cluster, drover/crash, drover/fit, drover/history, drover/human, drover/logs, drover/monitor, drover/nomad, drover/overview, drover/rules, drover/search, drover/theme, drover/views]
          deny: *layers
        sandbox:
          files: ["**/sandbox/*.go", "!$test"]
          list-mode: lax
          allow: [drover/clock]
          deny: *layers
        main:
          files: ["${config-path}/main.go"]
          list-mode: strict
          allow: [$gostd, drover/cli]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
