{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "mockyard.fullname" . }}
  labels:
    {{- include "mockyard.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mockyard.selectorLabels" . | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if .Values.networkPolicy.egress }}
    - Egress
    {{- end }}
  ingress:
    - ports:
        - port: 7700
      {{- with .Values.networkPolicy.httpFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- /* A rule with no peers would let everyone in. */}}
    {{- if and .Values.metrics.enabled .Values.networkPolicy.metricsFrom }}
    - ports:
        - port: 9464
      from:
        {{- toYaml .Values.networkPolicy.metricsFrom | nindent 8 }}
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
