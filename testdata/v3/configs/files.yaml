# Follows log files into a lake. docs/guides/agent.md says what is promised for them. Run it with:
#   otelcol-lakehouse --config examples/files.yaml --feature-gates stanza.synchronousLogEmitter
extensions:
  # It remembers how far each file has been read.
  file_storage: {directory: ./offsets, create_directory: true, fsync: true}

receivers:
  file_log:
    include: [./logs/*.log]
    include_file_path: true
    start_at: beginning
    # Files that begin alike for this long count as one. The usual 1,000 bytes are less than some banners have.
    fingerprint_size: 8KiB
    storage: file_storage
    # While the journal is full, lines wait in their file. Without this they would be dropped.
    retry_on_failure: {enabled: true, max_elapsed_time: 0}

exporters:
  lakehouse:
    url: ./lake

service:
  extensions: [file_storage]
  pipelines:
    logs: {receivers: [file_log], exporters: [lakehouse]}
