# OTLP from Kafka. Collectors with this config share the partitions through their consumer groups.
# On several machines they need a bucket, and a journal each: see docs/kafka.md.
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
    # A full journal holds the partition back for as long as it takes.
    error_backoff: {enabled: true, initial_interval: 1s, max_interval: 30s, multiplier: 2, max_elapsed_time: 0s}
  kafka/json:
    <<: *kafka
    group_id: lakehouse-json
    logs: {topics: [otlp_logs_json], encoding: otlp_json}

exporters:
  lakehouse:
    url: ./lake

service:
  pipelines:
    logs: {receivers: [kafka, kafka/json], exporters: [lakehouse]}
    metrics: {receivers: [kafka], exporters: [lakehouse]}
    traces: {receivers: [kafka], exporters: [lakehouse]}
