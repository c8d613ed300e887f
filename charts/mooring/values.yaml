# Required with occm: the --cluster-name of the cloud's own controller, which is "kubernetes" unless someone set it.
# Required with aws: the name in the controllers' tags, which on EKS is the cluster's.
clusterName: ''
# Names that this cluster had before. Never list another cluster's: its resources would bear the right marks.
formerClusterNames: []

## What Mooring does. Each value is the "mooring serve" flag of the same name.

# enforce: hold Services and delete what they own. hold: a person deletes. audit: only report.
mode: enforce
# The controllers whose resources Mooring recognises: occm, ch-k8s-lbaas and capo, or gce alone, or aws alone.
conventions: [occm]
# Manage Services in these namespaces only. Empty means all.
namespaces: []
# Manage Services of these classes, besides those with no class.
loadBalancerClasses: []
# How long the cloud's controller gets to clean up before Mooring does.
controllerGrace: 2m
# How long a record is kept and rechecked once its resources are gone.
settle: 10m
# How often the cloud is listed for live Services.
resync: 5m
# Let a Service go after this long, even if its resources remain. Empty means never.
maxHold: ''
# How many Services are worked on at once. Unset means 10, or fewer at a low cloudQps: 2 on Google Cloud and AWS.
concurrency: null
# How long after the leader dies another replica takes over.
leaseDuration: 15s
# How long a stopping replica goes on serving, while its endpoint is withdrawn.
shutdownDelay: 5s
# debug, info, warn or error.
logLevel: info

## The sweep, which the leader runs. Each value is the "--sweep-" flag of the same name.

sweep:
  # How often to look for orphans. 0s means never.
  interval: 5m
  # Delete the orphans that carry this cluster's tag. Only in enforce mode.
  delete: false
  # Also those known only by a controller's marks. An address kept before the install looks just like one.
  includeUntagged: false
  # Spare what has changed within this time.
  minAge: 1h
  # The most deletions in one sweep.
  maxDeletes: 50
  # How long one orphan may take to go.
  deleteTimeout: 5m
# ch-k8s-lbaas: IDs of the subnets on which no other cluster has ports. Only there are idle ports orphans.
exclusiveSubnets: []
# ch-k8s-lbaas: how often that controller cleans up.
poolCleanupPeriod: 907s

## What "mooring history" remembers. Each value is the "--history-" flag of the same name.

history:
  # Older entries are dropped.
  maxAge: 90d
  # Beyond this, the oldest are dropped. An entry takes about 600 bytes of etcd.
  maxEntries: 10000

## Monitoring

metrics:
  # The label that tells clusters apart, where one Prometheus holds several. It need not exist.
  clusterLabel: cluster
  # The first two need the Prometheus Operator's CRDs. Their labels are for its selectors.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    # How long the cloud may go unread before someone is paged. Keep it above twice "resync".
    cloudSilenceSeconds: 900
    # The clusters that must report, by that label. If empty, one that falls silent alerts for a day.
    clusters: []
    # Where your team reads docs/monitoring.md.
    runbookUrl: docs/monitoring.md
    labels: {}
  grafanaDashboard:
    enabled: false
    labels:
      grafana_dashboard: '1'

## The cloud

# OpenStack: the Secret with the cloud's credentials, in the release's namespace. The default is the controller's own.
# It is mounted whole, in the directory of cloudConfig, so a CA file in it is found where the controller finds it.
existingSecret: cloud-config
# A cloud.conf or clouds.yaml. The file's name is its key in the Secret.
cloudConfig: /etc/config/cloud.conf
# Which entry of a clouds.yaml to use.
cloud: ''
# Which region of the catalog to use, if the cloud's configuration names none.
cloudRegion: ''
# Google Cloud, with conventions: [gce]. The project and the region are required.
gce:
  project: ''
  # A Shared VPC's host project, which holds the firewall rules.
  networkProject: ''
  region: ''
  # Empty means Google's public Compute API.
  endpoint: ''
  # A Secret with a service account's key as key.json. Empty means workload identity.
  keySecret: ''
# AWS, with conventions: [aws]. The VPC and the region are required.
# For IRSA, put eks.amazonaws.com/role-arn in serviceAccount.annotations. Pod Identity needs no value.
aws:
  vpcId: ''
  region: ''
  # One URL for EC2, ELB and STS. Empty means AWS's own.
  endpoint: ''
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, where the Pod can have no role.
  keySecret: ''
  # With no other credentials, use the node's role. Otherwise the instance's metadata is never asked.
  nodeRole: false
# The most requests a second to the cloud. Unset means 50 on OpenStack, 10 on Google Cloud, and 2 to each API on AWS.
cloudQps: null
# How long one request to the cloud may take.
cloudTimeout: 30s
# Nothing is deleted on a read of the cloud that is older than this.
maxReadAge: 10s
# More CAs to trust, from a ConfigMap, for when the cloud's configuration names no CA file.
caFile:
  configMap: ''
  key: ca.crt
# A proxy on the way to the cloud.
proxy:
  httpProxy: ''
  httpsProxy: ''
  noProxy: ''

## The webhooks

# Run without webhooks. Services are then stamped a moment after they are made, and kubectl shows no warnings.
noWebhook: false
webhook:
  # With Fail, no LoadBalancer Service can be changed or deleted while Mooring is down.
  failurePolicy: Ignore
  timeoutSeconds: 3
  # Call the webhooks only for namespaces with these labels. Services elsewhere are still stamped and held,
  # as with noWebhook. To have Mooring leave a namespace alone, use "namespaces".
  namespaceSelector: {}
  # For both webhook configurations, such as a CA injector's.
  annotations: {}
tls:
  # A Secret with tls.crt, tls.key and, optionally, ca.crt, such as cert-manager writes.
  # Empty means that Mooring makes and renews its own.
  existingSecret: ''
# Where that Secret is mounted. Set this alone if extraVolumes supplies the files.
tlsDir: ''
# On private GKE, set 10250: the control plane may reach no other. That port is the kubelet's under hostNetwork.
webhookPort: 9443
# Serves /metrics, /healthz and /readyz.
metricsPort: 9090
service:
  port: 443
  annotations: {}
test:
  # Where "helm test" tries a Service, as a dry run. Empty means the first of "namespaces", or the release's.
  namespace: ''

## The workload

# The name of every object. A cluster needs only one Mooring.
name: mooring
# Labels for every object.
commonLabels: {}
# All replicas serve admission. One of them, the leader, does the rest.
replicaCount: 2
image:
  registry: ''
  repository: mooring
  # Empty means the chart's appVersion.
  tag: ''
  # sha256:..., which takes the place of the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []
serviceAccount:
  create: true
  # Empty means the value of "name".
  name: ''
  annotations: {}
rbac:
  create: true
# The request covers 1,000 LoadBalancer Services, and the limit 10,000. See docs/performance.md.
resources:
  requests:
    cpu: 50m
    memory: 256Mi
  limits:
    memory: 1Gi
podAnnotations: {}
podLabels: {}
# These two meet the "restricted" Pod Security level. On AWS, an unset fsGroup is the runAsGroup.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
# For an API server that cannot reach Pod addresses. "restricted" forbids it, and each Pod needs its own node.
hostNetwork: false
# A new replica is ready before an old one stops.
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 1
    maxUnavailable: 0
# Keep this well above shutdownDelay.
terminationGracePeriodSeconds: 30
priorityClassName: ''
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty means one replica to a node, where possible.
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
# Lets traffic in on Mooring's two ports only.
networkPolicy:
  enabled: false
  # Who may connect. Empty means anyone; otherwise, include the API server's addresses.
  from: []
  # Also let all traffic out, for a namespace that denies it by default.
  allowEgress: false
# More flags for "mooring serve", such as --sweep-interval=30m.
extraArgs: []
# More of the container's env, volumes and volumeMounts, as a Pod has them.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
