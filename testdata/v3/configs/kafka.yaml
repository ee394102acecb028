# OTLP from Kafka. Collectors with this config share the partitions through their consumer groups.
# They need no disk. On several machines they need a bucket: see docs/guides/kafka.md.
receivers:
  kafka: &kafka
    brokers: [localhost:9092]
    group_id: lakehouse
    initial_offset: earliest
    logs: {topics: [otlp_logs], encoding: otlp_proto}
    metrics: {topics: [otlp_metrics], encoding: otlp_proto}
    traces: {topics: [otlp_spans], encoding: otlp_proto}
    # An offset is marked only once the exporter has answered. A message that can
    # never be stored is logged and passed over, or it would block its partition.
    message_marking: {after: true, on_error: false, on_permanent_error: true}
    # An outage of the lake holds the partition back for as long as it takes.
    error_backoff: {enabled: true, initial_interval: 1s, max_interval: 30s, multiplier: 2, max_elapsed_time: 0s}
    # Many messages share each commit, where by default a partition hands over one at a time.
    # The limits are for each partition, and bound the memory.
    partition_processing:
      independent: true
      max_in_flight: {records: 1000, bytes: 2097152, window: cross_fetch}
  kafka/json:
    <<: *kafka
    group_id: lakehouse-json
    logs: {topics: [otlp_logs_json], encoding: otlp_json}

exporters:
  lakehouse:
    url: ./lake
    # Kafka keeps each message until the lake has it, so there is no journal to look after.
    ack: commit
    # A backlog is committed as it comes, and not once a second. Remove this if you change to `ack: journal`.
    commit: {size: 4MiB}

service:
  pipelines:
    logs: {receivers: [kafka, kafka/json], exporters: [lakehouse]}
    metrics: {receivers: [kafka], exporters: [lakehouse]}
    traces: {receivers: [kafka], exporters: [lakehouse]}
