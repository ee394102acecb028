# Grafana's data sources for `lakehouse serve`. Copy this file into Grafana's provisioning/datasources folder.
#
# If Grafana runs elsewhere, a container included, change the three URLs. Start the server with --listen,
# --token-file, and --allowed-host with the name in those URLs. Then give each data source the token:
# add `httpHeaderName1: Authorization` to its jsonData, and this beside that:
#
#   secureJsonData:
#     httpHeaderValue1: Bearer $LAKEHOUSE_TOKEN
#
# Grafana fills in $NAME from its environment, so a dollar sign that must stay is doubled.
apiVersion: 1

datasources:
  - name: Lakehouse traces
    uid: lakehouse-traces
    type: jaeger
    access: proxy
    url: http://127.0.0.1:8891/jaeger
    jsonData:
      nodeGraph: {enabled: true}
      tracesToLogsV2:
        datasourceUid: lakehouse-logs
        spanStartTimeShift: -5m
        spanEndTimeShift: 5m
        customQuery: true
        query: '{service_name=~".+"} | trace_id="$${__trace.traceId}"'

  - name: Lakehouse logs
    uid: lakehouse-logs
    type: loki
    access: proxy
    url: http://127.0.0.1:8891
    jsonData:
      derivedFields:
        - name: Trace
          matcherType: label
          matcherRegex: ^trace_id$$
          url: $${__value.raw}
          datasourceUid: lakehouse-traces

  - name: Lakehouse metrics
    uid: lakehouse-metrics
    type: prometheus
    access: proxy
    url: http://127.0.0.1:8891/prometheus
    jsonData:
      prometheusType: Prometheus
      prometheusVersion: 3.0.0
      # It should be the interval at which your senders export. An SDK's default is a minute.
      timeInterval: 60s
      manageAlerts: false
      exemplarTraceIdDestinations:
        - name: trace_id
          datasourceUid: lakehouse-traces
