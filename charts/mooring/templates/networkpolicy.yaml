{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mooring.selectorLabels" . | nindent 6 }}
  {{- if .Values.networkPolicy.allowEgress }}
  policyTypes: [Ingress, Egress]
  egress: [{}]
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
  ingress:
    - ports:
        {{- if not .Values.noWebhook }}
        - port: webhook
        {{- end }}
        - port: metrics
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if .Values.networkPolicy.allowEgress }}
---
# The hooks' Pods call the API server too.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Values.name }}-hooks
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "mooring.labels" . | nindent 4 }}
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/name, operator: In, values: [mooring-uninstall, mooring-test] }
  policyTypes: [Egress]
  egress: [{}]
{{- end }}
{{- end }}
