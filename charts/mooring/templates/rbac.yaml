{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Values.name | quote }}
  labels:
    {{- include "mooring.labels" . | nindent 4 }}
rules:
  # Its UID is the cluster's ID.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # To tell this cluster's load balancers by their members.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [mooring.internal]
    resources: [loadbalancerrecords]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [mooring.internal]
    resources: [historypages]
    verbs: [list, create, update, delete]
  {{- if has "capo" .Values.conventions }}
  # For the sweep, to tell which of Cluster API's addresses are in use.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackclusters, openstackfloatingippools]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list]
  {{- end }}
  {{- with (include "mooring.cloud" . | fromYaml).rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- if not .Values.noWebhook }}
  # To keep the caBundles right.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ .Values.name | quote }}]
    verbs: [get, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Values.name | quote }}
  labels:
    {{- include "mooring.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Values.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "mooring.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Values.name | quote }}]
    verbs: [get, create, update]
  # For the commands that a person runs with "kubectl exec", which take their settings from it.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [{{ .Values.name | quote }}]
    verbs: [get]
  {{- if include "mooring.makesCertificates" . }}
  # With a name, "create" allows an apply of that one Secret, should someone delete it, and no POST.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Values.name }}-tls]
    verbs: [get, watch, create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Values.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "mooring.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
