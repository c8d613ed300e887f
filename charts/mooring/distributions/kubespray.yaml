# Install in kube-system.
existingSecret: external-openstack-cloud-config
# Its cloud.conf names the CA by another path than the Secret's key.
extraVolumes:
  - name: cloud-ca
    secret:
      secretName: external-openstack-cloud-config
      optional: true
      items: [{ key: ca.cert, path: external-openstack-cacert.pem }]
extraVolumeMounts:
  - { name: cloud-ca, mountPath: /etc/kubernetes, readOnly: true }
