# A URL and a secret for each application, and the status page on http://localhost:8890.
#   export WEB_SECRET=$(lakehouse secret)
extensions:
  lakehouse_streams:
    streams:
      - {project: shop, source: web, secret: "${env:WEB_SECRET}"}

receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317, auth: {authenticator: lakehouse_streams}}
      http: {endpoint: localhost:4318, middlewares: [{id: lakehouse_streams}]}

exporters:
  lakehouse:
    url: ./lake
    status:
      endpoint: localhost:8890
      public_url: http://localhost:4318

service:
  extensions: [lakehouse_streams]
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
