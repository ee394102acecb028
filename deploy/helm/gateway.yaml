# Values for the chart open-telemetry/opentelemetry-collector: gateways that share one lake, each with a volume for
# its journal. Set the image and LAKE_URL, and give the service account access to the bucket.
mode: statefulset
fullnameOverride: lakehouse-gateway
replicaCount: 2
image: {repository: otelcol-lakehouse-k8s, tag: latest}
resources:
  requests: {cpu: "1", memory: 1536Mi}
  limits: {memory: 2Gi}
extraEnvs:
  - {name: LAKE_URL, value: "s3://my-bucket/otel?region=us-east-1"}

# A start reads the whole journal, which is full after a long outage. Without this, the chart's liveness probe would
# end each such start after 30 seconds. It allows 30 minutes, which is 10 GiB at 6 MiB a second.
startupProbe:
  httpGet: {path: /, port: 13133}
  periodSeconds: 5
  failureThreshold: 360
# A stop commits what waits, for up to a minute.
terminationGracePeriodSeconds: 90
podSecurityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

statefulset:
  # A volume outlives its pod, so that a journal can still be drained after a scale-down.
  volumeClaimTemplates:
    - metadata: {name: journal}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 12Gi}}
extraVolumes:
  # Sorts spill here, so it must be on a disk: do not give it medium: Memory.
  - {name: scratch, emptyDir: {}}
extraVolumeMounts:
  - {name: journal, mountPath: /var/lib/lakehouse}
  - {name: scratch, mountPath: /tmp}

# The service's name gives each gateway's own address, and the agents spread their load over them.
service: {clusterIP: None}
ports:
  # The agents have these ports on each node.
  otlp: {hostPort: 0}
  otlp-http: {hostPort: 0}
  metrics: {enabled: true}
  jaeger-compact: {enabled: false}
  jaeger-thrift: {enabled: false}
  jaeger-grpc: {enabled: false}
  zipkin: {enabled: false}

# Unlike config, this is not merged with the chart's own, whose batch processor would answer before the journal does.
alternateConfig:
  extensions:
    health_check: {endpoint: "${env:MY_POD_IP}:13133"}
    # It bounds the requests that the receiver decodes at once, and with them the memory under overload.
    lakehouse_admission: {}

  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: "${env:MY_POD_IP}:4317"
          middlewares: [{id: lakehouse_admission}]
          # An agent looks the gateways up again when a connection ends, and so finds new ones.
          keepalive: {server_parameters: {max_connection_age: 5m, max_connection_age_grace: 1m}}
        http: {endpoint: "${env:MY_POD_IP}:4318", middlewares: [{id: lakehouse_admission}]}

  processors:
    memory_limiter: {check_interval: 1s, limit_percentage: 75, spike_limit_percentage: 15}

  exporters:
    lakehouse:
      url: ${env:LAKE_URL}
      journal: {directory: /var/lib/lakehouse/journal, max_size: 10GiB}
      retention: 30d

  service:
    extensions: [health_check, lakehouse_admission]
    telemetry:
      metrics:
        readers:
          - pull:
              exporter:
                prometheus:
                  host: ${env:MY_POD_IP}
                  port: 8888
                  without_units: true
                  without_type_suffix: true
                  without_scope_info: true
    pipelines:
      logs: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
      metrics: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
      traces: {receivers: [otlp], processors: [memory_limiter], exporters: [lakehouse]}
