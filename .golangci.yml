version: "2"

run:
  build-tags: [interop, browser, mutation]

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
    - lll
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
    lll:
      line-length: 120
      tab-width: 4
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
            - ${config-path}/internal/**
            - ${config-path}/{helix,pinot,instanceconfig,spectator,capability,participant,routing,federation,admin,controller}/**
            - "!${config-path}/internal/testkit/**"
            - "!$test"
          list-mode: strict
          allow:
            - $gostd
            - github.com/cenkalti/backoff/v4
            - github.com/go-json-experiment/json
            - github.com/go-zookeeper/zk
            - github.com/klauspost/compress
            - github.com/strand/strand/
            - github.com/twmb/murmur3
            - go.uber.org/zap
            - golang.org/x/
        zookeeper-driver:
          files: ["!${config-path}/internal/{zk/zkconn,zk/zkdriver,testkit/zksuite}/**", "!${config-path}/interop/**", "!$test"]
          deny: [{pkg: github.com/go-zookeeper/zk, desc: use internal/zk/zkconn}]
        prometheus:
          files: ["!${config-path}/{observe/prommetrics,cmd,examples,interop}/**", "!$test"]
          deny: [{pkg: github.com/prometheus/, desc: report through hooks}]
        broker:
          files: ["!${config-path}/{broker,cmd,examples,interop}/**", "!$test"]
          deny:
            - {pkg: github.com/strand/strand/broker, desc: no other package of the library links the broker}
            - {pkg: github.com/RoaringBitmap/, desc: only the broker reads bitmaps}
        kerberos:
          files: ["!${config-path}/{kerberos,cmd,examples,interop}/**", "!$test"]
          deny: [{pkg: github.com/strand/strand/kerberos, desc: take a helix.SASL}]
        krb5:
          files: ["!${config-path}/kerberos/**"]
          deny:
            - {pkg: github.com/jcmturner/, desc: use kerberos}
        thrift:
          files: ["!${config-path}/broker/internal/wire/**", "!$test"]
          deny: [{pkg: github.com/apache/thrift, desc: use broker/internal/wire}]
        cobra:
          files: ["!${config-path}/{cmd,examples,interop}/**", "!$test"]
          deny: [{pkg: github.com/spf13/, desc: only programs parse flags}]
        yaml:
          files: ["!${config-path}/cmd/**", "!$test"]
          deny: [{pkg: go.yaml.in/, desc: only the command reads YAML}]
        test-support:
          files: ["!${config-path}/internal/testkit/**", "!${config-path}/interop/**", "!$test"]
          deny:
            - {pkg: testing, desc: for tests only}
            - {pkg: github.com/stretchr/testify, desc: for tests only}
            - {pkg: github.com/rogpeppe/go-internal, desc: for tests only}
            - {pkg: go.uber.org/goleak, desc: for tests only}
            - {pkg: github.com/strand/strand/internal/testkit, desc: for tests only}
            - {pkg: github.com/strand/strand/broker/internal/wire/wiretest, desc: for tests only}
        examples:
          files: ["${config-path}/examples/**", "!$test"]
          deny: [{pkg: github.com/strand/strand/internal/, desc: examples use only what a user can import}]
