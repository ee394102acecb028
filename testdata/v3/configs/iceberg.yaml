# Delta tables that are Iceberg tables too, registered in a REST catalog.
# Leave catalog out, as in `iceberg: {}`, to have only the metadata beside the files.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317}
      http: {endpoint: localhost:4318}

exporters:
  lakehouse:
    url: ./lake
    iceberg:
      interval: 1m
      catalog:
        type: rest
        uri: ${env:CATALOG_URI:-http://localhost:8181}
        namespace: otel
        properties:
          # For OAuth2, this is CLIENT_ID:CLIENT_SECRET.
          credential: ${env:CATALOG_CREDENTIAL:-}

service:
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
