type: lakehouse
display_name: Lakehouse Exporter
description: Commits logs, metrics and traces to Delta tables or Hive-partitioned Parquet archives.
github_project: otel-lakehouse/lakehouse

status:
  class: exporter
  disable_codecov_badge: true
  stability:
    alpha: [traces, metrics, logs]

sending_queue:
  support: has_overrides
  rationale: The queue would answer a request before the journal has it.
  overrides:
    enabled: false
    batch: {enabled: false}

tests:
  config:
    url: ./build/lifecycle-lake
    ack: commit
    commit: {interval: 10ms}

telemetry:
  metrics:
    lakehouse_admission_refused_requests:
      enabled: true
      stability: alpha
      description: Requests that the lakehouse_admission extension refused before they were decoded, by extension.
      unit: "{request}"
      sum: {value_type: int, monotonic: true}
    lakehouse_commit_conflicts:
      enabled: true
      stability: alpha
      description: Commits that lost a race to another writer and were tried again, by table.
      unit: "{conflict}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_commit_duration:
      enabled: true
      stability: alpha
      description: Time from the decision to commit until the rows can be read, by table.
      unit: "s"
      histogram: {value_type: double, bucket_boundaries: [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]}
    lakehouse_commit_errors:
      enabled: true
      stability: alpha
      description: Failed attempts to open, write or commit to a table, by table.
      unit: "{error}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_committed_bytes:
      enabled: true
      stability: alpha
      description: Bytes of Parquet committed, by table.
      unit: "By"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_committed_records:
      enabled: true
      stability: alpha
      description: Rows committed, by table.
      unit: "{record}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_conversion_problems:
      enabled: true
      stability: alpha
      description: Points that a schema has no columns for, values that do not convert, failed templates and conditions, and times that are wrong or past the retention, by table and problem.
      unit: "{problem}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_deduplication_window:
      enabled: true
      stability: alpha
      description: How far back a Delta table's last commit looked for other collectors' copies of its requests.
      unit: "s"
      gauge: {value_type: int, async: true}
    lakehouse_dropped_records:
      enabled: true
      stability: alpha
      description: Records that the lake could not take and that when_unavailable gave up, by the table that they were meant for.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}
    lakehouse_duplicate_records:
      enabled: true
      stability: alpha
      description: Records dropped because their request was a resend.
      unit: "{record}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_iceberg_lag:
      enabled: true
      stability: alpha
      description: Time since the Iceberg mirror, and its catalog if it has one, were last level with Delta, by table.
      unit: "s"
      gauge: {value_type: int, async: true}
    lakehouse_in_memory_limit:
      enabled: true
      stability: alpha
      description: The most bytes of requests that may wait in memory for a commit, if ack is commit.
      unit: "By"
      gauge: {value_type: int, async: true}
    lakehouse_in_memory_size:
      enabled: true
      stability: alpha
      description: Bytes of requests that wait in memory for a commit, if ack is commit.
      unit: "By"
      gauge: {value_type: int, async: true}
    lakehouse_job_failures:
      enabled: true
      stability: alpha
      description: Failed runs of upkeep, archival, replication, observe, the Iceberg mirror and its catalog, by task.
      unit: "{run}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_journal_damaged_segments:
      enabled: true
      stability: alpha
      description: Journal segments in which entries could not be read.
      unit: "{segment}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_journal_limit:
      enabled: true
      stability: alpha
      description: The size at which the journal refuses requests.
      unit: "By"
      gauge: {value_type: int, async: true}
    lakehouse_journal_size:
      enabled: true
      stability: alpha
      description: Bytes in the journal.
      unit: "By"
      gauge: {value_type: int, async: true}
    lakehouse_observed_commit_age:
      enabled: true
      stability: alpha
      description: Time since a watched table's last commit, by path.
      unit: "s"
      gauge: {value_type: int, async: true}
    lakehouse_observed_files:
      enabled: true
      stability: alpha
      description: A watched table's live files, by path.
      unit: "{file}"
      gauge: {value_type: int, async: true}
    lakehouse_observed_size:
      enabled: true
      stability: alpha
      description: The bytes of a watched table's live files, by path.
      unit: "By"
      gauge: {value_type: int, async: true}
    lakehouse_observed_small_file_share:
      enabled: true
      stability: alpha
      description: The share of a watched table's live files that are under 32 MiB, by path.
      unit: "1"
      gauge: {value_type: double, async: true}
    lakehouse_observed_version:
      enabled: true
      stability: alpha
      description: A watched table's version, by path.
      unit: "{version}"
      gauge: {value_type: int, async: true}
    lakehouse_oldest_waiting_age:
      enabled: true
      stability: alpha
      description: Age of the oldest record that is accepted but not committed, by table.
      unit: "s"
      gauge: {value_type: int, async: true}
    lakehouse_refused_records:
      enabled: true
      stability: alpha
      description: Records in requests that were refused, by the table that they were meant for.
      unit: "{record}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_set_aside_records:
      enabled: true
      stability: alpha
      description: Records in requests that a table could not take and that were kept in files, by table.
      unit: "{record}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_untaken_records:
      enabled: true
      stability: alpha
      description: Records that no table takes, by signal and by the setting that rules them out.
      unit: "{record}"
      sum: {value_type: int, monotonic: true, async: true}
    lakehouse_waiting_records:
      enabled: true
      stability: alpha
      description: Records that are accepted but not committed, by table.
      unit: "{record}"
      gauge: {value_type: int, async: true}
