# Everything goes to the backend that you have, and to the lake beside it. See docs/guides/beside.md.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317}
      http: {endpoint: localhost:4318}

exporters:
  otlp_grpc/backend:
    endpoint: ${env:BACKEND_ENDPOINT}
  lakehouse:
    url: ./lake
    # The lake never fails or stalls the backend. If the lake must have every record instead, remove this.
    when_unavailable: drop

service:
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_grpc/backend, lakehouse]}
    metrics: {receivers: [otlp], exporters: [otlp_grpc/backend, lakehouse]}
    traces: {receivers: [otlp], exporters: [otlp_grpc/backend, lakehouse]}
