{{- include "mockyard.validate" . }}
{{- $secrets := .Values.secrets }}
{{- $plain := dict
  "MOCKYARD_LISTEN" "0.0.0.0:7700"
  "MOCKYARD_DATA_DIR" "/data"
  "MOCKYARD_CACHE_SIZE" (include "mockyard.cacheSize" .)
  "MOCKYARD_SHUTDOWN_DELAY" (printf "%ds" (int .Values.shutdown.delaySeconds))
  "MOCKYARD_SHUTDOWN_TIMEOUT" (printf "%ds" (int .Values.shutdown.timeoutSeconds))
  "MOCKYARD_PUBLIC_URL" (include "mockyard.publicUrl" .)
  "MOCKYARD_METRICS_LISTEN" (.Values.metrics.enabled | ternary "0.0.0.0:9464" "")
  "MOCKYARD_OIDC_ISSUER" .Values.oidc.issuer
  "MOCKYARD_OIDC_CLIENT_ID" .Values.oidc.clientId
  "OTEL_EXPORTER_OTLP_ENDPOINT" .Values.otlp.endpoint
}}
{{- $fromSecrets := dict
  "MOCKYARD_DATABASE_URL" $secrets.databaseUrl
  "MOCKYARD_REDIS_URL" $secrets.redisUrl
  "MOCKYARD_SIGNING_KEY" $secrets.signingKey
  "MOCKYARD_BOOTSTRAP_TOKEN" $secrets.bootstrapToken
  "MOCKYARD_OIDC_CLIENT_SECRET" $secrets.oidcClientSecret
  "OTEL_EXPORTER_OTLP_HEADERS" $secrets.otlpHeaders
}}
{{- $redisFiles := dict }}
{{- range $file, $secret := dict "ca" $secrets.redisCa "cert" $secrets.redisCert "key" $secrets.redisKey }}
{{- if $secret.name }}
{{- $_ := set $redisFiles $file $secret }}
{{- $_ := set $plain (printf "MOCKYARD_REDIS_%s_FILE" (upper $file)) (printf "/etc/mockyard/redis/%s.pem" $file) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "mockyard.fullname" . }}
  labels:
    {{- include "mockyard.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "mockyard.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "mockyard.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named mockyard would otherwise put MOCKYARD_* variables in the pod.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.timeoutSeconds 10 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: mockyard
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            {{- range $name, $value := $plain }}
            {{- if $value }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- end }}
            {{- range $name, $secret := $fromSecrets }}
            {{- if $secret.name }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote $secret.name }}
                  key: {{ quote $secret.key }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            {{- if or (get $plain .name) (dig .name "name" "" $fromSecrets) }}
            {{- fail (printf "extraEnv has %s, which the chart sets from its own values" .name) }}
            {{- end }}
            {{- list . | toYaml | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 7700
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: 9464
            {{- end }}
          # Five minutes, for migrations.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart would not mend the database.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # /readyz gives the stores 2 s.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
            {{- if $redisFiles }}
            - name: redis-tls
              mountPath: /etc/mockyard/redis
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          emptyDir:
            sizeLimit: {{ .Values.dataSizeLimit }}
        - name: tmp
          emptyDir: {}
        {{- if $redisFiles }}
        - name: redis-tls
          projected:
            # 0440, for the pod's fsGroup.
            defaultMode: 288
            sources:
              {{- range $file, $secret := $redisFiles }}
              - secret:
                  name: {{ quote $secret.name }}
                  items:
                    - key: {{ quote $secret.key }}
                      path: {{ $file }}.pem
              {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.topologySpreadKeys }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mockyard.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
