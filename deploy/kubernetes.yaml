# Three processes of one application. The bundled page-stats stands for yours: change the name, the
# image, the command and the brokers. The program must pass `weir::serve_http` to `run_main`.
# First make the token that queries must bear:
#   kubectl create secret generic page-stats --from-literal=token="$(openssl rand -hex 32)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-stats
data:
  weir.properties: |
    application.id=page-stats
    bootstrap.servers=kafka:9092
    num.standby.replicas=1
    replication.factor=3
    topic.min.insync.replicas=2
    config.providers=env
    config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
    application.server.token=${env:SERVER_TOKEN}
    # The default is the machine's number of cores, which may be far more than the pod may use.
    num.stream.threads=2
    handover.timeout.ms=30000
    startup.timeout.ms=60000
---
apiVersion: v1
kind: Service
metadata:
  name: page-stats
spec:
  # The endpoint has no TLS: keep it inside the cluster.
  clusterIP: None
  selector: {app: page-stats}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: page-stats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: page-stats}
---
# A StatefulSet gives each process the same disk after a restart, so that it restores little.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: page-stats
spec:
  serviceName: page-stats
  replicas: 3
  # They start together. A rollout still replaces one at a time, and waits for /readyz.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: page-stats}
  template:
    metadata:
      labels: {app: page-stats}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/path: /metrics
    spec:
      # Well above handover.timeout.ms, since a last commit follows the hand-over.
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: page-stats
          image: example.invalid/page-stats:2.0.0
          command: [page-stats]
          args:
            - --config=/etc/weir/weir.properties
            - --state-dir=/var/lib/weir
            - -X
            - client.id=$(POD_NAME)
            - -X
            - application.server=$(POD_IP):8080
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: SERVER_TOKEN
              valueFrom: {secretKeyRef: {name: page-stats, key: token}}
          ports:
            - {name: http, containerPort: 8080}
          # A process that restores is alive but not ready, so no restore is cut short.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: "2", memory: 1Gi}
            # Weir gives half of this to its caches and buffers.
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: settings, mountPath: /etc/weir, readOnly: true}
            - {name: state, mountPath: /var/lib/weir}
      volumes:
        - name: settings
          configMap: {name: page-stats}
      # A standby on the same machine would fail with the task that it stands by for.
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: page-stats}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
