# Install in openshift-cloud-controller-manager.
existingSecret: openstack-cloud-credentials
cloudConfig: /etc/openstack/secret/clouds.yaml
cloud: openstack
caFile:
  configMap: ccm-trusted-ca
  key: ca-bundle.crt
# That namespace denies all traffic.
networkPolicy:
  enabled: true
  allowEgress: true
# OpenShift chooses the user.
podSecurityContext:
  runAsUser: null
  runAsGroup: null
