# Install in the user cluster's kube-system. This Secret is the CSI driver's: without that, make one of your own.
existingSecret: cloud-config-csi
cloudConfig: /etc/config/config
caFile:
  configMap: ca-bundle
  key: ca-bundle.pem
