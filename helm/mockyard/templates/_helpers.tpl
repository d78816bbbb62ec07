{{/* Short enough for the suffix "-metrics". */}}
{{- define "mockyard.fullname" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "mockyard.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mockyard.labels" -}}
{{ include "mockyard.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "mockyard.publicUrl" -}}
{{- if .Values.publicUrl }}
{{- .Values.publicUrl }}
{{- else if .Values.ingress.enabled }}
{{- printf "%s://%s" (empty .Values.ingress.tlsSecretName | ternary "http" "https") .Values.ingress.host }}
{{- end }}
{{- end }}

{{- define "mockyard.cacheSize" -}}
{{- $limit := .Values.resources.limits.memory }}
{{- $mebibytes := mul (regexFind "^[0-9]+" $limit) (hasSuffix "Gi" $limit | ternary 1024 1) }}
{{- div (mul $mebibytes .Values.cachePercent) 100 }}MiB
{{- end }}

{{/* What is missing, or does not go together. The schema checks each value alone. */}}
{{- define "mockyard.validate" -}}
{{- $secrets := .Values.secrets }}
{{- if not .Values.image.repository }}
{{- fail "image.repository is required: no image is published, so build docker/Dockerfile and push it to your registry" }}
{{- end }}
{{- if not $secrets.databaseUrl.name }}
{{- fail "secrets.databaseUrl.name is required: replicas share an external PostgreSQL, so name a Secret that holds its postgres:// URL" }}
{{- end }}
{{- if ne (empty $secrets.redisCert.name) (empty $secrets.redisKey.name) }}
{{- fail "secrets.redisCert and secrets.redisKey go together" }}
{{- end }}
{{- if and (or $secrets.redisCa.name $secrets.redisCert.name) (not $secrets.redisUrl.name) }}
{{- fail "Redis's TLS files need secrets.redisUrl.name" }}
{{- end }}
{{- if ne (empty .Values.oidc.issuer) (empty .Values.oidc.clientId) }}
{{- fail "oidc.issuer and oidc.clientId go together" }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
{{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- if gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is more than autoscaling.maxReplicas" }}
{{- end }}
{{- if .Values.metrics.serviceMonitor.enabled }}
{{- if not .Values.metrics.enabled }}
{{- fail "metrics.serviceMonitor.enabled needs metrics.enabled" }}
{{- end }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.metricsFrom) }}
{{- fail "metrics.serviceMonitor.enabled needs networkPolicy.metricsFrom, or the policy keeps Prometheus out" }}
{{- end }}
{{- end }}
{{- end }}
