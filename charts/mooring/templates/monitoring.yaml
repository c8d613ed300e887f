{{- define "mooring.monitoringMetadata" -}}
{{- $metadata := include "mooring.metadata" .root | fromYaml }}
{{- $_ := set $metadata "labels" (merge $metadata.labels .labels) }}
{{- toYaml $metadata }}
{{- end }}

{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Values.name }}-metrics
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "mooring.labels" $ | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    {{- include "mooring.selectorLabels" $ | nindent 4 }}
  ports:
    - name: metrics
      port: {{ $.Values.metricsPort }}
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "mooring.monitoringMetadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "mooring.selectorLabels" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}

{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
{{- $start := toDate "2006" "2000" }}
{{- if le (int64 .cloudSilenceSeconds) (sub (dateModify $.Values.resync $start | unixEpoch) (unixEpoch $start)) }}
{{- fail "the alert would page on a healthy cloud: set metrics.prometheusRule.cloudSilenceSeconds above twice resync" }}
{{- end }}
{{- $label := $.Values.metrics.clusterLabel | default "cluster" }}
{{- /* With no list, a cluster is expected for a day after it was last heard from. */}}
{{- $expected := list "group by (CLUSTER_LABEL) (last_over_time(mooring_leader[1d]))" "absent_over_time(mooring_leader[1d])" }}
{{- with .clusters }}
{{- $expected = list "group by (CLUSTER_LABEL) (mooring_leader)" }}
{{- range . }}
{{- $expected = append $expected (printf "absent(mooring_leader{CLUSTER_LABEL=%q})" .) }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mooring.monitoringMetadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | replace "EXPECTED_CLUSTERS" (join " or " $expected) | replace "CLUSTER_LABEL" $label | replace "CLOUD_SILENCE_SECONDS" (.cloudSilenceSeconds | int | toString) | replace "RUNBOOKS" .runbookUrl | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.metrics.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mooring.monitoringMetadata" (dict "root" $ "labels" .labels) | nindent 2 }}
data:
  mooring.json: |
    {{- $.Files.Get "files/dashboard.json" | replace `"query": "cluster"` (printf `"query": %q` ($.Values.metrics.clusterLabel | default "cluster")) | nindent 4 }}
{{- end }}
{{- end }}
