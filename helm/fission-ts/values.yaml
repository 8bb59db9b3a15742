# The image built from the Dockerfile. It runs every role, the fetcher, and Node and shell functions.
image:
  repository: fission-ts
  # Default: the chart's appVersion.
  tag: ''
  # Also for function and build pods.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Whole references to the Dockerfile's runtime targets. Only Python functions need one.
runtimeImages:
  node: ''
  shell: ''
  python: ''

# Credentials that are not named here are made once, in the cluster, and outlive the release.
auth:
  # A Secret with the API token under `token`.
  existingSecret: ''
secretKey:
  # A Secret with the key that encrypts functions' secrets under `key`: 32 bytes in base64.
  existingSecret: ''

# Flags of fission-bundle for every role, such as `log-level: debug`. Each role has `flags` and `env` of its own too.
flags: {}
# Variables for every role, as in a container.
env: []
# Seconds that a stopping role keeps serving, while Services and load balancers forget it.
shutdownDelay: 5

# For the roles, etcd and the chart's hooks. Set the ids to null where the cluster assigns them.
podSecurityContext:
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch

controller:
  # More than one needs `s3`, or a ReadWriteMany volume.
  replicas: 1
  # The volume for code files, unused with `s3`. It is kept when the release is uninstalled.
  persistence:
    existingClaim: ''
    storageClass: ''
    accessMode: ReadWriteOnce
    size: 10Gi
  service: { type: ClusterIP, annotations: {} }
  ingress: { enabled: false, className: '', annotations: {}, hosts: [], tls: [] }
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 1Gi }
  flags: {}
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
  # For a cloud identity that opens the S3 bucket.
  serviceAccountAnnotations: {}

router:
  replicas: 2
  autoscaling: { enabled: false, minReplicas: 2, maxReplicas: 10, targetCpuPercent: 70 }
  # The address shown to users. Default: the Ingress's first host, or else that of the port-forward in the notes.
  publicUrl: ''
  service: { type: ClusterIP, port: 80, annotations: {} }
  ingress: { enabled: false, className: '', annotations: {}, hosts: [], tls: [] }
  resources:
    requests: { cpu: 250m, memory: 128Mi }
    limits: { memory: 1Gi }
  flags: {}
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

poolmgr:
  # One acts, and the others stand by.
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 1Gi }
  flags: {}
  env: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

functions:
  # At this many function pods, the longest-idle one makes room for a new one.
  maxPods: 500
  # The service accounts that an environment may name.
  allowedServiceAccounts: []
  # For every function and build pod. An environment's `resources` replace these, and its other settings add to them.
  pod:
    resources:
      requests: { cpu: 10m, memory: 64Mi }
      limits: { memory: 512Mi }
    fetcherResources:
      requests: { cpu: 5m, memory: 32Mi }
      limits: { memory: 256Mi }
    builderResources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 2Gi }
    securityContext: { runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 }
    # Names and values, for the runtime and the builder.
    env: {}
    labels: {}
    annotations: {}
    nodeSelector: {}
    tolerations: []
    # Also: affinity, priorityClassName, runtimeClassName.

etcd:
  # 1 or 3. It cannot be changed in place: back up, install anew and restore.
  replicas: 1
  image: registry.k8s.io/etcd:3.5.21-0
  # How much history etcd keeps before it compacts.
  compactionRetention: 1h
  persistence:
    storageClass: ''
    size: 4Gi
  # Secrets with `tls.crt`, `tls.key` and `ca.crt`, in place of the ones that are made. Name both or neither.
  serverSecret: ''
  clientSecret: ''
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 1Gi }
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

# With `urls`, the chart runs no etcd.
externalEtcd:
  urls: []
  # Default: /NAMESPACE/RELEASE/.
  prefix: ''
  # A Secret with `ca.crt`, and with `tls.crt` and `tls.key` unless clientCertificate is false.
  tlsSecret: ''
  clientCertificate: true
  # A Secret with `username` and `password`.
  userSecret: ''

# With `url`, code files go to this bucket and the controller needs no volume.
s3:
  url: ''
  region: ''
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  existingSecret: ''

# Certificates that the roles, functions and builds trust: PEM text, or a ConfigMap that holds it under `key`.
caBundle:
  pem: ''
  existingConfigMap: ''
  key: ca.crt

networkPolicy:
  enabled: false
  # Who else may reach the internal ports, such as Prometheus: the `from` of an ingress rule.
  monitoring: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

otlp:
  # Where the roles send traces, such as http://collector:4318.
  endpoint: ''
  # More OTEL_* variables, as names and values, and a Secret with those that are confidential.
  env: {}
  existingSecret: ''
