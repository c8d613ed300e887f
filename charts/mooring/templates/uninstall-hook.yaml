{{- define "mooring.uninstall.clusterRules" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ .Values.name | quote }}]
  verbs: [get, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [services/status]
  verbs: [patch]
- apiGroups: [mooring.internal]
  resources: [loadbalancerrecords]
  verbs: [list]
{{- end }}

{{- define "mooring.uninstall.rules" }}
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [{{ .Values.name | quote }}]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments/scale]
  resourceNames: [{{ .Values.name | quote }}]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Values.name | quote }}]
  verbs: [get]
{{- end }}

{{- $hook := dict "root" . "task" "uninstall" "event" "pre-delete" }}
{{- $here := merge (dict "namespace" .Release.Namespace) $hook }}
{{- $args := list "uninstall" "--yes" "--namespace" .Release.Namespace "--name" .Values.name }}
{{ include "mooring.hook.account" $hook }}
{{ include "mooring.hook.grant" (merge (dict "rules" (include "mooring.uninstall.clusterRules" .)) $hook) }}
{{ include "mooring.hook.grant" (merge (dict "rules" (include "mooring.uninstall.rules" .)) $here) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "mooring.hook.metadata" (merge (dict "runs" true) $here) | nindent 2 }}
spec:
  # The command does its own retrying. A Pod that started after Helm gave up would stop a Mooring still in use.
  backoffLimit: 0
  activeDeadlineSeconds: 290
  # Its log lists the records that still hold resources.
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- merge (include "mooring.hook.labels" $hook | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "mooring.hook.podSpec" (merge (dict "container" (dict "args" $args)) $hook) | nindent 6 }}
