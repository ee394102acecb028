# Prometheus rules, for metric names as examples/production.yaml exposes them.
# docs/guides/operating.md says what to do about each.
groups:
  - name: lakehouse
    rules:
      - alert: LakehouseCollectorDown
        expr: up == 0 and on (job, instance) max_over_time(otelcol_lakehouse_waiting_records[1d])
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The collector {{ $labels.instance }} does not answer.
      - alert: LakehouseAbsent
        expr: absent(otelcol_lakehouse_waiting_records)
        for: 10m
        labels: {severity: page}
        annotations:
          summary: No collector reports a lakehouse exporter.
      - alert: LakehouseTableStopped
        expr: otelcol_lakehouse_oldest_waiting_age > 600
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Table {{ $labels.table }} on {{ $labels.instance }} has records that waited over ten minutes.
      - alert: LakehouseJournalFilling
        expr: otelcol_lakehouse_journal_size / otelcol_lakehouse_journal_limit > 0.7
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The journal on {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
      - alert: LakehouseMemoryFilling
        expr: otelcol_lakehouse_in_memory_size / otelcol_lakehouse_in_memory_limit > 0.7
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Requests that wait for a commit take {{ $value | humanizePercentage }} of their memory on {{ $labels.instance }}.
      - alert: LakehouseRefusing
        expr: increase(otelcol_lakehouse_refused_records[5m]) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} is refusing records for table {{ $labels.table }}."
      - alert: LakehouseOverloaded
        expr: increase(otelcol_lakehouse_admission_refused_requests[5m]) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} gets more requests than it can work on, and refuses some."
      - alert: LakehouseDropping
        # A collector may drop records before its first scrape, which increase() does not see.
        expr: >-
          increase(otelcol_lakehouse_dropped_records[15m]) > 0
          or (otelcol_lakehouse_dropped_records > 0 unless otelcol_lakehouse_dropped_records offset 15m)
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has dropped records that table {{ $labels.table }} could not take."
      - alert: LakehouseJournalDamaged
        expr: otelcol_lakehouse_journal_damaged_segments > 0
        labels: {severity: ticket}
        annotations:
          summary: Part of the journal on {{ $labels.instance }} could not be read.
      - alert: LakehouseRequestsSetAside
        expr: otelcol_lakehouse_set_aside_records > 0
        labels: {severity: ticket}
        annotations:
          summary: Table {{ $labels.table }} could not take some requests, and kept them in _lakehouse/set-aside.
      - alert: LakehouseRecordsUntaken
        # A where is there to leave records out. A series begins with its first record, which increase() does not see.
        expr: >-
          increase(otelcol_lakehouse_untaken_records{setting!="where"}[1h]) > 0
          or (otelcol_lakehouse_untaken_records{setting!="where"} > 0 unless otelcol_lakehouse_untaken_records offset 1h)
        labels: {severity: ticket}
        annotations:
          summary: No table takes some {{ $labels.signal }} on {{ $labels.instance }}; check the tables' {{ $labels.setting }}.
      - alert: LakehouseJobFailing
        expr: increase(otelcol_lakehouse_job_failures[3h]) >= 2
        labels: {severity: ticket}
        annotations:
          summary: The {{ $labels.task }} job on {{ $labels.instance }} keeps failing.
      - alert: LakehouseIcebergBehind
        expr: otelcol_lakehouse_iceberg_lag > 900
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The Iceberg mirror or catalog of table {{ $labels.table }} is over 15 minutes behind.
      - alert: LakehouseValuesDropped
        # A series begins with its first problem, which increase() does not see.
        expr: >-
          increase(otelcol_lakehouse_conversion_problems[1h]) > 0
          or (otelcol_lakehouse_conversion_problems > 0 unless otelcol_lakehouse_conversion_problems offset 1h)
        labels: {severity: info}
        annotations:
          summary: Table {{ $labels.table }} has records or values that do not fit ({{ $labels.problem }}).
