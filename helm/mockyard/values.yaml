image:
  # Required. No image is published: build docker/Dockerfile and push it to your registry.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each names an existing Secret, and a key in it. One Secret may hold them all. Without a name, it is not used.
secrets:
  # Required: postgres://…
  databaseUrl: {name: "", key: database-url}
  # Keeps sessions in Redis, and not in PostgreSQL.
  redisUrl: {name: "", key: redis-url}
  # PEM files for rediss://. The certificate and the key go together.
  redisCa: {name: "", key: ca.crt}
  redisCert: {name: "", key: tls.crt}
  redisKey: {name: "", key: tls.key}
  # Without it, one is generated and kept in the database.
  signingKey: {name: "", key: signing-key}
  # The first workspace's token. Without it, one is generated and shown in the first pod's log.
  bootstrapToken: {name: "", key: bootstrap-token}
  oidcClientSecret: {name: "", key: oidc-client-secret}
  # The value of OTEL_EXPORTER_OTLP_HEADERS.
  otlpHeaders: {name: "", key: otlp-headers}

# What URLs in replies and links start with. By default the ingress's, or else the request's own host.
publicUrl: ""
oidc:
  issuer: ""
  clientId: ""
otlp:
  # OTLP/HTTP, such as http://collector:4318.
  endpoint: ""

# Unused with autoscaling.
replicaCount: 2
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  targetCPUUtilizationPercentage: 70
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

resources:
  requests:
    cpu: "1"
    memory: 2Gi
  limits:
    # Required, in Mi or Gi.
    memory: 4Gi
# The share of the memory limit that caches sessions. Handlers' workers and requests need the rest.
cachePercent: 25
# The emptyDir for the data folder, which holds only caches and scratch files.
dataSizeLimit: 10Gi

# The pod's grace period is these two and 10 s more.
shutdown:
  # How long a stopping pod goes on serving, while load balancers drop it.
  delaySeconds: 5
  # How long it then waits for requests under way.
  timeoutSeconds: 30

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # An existing TLS Secret.
  tlsSecretName: ""
  annotations: {}

# Prometheus metrics, on port 9464 of a Service of their own. The port takes no token.
metrics:
  enabled: false
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the service. Empty means everyone.
  httpFrom: []
  # Peers that may reach the metrics. Empty means no one.
  metricsFrom: []
  # Egress rules, which must cover DNS and the stores. Empty means no restriction.
  egress: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Pods are spread over each of these node labels, where they can be.
topologySpreadKeys:
  - kubernetes.io/hostname
  - topology.kubernetes.io/zone
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

# Any other option, such as {name: MOCKYARD_KEEP_RUNS, value: 90d}.
extraEnv: []
# For other files, such as PostgreSQL's root certificate.
extraVolumes: []
extraVolumeMounts: []
