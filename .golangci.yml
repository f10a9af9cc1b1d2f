version: "2"

run:
  relative-path-mode: cfg
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [kaiwu]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    # Imports run one way, cmd → api → app → store and cmd → bridge, and the
    # two planes share bridge/protocol alone.
    depguard:
      rules:
        control-plane:
          list-mode: lax
          files: ["${base-path}/api/**", "${base-path}/app/**", "${base-path}/store/**"]
          allow: [kaiwu/bridge/protocol, kaiwu/bridge/scripted]
          deny:
            - { pkg: kaiwu/bridge, desc: the planes share bridge/protocol alone }
            - { pkg: kaiwu/cmd, desc: nothing imports the wiring }
        control-plane-product:
          list-mode: lax
          files: ["${base-path}/api/**", "${base-path}/app/**", "${base-path}/store/**", "!$test"]
          deny:
            - { pkg: kaiwu/bridge/scripted, desc: the planes share bridge/protocol alone }
        # The app's tests drive it through the API.
        app:
          list-mode: lax
          files: ["${base-path}/app/**", "${base-path}/store/**", "!$test"]
          deny:
            - { pkg: kaiwu/api, desc: "imports run api → app → store" }
        store:
          list-mode: lax
          files: ["${base-path}/store/**"]
          deny:
            - { pkg: kaiwu/app, desc: "imports run api → app → store" }
        execution-plane:
          list-mode: lax
          files: ["${base-path}/bridge/**"]
          deny:
            - { pkg: kaiwu/api, desc: the planes share bridge/protocol alone }
            - { pkg: kaiwu/app, desc: the planes share bridge/protocol alone }
            - { pkg: kaiwu/store, desc: the planes share bridge/protocol alone }
            - { pkg: kaiwu/cmd, desc: nothing imports the wiring }
            - { pkg: github.com/zalando/go-keyring, desc: a bridge gets its key from its launcher }
        protocol:
          list-mode: lax
          files: ["${base-path}/bridge/protocol/**", "!$test"]
          deny:
            - { pkg: kaiwu/, desc: "both planes import the protocol, so it imports neither" }
        launcher:
          list-mode: lax
          files:
            - ${base-path}/api/**
            - ${base-path}/app/**
            - ${base-path}/store/**
            - ${base-path}/bridge/protocol/**
            - "!${base-path}/app/launcher.go"
            - "!$test"
          deny:
            - { pkg: os/exec, desc: only app/launcher.go starts processes }
            - { pkg: github.com/pkg/browser, desc: only app/launcher.go starts processes }
            - { pkg: github.com/zalando/go-keyring, desc: only app/launcher.go reads the keyring }
            - { pkg: github.com/godbus/dbus, desc: only app/launcher.go reads the keyring }
    errcheck:
      # It asserts the refusal itself, and returns it for a closer look.
      exclude-functions: [(*kaiwu/internal/rig.Rig).Refused]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(os|syscall|unix)\.(StartProcess|ForkExec|Exec)$
          msg: only app/launcher.go starts processes
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005 would forbid errors that are whole sentences, with a remedy.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1008]

  exclusions:
    presets: [std-error-handling]
    rules:
      # An option of JSON v2 that staticcheck does not know.
      - linters: [staticcheck]
        text: unknown `embed` tag option
      - linters: [forbidigo]
        path-except: ^(api|app|store|bridge/protocol)/
      - linters: [forbidigo]
        path: ^app/launcher\.go$|_test\.go$
      # go-json-experiment/json has this option, which staticcheck does not know.
      - linters: [staticcheck]
        text: "SA5008: .* `embed` tag option"
    paths: [frontend/node_modules]
