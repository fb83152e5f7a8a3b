version: "2"
run:
  build-tags: [conformance, bench, browser]
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: a run must not depend on the wall clock
    depguard:
      rules:
        core:
          files: ["**/core/**", "!$test"]
          deny:
            - {pkg: github.com/fleetsim/fleetsim/fakes, desc: core sees only the APIs}
            - {pkg: github.com/fleetsim/fleetsim/sim, desc: core sees only the APIs}
            - {pkg: github.com/fleetsim/fleetsim/scenarios, desc: core sees only the APIs}
            - {pkg: github.com/fleetsim/fleetsim/reports, desc: core sees only the APIs}
            - {pkg: k8s.io/client-go/util/workqueue, desc: use control.Queue}
        record:
          files: ["**/sim/record/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        reports:
          files: ["**/reports/**", "!$test"]
          list-mode: lax
          allow: [github.com/fleetsim/fleetsim/sim/record, github.com/fleetsim/fleetsim/reports]
          deny:
            - {pkg: github.com/fleetsim/fleetsim, desc: reports read only the record}
        sim:
          files: ["**/sim/**", "!$test"]
          deny:
            - {pkg: github.com/fleetsim/fleetsim/reports, desc: a run does not know how it is shown}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (_test\.go|^cmd/|^sim/internal/(conformance|bench)/)
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fleetsim/fleetsim]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
