# OTLP in, Delta tables in ./lake out.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317}
      http: {endpoint: localhost:4318}

exporters:
  lakehouse:
    url: ./lake

service:
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
