image: {repository: mockyard, tag: "1.2", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
secrets:
  databaseUrl: {name: stores}
  redisUrl: {name: stores}
  redisCa: {name: redis-ca}
  redisCert: {name: redis-client}
  redisKey: {name: redis-client}
  signingKey: {name: service}
  bootstrapToken: {name: service, key: first.token}
  oidcClientSecret: {name: service}
  otlpHeaders: {name: service}
oidc: {issuer: "https://id.example.com", clientId: "12345"}
otlp: {endpoint: "http://collector.example.com:4318"}
autoscaling: {enabled: true}
podDisruptionBudget: {maxUnavailable: 25%}
resources:
  limits: {cpu: 2, memory: 3000Mi}
cachePercent: 40
shutdown: {delaySeconds: 2, timeoutSeconds: 20}
service:
  type: LoadBalancer
  port: 8080
  annotations: {example.com/internal: "true"}
ingress:
  enabled: true
  className: public
  host: mockyard.example.com
  tlsSecretName: mockyard-tls
  annotations: {example.com/body-size: 512m}
metrics:
  enabled: true
  serviceMonitor:
    enabled: true
    labels: {release: prometheus}
networkPolicy:
  httpFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  egress:
    - to: [{namespaceSelector: {}}]
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
podAnnotations: {example.com/owner: agents}
podLabels: {team: agents}
extraEnv: [{name: MOCKYARD_KEEP_RUNS, value: 90d}]
extraVolumes: [{name: postgres-ca, secret: {secretName: postgres-ca}}]
extraVolumeMounts: [{name: postgres-ca, mountPath: /etc/mockyard/postgres, readOnly: true}]
