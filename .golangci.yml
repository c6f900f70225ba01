version: "2"

run:
  build-tags: [interop, browser]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam]
      - path: example.*_test\.go
        text: exitAfterDefer

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error, float-compare, encoded-compare]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-declaration

    depguard:
      rules:
        # What a program links by importing the library.
        library:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec,diagnose}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller}/**
            - "!$test"
          list-mode: strict
          allow:
            - $gostd
            - github.com/cenkalti/backoff/v4
            - github.com/go-json-experiment/json
            - github.com/go-zookeeper/zk
            - github.com/strand/strand/
            - github.com/twmb/murmur3
            - go.uber.org/zap
            - golang.org/x/
        zookeeper-driver:
          files: ["!${config-path}/internal/{zkconn,zksuite}/**", "!${config-path}/interop/**", "!$test"]
          deny: [{pkg: github.com/go-zookeeper/zk, desc: use internal/zkconn}]
        prometheus:
          files: ["!${config-path}/{observe/prommetrics,cmd,examples,interop}/**", "!$test"]
          deny: [{pkg: github.com/prometheus/, desc: report through hooks}]
        cobra:
          files: ["!${config-path}/{cmd,examples,interop}/**", "!$test"]
          deny: [{pkg: github.com/spf13/, desc: only programs parse flags}]
        test-support:
          files: ["!${config-path}/internal/{recorded,zksuite,testenv}/**", "!${config-path}/interop/**", "!$test"]
          deny:
            - {pkg: testing, desc: for tests only}
            - {pkg: github.com/stretchr/testify, desc: for tests only}
            - {pkg: github.com/rogpeppe/go-internal, desc: for tests only}
            - {pkg: go.uber.org/goleak, desc: for tests only}
            - {pkg: github.com/strand/strand/internal/recorded, desc: for tests only}
            - {pkg: github.com/strand/strand/internal/zksuite, desc: for tests only}
            - {pkg: github.com/strand/strand/internal/testenv, desc: for tests only}
        examples:
          files: ["${config-path}/examples/**", "!$test"]
          deny: [{pkg: github.com/strand/strand/internal/, desc: examples use only what a user can import}]

        # The package order. Each rule bars one layer from the layers beneath it.
        beneath-zkserver:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/zkserver, desc: a higher layer}]
        beneath-watch:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver}/**
            - "!$test"
          deny:
            - {pkg: github.com/strand/strand/internal/watch, desc: a higher layer}
            - {pkg: github.com/strand/strand/internal/znodes, desc: a higher layer}
            - {pkg: github.com/strand/strand/internal/core, desc: a higher layer}
        beneath-helix:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/helix$, desc: a higher layer}]
        beneath-layout:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core}/**
            - ${config-path}/helix/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/layout, desc: a higher layer}]
        beneath-message:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout}/**
            - ${config-path}/helix/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/message, desc: a higher layer}]
        beneath-warmup:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message}/**
            - ${config-path}/helix/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/warmup, desc: a higher layer}]
        beneath-pinot:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup}/**
            - ${config-path}/helix/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/pinot, desc: a higher layer}]
        beneath-instanceconfig:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup}/**
            - ${config-path}/{helix,pinot}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/instanceconfig, desc: a higher layer}]
        beneath-resourcespec:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup}/**
            - ${config-path}/{helix,pinot,instanceconfig}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/resourcespec, desc: a higher layer}]
        beneath-spectator:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/spectator, desc: a higher layer}]
        beneath-capability:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/capability, desc: a higher layer}]
        beneath-participant:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/participant, desc: a higher layer}]
        beneath-routing:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/routing, desc: a higher layer}]
        beneath-federation:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/federation, desc: a higher layer}]
        beneath-admin:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/admin, desc: a higher layer}]
        beneath-controller:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/controller, desc: a higher layer}]
        beneath-diagnose:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/internal/diagnose, desc: a higher layer}]
        beneath-observe:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec,diagnose}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/observe, desc: a higher layer}]
        beneath-helixtest:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec,diagnose}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller,observe}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/helixtest, desc: a higher layer}]
        beneath-cmd:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec,diagnose}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller,observe,helixtest}/**
            - "!$test"
          deny:
            - {pkg: github.com/strand/strand/cmd, desc: a higher layer}
            - {pkg: github.com/strand/strand/examples, desc: a higher layer}
        beneath-interop:
          files:
            - ${config-path}/internal/{concur,pmap,zkwire,zkconn,zkserver,watch,znodes,core,layout,message,warmup,resourcespec,diagnose}/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller,observe,helixtest,cmd,examples}/**
            - "!$test"
          deny: [{pkg: github.com/strand/strand/interop, desc: a higher layer}]
