# Values for the chart open-telemetry/opentelemetry-collector: an agent on each node, which sends to gateway.yaml.
# Set the image, which needs the Kubernetes distro. docs/guides/agent.md has the commands.
mode: daemonset
fullnameOverride: lakehouse-agent
image: {repository: otelcol-lakehouse-k8s, tag: latest}
command:
  extraArgs: [--feature-gates=stanza.synchronousLogEmitter]
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 512Mi}
# A start opens the queues on the node's disk, which are full after a long outage of the gateways.
startupProbe:
  httpGet: {path: /, port: 13133}
  periodSeconds: 5
  failureThreshold: 360

# Only root can read the pods' log files.
securityContext:
  runAsUser: 0
  runAsGroup: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
extraVolumes:
  - {name: pod-logs, hostPath: {path: /var/log/pods}}
  - {name: state, hostPath: {path: /var/lib/lakehouse-agent, type: DirectoryOrCreate}}
extraVolumeMounts:
  - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
  - {name: state, mountPath: /var/lib/lakehouse-agent}
extraEnvs:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
  - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
  - {name: OTEL_RESOURCE_ATTRIBUTES, value: "k8s.node.name=$(NODE_NAME)"}

clusterRole:
  create: true
  rules:
    - {apiGroups: [""], resources: [pods, namespaces], verbs: [get, list, watch]}
    - {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [nodes/stats], verbs: [get]}

ports:
  jaeger-compact: {enabled: false}
  jaeger-thrift: {enabled: false}
  jaeger-grpc: {enabled: false}
  zipkin: {enabled: false}

# Unlike config, this is not merged with the chart's own, which names receivers that the distro lacks.
alternateConfig:
  extensions:
    health_check: {endpoint: "${env:MY_POD_IP}:13133"}
    file_storage: {directory: /var/lib/lakehouse-agent, create_directory: true}

  receivers:
    otlp:
      protocols:
        grpc: {endpoint: "${env:MY_POD_IP}:4317"}
        http: {endpoint: "${env:MY_POD_IP}:4318"}
    file_log:
      include: [/var/log/pods/*/*/*.log]
      exclude: [/var/log/pods/*_lakehouse-agent-*/*/*.log]
      include_file_path: true
      start_at: beginning
      storage: file_storage
      retry_on_failure: {enabled: true, max_elapsed_time: 0}
      operators: [{type: container}]
    kubelet_stats:
      auth_type: serviceAccount
      endpoint: "${env:NODE_IP}:10250"
      # If the cluster's authority does not sign the kubelets' certificates, add insecure_skip_verify: true.
    prometheus:
      config:
        scrape_configs:
          # This node's pods that have the annotation prometheus.io/scrape: "true".
          - job_name: pods
            scrape_interval: 30s
            kubernetes_sd_configs:
              - role: pod
                selectors: [{role: pod, field: "spec.nodeName=${env:NODE_NAME}"}]
            relabel_configs:
              - {source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape], regex: "true", action: keep}
              - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_path]
                regex: (.+)
                target_label: __metrics_path__
              - source_labels: [__address__, __meta_kubernetes_pod_annotation_prometheus_io_port]
                regex: '(.+?)(?::\d+)?;(\d+)'
                replacement: $$1:$$2
                target_label: __address__

  processors:
    memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}
    k8s_attributes:
      filter: {node_from_env_var: NODE_NAME}
      pod_association:
        - sources: [{from: resource_attribute, name: k8s.pod.uid}]
        - sources: [{from: resource_attribute, name: k8s.pod.ip}]
        - sources: [{from: connection}]
    resource_detection: {detectors: [env], override: false}

  exporters:
    # What the gateways have not yet accepted waits on the node's disk.
    otlp_grpc:
      endpoint: "dns:///lakehouse-gateway.${env:NAMESPACE}.svc:4317"
      balancer_name: round_robin
      tls: {insecure: true}
      sending_queue: {storage: file_storage}
      retry_on_failure: {max_elapsed_time: 0}
    # All spans of a trace go to one gateway, so that it can sample whole traces.
    load_balancing:
      routing_key: traceID
      resolver:
        dns: {hostname: "lakehouse-gateway.${env:NAMESPACE}.svc", port: "4317"}
      protocol:
        otlp:
          tls: {insecure: true}
          # The queue below retries, and can then choose another gateway.
          sending_queue: {enabled: false}
          retry_on_failure: {enabled: false}
      sending_queue: {enabled: true, storage: file_storage, queue_size: 1000, num_consumers: 10}
      retry_on_failure: {enabled: true, initial_interval: 5s, max_interval: 30s, max_elapsed_time: 0}

  service:
    extensions: [health_check, file_storage]
    pipelines:
      logs:
        receivers: [otlp, file_log]
        processors: [memory_limiter, k8s_attributes, resource_detection]
        exporters: [otlp_grpc]
      metrics:
        receivers: [otlp, kubelet_stats, prometheus]
        processors: [memory_limiter, k8s_attributes, resource_detection]
        exporters: [otlp_grpc]
      traces:
        receivers: [otlp]
        processors: [memory_limiter, k8s_attributes, resource_detection]
        exporters: [load_balancing]
