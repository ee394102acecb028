# A collector on a bucket, as the files in deploy/ run it. LAKE_URL is s3://, gs:// or azblob://.
extensions:
  health_check:
    endpoint: ${env:BIND:-localhost}:13133
  # It bounds the requests that the receiver decodes at once, and with them the memory under overload.
  lakehouse_admission: {}

receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:BIND:-localhost}:4317", middlewares: [{id: lakehouse_admission}]}
      http: {endpoint: "${env:BIND:-localhost}:4318", middlewares: [{id: lakehouse_admission}]}

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 1536}

exporters:
  lakehouse:
    url: ${env:LAKE_URL}
    journal: {directory: /var/lib/lakehouse/journal, max_size: 10GiB}
    # Delta tables keep 30 days; the archive beside them keeps everything.
    retention: 30d
    archive: {workspace_id: default}

service:
  extensions: [health_check, lakehouse_admission]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:BIND:-localhost}", port: 8888, without_units: true, without_type_suffix: true, without_scope_info: true}
  pipelines:
    logs: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
    metrics: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
