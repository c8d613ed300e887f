# Install in kube-system. If the clouds.yaml has several entries, name one in "cloud".
existingSecret: clouds-yaml
cloudConfig: /etc/openstack/clouds.yaml
