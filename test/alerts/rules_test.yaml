# test/alerts/run runs these.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: A healthy collector, and a dead target that is no collector, raise nothing
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x300}
      - {series: 'up{job="c", instance="a"}', values: 1x300}
      - {series: 'up{job="other", instance="b"}', values: 0x300}
      - {series: 'otelcol_lakehouse_journal_limit{job="c", instance="a"}', values: 100x300}
      - {series: 'otelcol_lakehouse_journal_size{job="c", instance="a"}', values: 10x300}
      - {series: 'otelcol_lakehouse_oldest_waiting_age{job="c", instance="a"}', values: 30x300}
      - {series: 'otelcol_lakehouse_refused_records{job="c", instance="a"}', values: 7x300}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples: []

  - name: A collector dies, and it was the only one
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x10 stale}
      - {series: 'up{job="c", instance="a"}', values: 1x10 0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="LakehouseCollectorDown"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="LakehouseAbsent"}', value: 1}
          - {labels: '{alertname="LakehouseCollectorDown"}', value: 1}

  - name: The first burst of dropped values is seen, and so is a later one
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x300}
      - {series: 'otelcol_lakehouse_conversion_problems{job="c", instance="a"}', values: _x10 500x170 501x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="LakehouseValuesDropped"}', value: 1}
      - expr: *firing
        eval_time: 2h
        exp_samples: []
      - expr: *firing
        eval_time: 185m
        exp_samples:
          - {labels: '{alertname="LakehouseValuesDropped"}', value: 1}

  - name: A table stops, the journal fills, and requests are refused
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x300}
      - {series: 'otelcol_lakehouse_oldest_waiting_age{job="c", instance="a"}', values: 0+60x100}
      - {series: 'otelcol_lakehouse_journal_limit{job="c", instance="a"}', values: 100x300}
      - {series: 'otelcol_lakehouse_journal_size{job="c", instance="a"}', values: 0+2x50 100x50}
      - {series: 'otelcol_lakehouse_refused_records{job="c", instance="a"}', values: 0x50 1+1x50}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LakehouseTableStopped"}', value: 1}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="LakehouseJournalFilling"}', value: 1}
          - {labels: '{alertname="LakehouseTableStopped"}', value: 1}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="LakehouseJournalFilling"}', value: 1}
          - {labels: '{alertname="LakehouseRefusing"}', value: 1}
          - {labels: '{alertname="LakehouseTableStopped"}', value: 1}

  - name: A collector without a journal runs out of memory for the requests that wait
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x100}
      - {series: 'otelcol_lakehouse_in_memory_limit{job="c", instance="a"}', values: 100x100}
      - {series: 'otelcol_lakehouse_in_memory_size{job="c", instance="a"}', values: 0+2x50 100x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="LakehouseMemoryFilling"}', value: 1}]}

  - name: Damage, requests that are set aside, and a failing job each raise a ticket
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x300}
      - {series: 'otelcol_lakehouse_journal_damaged_segments{job="c", instance="a"}', values: 0x10 1x200}
      - {series: 'otelcol_lakehouse_set_aside_records{job="c", instance="a"}', values: 0x10 3x200}
      - {series: 'otelcol_lakehouse_job_failures{job="c", instance="a"}', values: 0x60 1x60 2x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="LakehouseJournalDamaged"}', value: 1}
          - {labels: '{alertname="LakehouseRequestsSetAside"}', value: 1}
      - expr: *firing
        eval_time: 150m
        exp_samples:
          - {labels: '{alertname="LakehouseJobFailing"}', value: 1}
          - {labels: '{alertname="LakehouseJournalDamaged"}', value: 1}
          - {labels: '{alertname="LakehouseRequestsSetAside"}', value: 1}

  - name: A mirror that stays behind raises a ticket, and one that catches up does not
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x100}
      - {series: 'otelcol_lakehouse_iceberg_lag{job="c", instance="a"}', values: 0+60x17 30x10 0+60x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples: []
      - expr: *firing
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="LakehouseIcebergBehind"}', value: 1}

  - name: Records that no table takes raise an alert, unless a condition has left them out
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x200}
      - {series: 'otelcol_lakehouse_untaken_records{job="c", instance="a", setting="where"}', values: 1+1x200}
      - {series: 'otelcol_lakehouse_untaken_records{job="c", instance="a", setting="streams"}', values: _x10 5x190}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="LakehouseRecordsUntaken"}', value: 1}
      - expr: *firing
        eval_time: 3h
        exp_samples: []

  - name: One drop raises an alert at once, even if it came before the first scrape
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x100}
      - {series: 'otelcol_lakehouse_dropped_records{job="c", instance="a", table="logs"}', values: 0x10 5x90}
      - {series: 'otelcol_lakehouse_dropped_records{job="c", instance="b", table="logs"}', values: _x60 5x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: [{labels: '{alertname="LakehouseDropping"}', value: 1}]}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
      - {expr: *firing, eval_time: 62m, exp_samples: [{labels: '{alertname="LakehouseDropping"}', value: 1}]}
      - {expr: *firing, eval_time: 90m, exp_samples: []}

  - name: Overload that lasts raises an alert, and a burst does not
    interval: 1m
    input_series:
      - {series: 'otelcol_lakehouse_waiting_records{job="c", instance="a"}', values: 100x100}
      - {series: 'otelcol_lakehouse_admission_refused_requests{job="c", instance="a"}', values: 0x10 50x30 60+10x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 60m, exp_samples: [{labels: '{alertname="LakehouseOverloaded"}', value: 1}]}
