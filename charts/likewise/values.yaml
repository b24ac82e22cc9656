# Replaces the release's name at the start of every object's name.
fullnameOverride: ""
clusterDomain: cluster.local

image:
  # Required: where `make images REGISTRY=...` pushed, such as registry.example.com/team.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Injected pods use them too, so each app's namespace needs a copy.
  pullSecrets: []

crds:
  # The CRDs are upgraded with the release and kept at uninstall. Turn this off if you apply them yourself.
  install: true

certManager:
  # Have cert-manager issue the three serving certificates in place of the operator.
  enabled: false
  # An issuer that fills in ca.crt, such as {kind: ClusterIssuer, name: internal}. Empty makes a private CA.
  issuerRef: {}

webhook:
  # False stops injection. Pods that have a sidecar keep it.
  enabled: true
  timeoutSeconds: 3
  # Never injected, besides kube-system.
  excludeNamespaces: []
  # Inject only in namespaces with these labels.
  namespaceLabels: {}

networkPolicy:
  enabled: true
  # Who may reach the policy stream, the embedder and Qdrant. Each caller still has to authenticate.
  clients:
    - namespaceSelector: {}
  # Who may reach the operator's and the embedder's metrics.
  scrapers:
    - namespaceSelector: {}

telemetry:
  # OTEL_* variables for the operator, the embedder and every injected sidecar, such as
  # [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.monitoring:4318"}].
  # Sidecars look for a Secret or ConfigMap in their own namespace, and start without it if it is missing.
  env: []

# The PodMonitors and the alerts need the Prometheus Operator's CRDs. `labels` are what your set-up selects by.
monitoring:
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# For the chart's own pods. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532

sidecar:
  # The most that it gets. It keeps the pod's QoS class, and takes less under a ResourceQuota.
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {cpu: "2", memory: 512Mi}

operator:
  replicas: 2
  # One collection for each tenant of each policy. Qdrant suffers at several hundred.
  maxCollections: 200
  # How often expired entries, and those over a quota, are deleted.
  sweepEvery: 1m
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

embedder:
  # Use the GPU image, and ask for one nvidia.com/gpu a pod.
  gpu: false
  runtimeClassName: ""
  # Empty means the default. Otherwise a name that the image was built with, or a model on modelVolume.
  model: ""
  verifier: ""
  # More entailment models, which policies can name in `verifiers`. They must be on modelVolume.
  extraVerifiers: []
  # A volume source that replaces the image's /models, such as {persistentVolumeClaim: {claimName: models}}.
  modelVolume: {}
  # With autoscaling, the fewest.
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 8
    # Percent of the CPU request.
    targetCPUUtilization: 70
  resources:
    requests: {cpu: "1", memory: 3Gi}
    # The embedder starts a worker for each core of its limit. Building graphs on a modelVolume takes the memory.
    limits: {cpu: "2", memory: 8Gi}
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

qdrant:
  # Use this server and install none, such as https://xyz.cloud.qdrant.io:6334.
  url: ""
  # With url: a Secret whose `api-key` is the server's key. The server must have jwt_rbac on.
  apiKeySecret: ""
  # With url: a Secret whose `ca.crt` signed the server's certificate, if no public CA did.
  caSecret: ""
  # Run the embedded index in place of Qdrant: one pod, for trials.
  embedded: false
  image: docker.io/qdrant/qdrant:v1.20.2-unprivileged
  # Pods. Raft needs three to outlive the loss of one.
  replicas: 1
  # Copies and shards of each new collection. No more copies are made than there are pods.
  replicationFactor: 2
  shards: 1
  persistence:
    # False keeps entries only as long as the pod.
    enabled: true
    size: 20Gi
    # Empty means the cluster's default.
    storageClass: ""
    # Delete or Retain. The entries are useless without the hash key, which goes at uninstall.
    whenUninstalled: Delete
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 4Gi}
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
