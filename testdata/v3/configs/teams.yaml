# Three teams, each with its own stream, tables and retention. See docs/guides/streams.md.
#   for team in CHECKOUT SEARCH PAYMENTS; do export ${team}_SECRET=$(lakehouse secret); done
extensions:
  lakehouse_streams:
    streams:
      - {project: shop, source: checkout, secret: "${env:CHECKOUT_SECRET}"}
      - {project: shop, source: search, secret: "${env:SEARCH_SECRET}"}
      - {project: shop, source: payments, secret: "${env:PAYMENTS_SECRET}"}

receivers:
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317, auth: {authenticator: lakehouse_streams}}
      http: {endpoint: localhost:4318, middlewares: [{id: lakehouse_streams}]}

exporters:
  lakehouse:
    url: ./lake
    tables:
      - {name: checkout, signals: [logs, traces], streams: [shop/checkout], retention: 30d}
      - {name: search, signals: [logs, traces], streams: [shop/search], retention: 7d}
      - {name: payments, signals: [logs, traces], streams: [shop/payments], retention: 400d}
      - {name: metrics, retention: 400d}

service:
  extensions: [lakehouse_streams]
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
