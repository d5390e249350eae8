version: "2"

run:
  relative-path-mode: gomod

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - govet
    - ineffassign
    - misspell
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - staticcheck
    - unconvert
    - unparam
    - unused
    - usetesting

  exclusions:
    presets: [std-error-handling] # Close, Flush, Print and the like
    rules:
      - {path: _test\.go, linters: [gosec, unparam]}

  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback # deferred, and an error after every commit
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G101 # takes the name of a secret's variable for the secret
        - G104 # errcheck's job
        - G115 # every conversion between integers
        - G204 # the harnesses start our own binary
        - G304 # operators name the files that we read
        - G404 # jitter and seeded faults need no secure source
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    # Imports run one way:
    #
    #   cmd -> internal/server -> worker, starter, approvalui -> workflows
    #       -> activities -> internal/gate -> policies -> refund
    #
    # The demo and doctor stand beside cmd. Tests, the packages that serve them
    # (named *test) and the harnesses stand above it all.
    depguard:
      rules:
        below-server:
          files:
            - $all
            - "!$test"
            - "!${base-path}/**test/**"
            - "!${base-path}/{cmd,internal/server,internal/demo,internal/doctor,internal/chaos,internal/bench}/**"
          deny:
            - {pkg: github.com/refundgate/refundgate/internal/server, desc: &one-way imports run one way}
        below-roles:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${base-path}/**test/**"
            - "!${base-path}/{cmd,internal/server,internal/demo,internal/doctor,internal/chaos,internal/bench}/**"
            - "!${base-path}/{worker,starter,approvalui}/**"
          allow:
            - github.com/refundgate/refundgate/starter/client
          deny:
            - {pkg: github.com/refundgate/refundgate/worker, desc: *one-way}
            - {pkg: github.com/refundgate/refundgate/starter, desc: *one-way}
            - {pkg: github.com/refundgate/refundgate/approvalui, desc: *one-way}
        below-workflows:
          files:
            - $all
            - "!$test"
            - "!${base-path}/**test/**"
            - "!${base-path}/{cmd,internal/server,internal/demo,internal/doctor,internal/chaos,internal/bench}/**"
            - "!${base-path}/{worker,starter,approvalui,workflows}/**"
          deny:
            - {pkg: github.com/refundgate/refundgate/workflows, desc: *one-way}
        below-activities:
          files:
            - $all
            - "!$test"
            - "!${base-path}/**test/**"
            - "!${base-path}/{cmd,internal/server,internal/demo,internal/doctor,internal/chaos,internal/bench}/**"
            - "!${base-path}/{worker,starter,approvalui,workflows,activities}/**"
          deny:
            - {pkg: github.com/refundgate/refundgate/activities, desc: *one-way}
        gate:
          files: ["${base-path}/internal/gate/**", "!$test", "!${base-path}/**test/**"]
          deny:
            - {pkg: go.temporal.io, desc: the gate decides from the store alone}
            - {pkg: github.com/refundgate/refundgate/internal/embedded, desc: the gate decides from the store alone}
        policies:
          list-mode: lax
          files: ["${base-path}/policies/**", "!$test"]
          allow:
            - github.com/refundgate/refundgate/internal/yamlfile
            - github.com/refundgate/refundgate/policies
            - github.com/refundgate/refundgate/refund
          deny:
            - {pkg: github.com/refundgate/refundgate, desc: *one-way}
        vocabulary-only:
          list-mode: lax
          files: ["${base-path}/{refund,starter/client}/**", "!$test"]
          allow:
            - github.com/refundgate/refundgate/refund
          deny:
            - {pkg: github.com/refundgate/refundgate, desc: "others import this package, and should get only refund with it"}
        pure:
          list-mode: lax
          files: ["${base-path}/{refund,policies,internal/yamlfile}/**", "!$test"]
          allow: [net/mail, net/netip, net/url]
          deny:
            - {pkg: database/sql, desc: &pure refund and policies do no I/O}
            - {pkg: go.temporal.io, desc: *pure}
            - {pkg: io/ioutil, desc: *pure}
            - {pkg: net, desc: *pure}
            - {pkg: os, desc: *pure}
            - {pkg: syscall, desc: *pure}
        temporal-server:
          files: [$all, "!$test", "!${base-path}/internal/embedded/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: &slow "it takes minutes to compile, so only internal/embedded imports it"}
            - {pkg: github.com/temporalio/ui-server, desc: *slow}
