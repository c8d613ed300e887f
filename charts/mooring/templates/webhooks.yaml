{{- if not .Values.noWebhook }}
{{- $mutate := dict "kind" "Mutating" "verb" "mutate" "operations" (list "CREATE" "UPDATE") }}
{{- $validate := dict "kind" "Validating" "verb" "validate" "operations" (list "UPDATE" "DELETE") }}
{{- $anyType := (include "mooring.cloud" . | fromYaml).servesAnyTypeIf }}
{{- range list $mutate $validate }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ .kind }}WebhookConfiguration
metadata:
  name: {{ $.Values.name | quote }}
  labels:
    {{- include "mooring.labels" $ | nindent 4 }}
  {{- with $.Values.webhook.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: {{ .verb }}.mooring.internal
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    {{- /* Mooring writes the caBundle. Even an empty one here would wipe it on each upgrade. */}}
    clientConfig:
      service:
        name: {{ $.Values.name | quote }}
        namespace: {{ $.Release.Namespace | quote }}
        port: {{ $.Values.service.port }}
        path: /{{ .verb }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [{{ join ", " .operations }}]
        # A write to the status can change annotations and finalizers too.
        resources: [services, services/status]
        scope: Namespaced
    {{- with $.Values.webhook.namespaceSelector }}
    namespaceSelector:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    matchConditions:
      - name: load-balancer-or-held
        expression: |-
          {{- include "mooring.concerns" (dict "side" "object" "anyType" $anyType) | nindent 10 }} ||
          {{- include "mooring.concerns" (dict "side" "oldObject" "anyType" $anyType) | nindent 10 }}
{{- end }}
{{- end }}
