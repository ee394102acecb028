version: "2"

linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, lll, misspell, nolintlint, revive, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    lll: {line-length: 120, tab-width: 4}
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
        # A floor imports only those below it, and so do its tests. From the bottom, the floors are:
        # foundation, storage, columnar, table, telemetry, ingest, jobs, read, service, cli, and what is outside
        # internal/.
        # Each rule keeps one floor from all those below it.
        floors-below-storage:
          files: ["**/internal/foundation/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/storage]
        floors-below-columnar:
          files: ["**/internal/{foundation,storage}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/columnar]
        floors-below-table:
          files: ["**/internal/{foundation,storage,columnar}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/table]
        floors-below-telemetry:
          files: ["**/internal/{foundation,storage,columnar,table}/**"]
          deny:
            - pkg: github.com/otel-lakehouse/lakehouse/internal/telemetry
            - pkg: go.opentelemetry.io
            - pkg: github.com/open-telemetry
        floors-below-ingest:
          files: ["**/internal/{foundation,storage,columnar,table,telemetry}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/ingest]
        floors-below-jobs:
          files: ["**/internal/{foundation,storage,columnar,table,telemetry,ingest}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/jobs]
        floors-below-service:
          files: ["**/internal/{foundation,storage,columnar,table,telemetry,ingest,jobs,read}/**"]
          deny:
            - pkg: github.com/otel-lakehouse/lakehouse/internal/service
            - pkg: github.com/otel-lakehouse/lakehouse/internal/metadata # the service's generated metrics
        cli-is-for-the-command-line:
          files: [$all, "!${base-path}/{internal/cli,cmd}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/cli]
        flags-stay-in-the-command-line:
          files: ["${base-path}/internal/**"]
          deny: [pkg: github.com/spf13/cobra]
        floors-below-the-components:
          files: ["${base-path}/internal/**"]
          deny:
            - pkg: github.com/otel-lakehouse/lakehouse$
            - pkg: github.com/otel-lakehouse/lakehouse/exporter
            - pkg: github.com/otel-lakehouse/lakehouse/extension
        read-is-for-the-command-line:
          files: [$all, "!${base-path}/{internal/read,internal/cli,cmd,test}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/read]

        cgo-only-in-query:
          files: [$all, "!**/internal/read/query/**"]
          deny: [pkg: C$, pkg: github.com/duckdb]
        query-is-for-the-command-line:
          files: [$all, "!${base-path}/{internal/read/query,internal/cli/erasure,internal/cli/mcpserver,cmd}/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse/internal/read/query]
        rows-do-no-io:
          files: ["**/internal/telemetry/rows/**", "!$test"]
          deny: [pkg: os, pkg: net, pkg: github.com/otel-lakehouse/lakehouse/internal/storage]
        settings-are-plain-data:
          files: ["**/internal/service/settings/**"]
          deny: [pkg: github.com/otel-lakehouse/lakehouse]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
