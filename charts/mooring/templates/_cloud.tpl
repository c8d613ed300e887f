{{/*
All that depends on the cloud, as YAML. No other template asks which cloud it is. Every field may be absent:
  flags, switches, env   for the container; one with an empty value is left out
  secret                 the Secret with the credentials: its name, its keys, and a directory or else asEnv
  classes                the load balancer classes that the cloud's controller serves, unasked
  podSecurityContext     defaults for it
  rules                  for the ClusterRole
  servesAnyTypeIf        CEL: whether the Service SIDE gets a load balancer whatever its type
  advice                 for the notes
*/}}
{{- define "mooring.cloud" -}}
{{- include (print "mooring.cloud." (include "mooring.cloudName" .)) . }}
{{- end }}

{{- define "mooring.cloudName" -}}
{{- $chosen := "openstack" }}
{{- range $name, $title := dict "gce" "Google Cloud" "aws" "AWS" }}
{{- if has $name $.Values.conventions }}
{{- if without $.Values.conventions $name }}
{{- fail (printf "%s is for %s and the other conventions are not: set conventions={%s}" $name $title $name) }}
{{- end }}
{{- $chosen = $name }}
{{- end }}
{{- end }}
{{- if and .Values.gce.project (ne $chosen "gce") }}
{{- fail "gce.project has no effect with these conventions: set conventions={gce}" }}
{{- end }}
{{- if and (.Values.aws).vpcId (ne $chosen "aws") }}
{{- fail "aws.vpcId has no effect with these conventions: set conventions={aws}" }}
{{- end }}
{{- $chosen }}
{{- end }}

{{- define "mooring.cloud.openstack" -}}
{{- if has "occm" .Values.conventions }}
{{- $_ := required "clusterName is required: add --set clusterName=NAME, with the --cluster-name of the cloud's own controller" .Values.clusterName }}
{{- end }}
flags:
  cloud-config: {{ quote .Values.cloudConfig }}
  cloud: {{ quote .Values.cloud }}
  cloud-region: {{ quote .Values.cloudRegion }}
{{- with .Values.existingSecret }}
secret:
  name: {{ quote . }}
  keys: [{{ base $.Values.cloudConfig | quote }}]
  directory: {{ dir $.Values.cloudConfig | quote }}
{{- end }}
{{- end }}

{{- define "mooring.cloud.gce" -}}
{{- $gce := .Values.gce }}
flags:
  gce-project: {{ required "gce.project is required: add --set gce.project=PROJECT" $gce.project | quote }}
  gce-region: {{ required "gce.region is required: add --set gce.region=REGION" $gce.region | quote }}
  gce-network-project: {{ quote $gce.networkProject }}
  gce-endpoint: {{ quote $gce.endpoint }}
  gce-key-file: {{ if $gce.keySecret }}/etc/mooring/gce/key.json{{ end }}
switches:
  gce-workload-identity: {{ not (or $gce.keySecret $gce.endpoint) }}
{{- with $gce.keySecret }}
secret:
  name: {{ quote . }}
  keys: [key.json]
  directory: /etc/mooring/gce
{{- end }}
classes: [networking.gke.io/l4-regional-internal-legacy, networking.gke.io/l4-regional-external-legacy]
{{- /* For the controller's cluster ID, in kube-system. Autopilot lets nobody make a Role there. */}}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ingress-uid]
    verbs: [get, watch]
{{- end }}

{{- define "mooring.cloud.aws" -}}
{{- $aws := .Values.aws | default dict }}
{{- $_ := required "clusterName is required: add --set clusterName=NAME, with the name in the controllers' tags, which on EKS is the cluster's" .Values.clusterName }}
flags:
  aws-vpc-id: {{ required "aws.vpcId is required: add --set aws.vpcId=vpc-..., with the ID of the cluster's VPC" $aws.vpcId | quote }}
  aws-region: {{ required "aws.region is required: add --set aws.region=REGION" $aws.region | quote }}
switches:
  aws-node-role: {{ $aws.nodeRole | default false }}
env:
  AWS_ENDPOINT_URL: {{ quote $aws.endpoint }}
  {{- /* Left alone, AWS's SDK gives a Pod that has no role the node's. */}}
  AWS_EC2_METADATA_DISABLED: {{ if not $aws.nodeRole }}"true"{{ end }}
{{- with $aws.keySecret }}
secret:
  name: {{ quote . }}
  keys: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY]
  asEnv: true
{{- end }}
{{- /* So that the token which EKS mounts is readable, whichever user the container runs as. */}}
{{- with (.Values.podSecurityContext).runAsGroup }}
podSecurityContext:
  fsGroup: {{ int64 . }}
{{- end }}
{{- if not (or $aws.keySecret $aws.nodeRole (hasKey (.Values.serviceAccount.annotations | default dict) "eks.amazonaws.com/role-arn")) }}
advice: |-
  No value gives it credentials for AWS, so the ServiceAccount {{ .Release.Namespace }}/{{ include "mooring.serviceAccountName" . }} needs a role,
  by Pod Identity or IRSA. If that comes after the Pods, restart them. To check: mooring doctor
{{- end }}
servesAnyTypeIf: |-
  (has(SIDE.metadata.annotations) &&
  'service.beta.kubernetes.io/aws-load-balancer-type' in SIDE.metadata.annotations &&
  (SIDE.metadata.annotations['service.beta.kubernetes.io/aws-load-balancer-type'] == 'nlb-ip' ||
  (SIDE.metadata.annotations['service.beta.kubernetes.io/aws-load-balancer-type'] == 'external' &&
  'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type' in SIDE.metadata.annotations &&
  SIDE.metadata.annotations['service.beta.kubernetes.io/aws-load-balancer-nlb-target-type'] in ['ip', 'instance'])))
{{- end }}
