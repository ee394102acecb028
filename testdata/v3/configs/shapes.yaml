# Tables in shapes of your own. Try it with:
#   lakehouse test --config examples/shapes.yaml testdata/shop.jsonl
receivers:
  otlp:
    protocols:
      http: {endpoint: localhost:4318}

exporters:
  lakehouse:
    url: ./lake
    tables:
      - name: logs
      - name: metrics
      - name: traces
        promote:
          - {attribute: http.response.status_code, type: long, column: http_status}

      - {name: pinot_logs, signals: [logs], schema: pinot}
      - {name: pinot_metrics, signals: [metrics], schema: pinot}
      - {name: pinot_traces, signals: [traces], schema: pinot}
      - {name: events, schema: keboola}

      - name: llm_calls
        signals: [traces]
        where: span.attributes["gen_ai.request.model"] != nil
        columns:
          - {type: path, name: started, path: timestamp, data_type: timestamp}
          - {type: path, name: ended, path: end_timestamp, data_type: timestamp}
          - {type: template, name: service, template: {content: "Body('resource')['service.name']"}}
          - {type: template, name: model, template: {content: "Body('attributes')['gen_ai.request.model']"}}
          - {type: template, name: tokens, data_type: long, template: {content: "Body('attributes')['gen_ai.usage.total_tokens']"}}

service:
  pipelines:
    logs: {receivers: [otlp], exporters: [lakehouse]}
    metrics: {receivers: [otlp], exporters: [lakehouse]}
    traces: {receivers: [otlp], exporters: [lakehouse]}
