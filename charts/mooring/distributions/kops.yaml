# Install in kube-system. A private CA on the nodes also needs "caFile".
existingSecret: openstack-project
cloudConfig: /etc/kubernetes/cloud.config
