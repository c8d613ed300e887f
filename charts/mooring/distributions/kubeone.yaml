# Install in kube-system. A private CA on the nodes also needs "caFile".
cloudConfig: /etc/config/cloud-config
