version: "2"

linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [otel]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: error-return
        - name: unused-parameter
    depguard:
      rules:
        no-telemetry-in-the-foundations:
          files: ["**/internal/table/delta/**", "**/internal/storage/journal/**", "**/internal/storage/store/**", "**/internal/storage/vfs/**", "**/internal/columnar/datafile/**", "**/internal/columnar/vector/**"]
          deny:
            - {pkg: go.opentelemetry.io, desc: these packages know nothing of telemetry or the collector}
            - {pkg: github.com/open-telemetry, desc: these packages know nothing of telemetry or the collector}
            - {pkg: github.com/otel-lakehouse/lakehouse/internal/telemetry/request, desc: these packages know nothing of telemetry}
            - {pkg: github.com/otel-lakehouse/lakehouse/internal/telemetry/rows, desc: these packages know nothing of telemetry}
        cgo-only-in-query:
          files: ["$all", "!**/internal/read/query/**"]
          deny:
            - {pkg: github.com/duckdb, desc: only internal/read/query may need cgo}
        query-only-in-the-command-line:
          files: ["$all", "!**/cmd/lakehouse/**"]
          deny:
            - {pkg: github.com/otel-lakehouse/lakehouse/internal/read/query, desc: the distro is built without cgo}
        rows-do-no-io:
          files: ["**/internal/telemetry/rows/**", "!$test"]
          deny:
            - {pkg: os, desc: conversion is pure}
            - {pkg: net, desc: conversion is pure}
            - {pkg: github.com/otel-lakehouse/lakehouse/internal/storage/store, desc: conversion is pure}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
