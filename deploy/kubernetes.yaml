# Collectors that share one lake, each with a volume for its journal. Set the image and
# LAKE_URL, and give the service account access to the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lakehouse
---
apiVersion: v1
kind: Service
metadata:
  name: lakehouse
spec:
  selector: {app: lakehouse}
  ports:
    - {name: otlp-grpc, port: 4317, appProtocol: grpc}
    - {name: otlp-http, port: 4318}
---
apiVersion: v1
kind: Service
metadata:
  name: lakehouse-pods
spec:
  clusterIP: None
  selector: {app: lakehouse}
  ports:
    - {name: metrics, port: 8888}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lakehouse
spec:
  serviceName: lakehouse-pods
  replicas: 2
  podManagementPolicy: Parallel
  # A volume outlives its pod, so that a journal can still be drained after a scale-down.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {app: lakehouse}
  template:
    metadata:
      labels: {app: lakehouse}
    spec:
      serviceAccountName: lakehouse
      terminationGracePeriodSeconds: 90
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: collector
          image: otelcol-lakehouse:latest
          env:
            - {name: LAKE_URL, value: "s3://my-bucket/otel?region=us-east-1"}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
          # A start reads the whole journal. This allows 30 minutes, which is 10 GiB at 6 MiB a second.
          startupProbe:
            httpGet: {path: /, port: 13133}
            periodSeconds: 5
            failureThreshold: 360
          # There is no liveness probe on purpose: a restart does not end a store's outage.
          readinessProbe:
            httpGet: {path: /, port: 13133}
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: journal, mountPath: /var/lib/lakehouse}
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Sorts spill here, so it must be on a disk: do not give it medium: Memory.
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: journal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 12Gi}
