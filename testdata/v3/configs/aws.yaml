# Delta tables in S3 that are Iceberg tables too, registered in AWS Glue. docs/guides/first-lake.md goes through it.
#   export AWS_REGION=eu-west-1 LAKE_URL=s3://my-bucket/otel
receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317}
      http: {endpoint: localhost:4318}

exporters:
  lakehouse:
    url: ${env:LAKE_URL}
    # It holds the only copy of records that are not committed yet, so keep it on a persistent disk.
    journal: {directory: ./journal}
    retention: 30d
    iceberg:
      # The namespace is the Glue database, which the collector creates.
      catalog: {type: glue, namespace: otel}
    # The status page is at http://localhost:8890.
    status: {}

service:
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
