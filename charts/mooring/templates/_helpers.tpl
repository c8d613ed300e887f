{{- define "mooring.selectorLabels" -}}
app.kubernetes.io/name: mooring
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mooring.labels" -}}
{{- $own := include "mooring.selectorLabels" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion }}
{{- $_ = set $own "app.kubernetes.io/managed-by" .Release.Service }}
{{- $_ = set $own "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") }}
{{- merge $own (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{/* The metadata of a namespaced object that goes by the release's one name. */}}
{{- define "mooring.metadata" -}}
name: {{ .Values.name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "mooring.labels" . | nindent 2 }}
{{- end }}

{{- define "mooring.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default .Values.name }}
{{- end }}

{{- define "mooring.image" -}}
{{- $image := .Values.image }}
{{- with $image.registry }}{{ . }}/{{ end }}{{ $image.repository }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Where the operator's own certificate is. Empty if there is none. */}}
{{- define "mooring.tlsDir" -}}
{{- if not .Values.noWebhook }}
{{- .Values.tlsDir | default (empty .Values.tls.existingSecret | ternary "" "/etc/mooring/tls") }}
{{- end }}
{{- end }}

{{/* Not empty if Mooring makes its own certificates. */}}
{{- define "mooring.makesCertificates" -}}
{{- if not (or .Values.noWebhook (include "mooring.tlsDir" .)) }}true{{ end }}
{{- end }}

{{/*
CEL: whether the named side of a request is Mooring's business. That side is null on CREATE or DELETE.
The finalizer counts because a Service that has changed type is held until its resources are gone.
Takes a dict of: side; and anyType, the cloud's servesAnyTypeIf.
*/}}
{{- define "mooring.concerns" -}}
({{ .side }} != null && ({{ .side }}.spec.type == 'LoadBalancer' ||
  {{- with .anyType }}
  {{- replace "SIDE" $.side . | nindent 2 }} ||
  {{- end }}
  (has({{ .side }}.metadata.finalizers) &&
  'mooring.internal/wait-for-cloud-resources' in {{ .side }}.metadata.finalizers)))
{{- end }}
