apiVersion: v2
name: mooring
description: Holds a LoadBalancer Service until its cloud resources are confirmed gone
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [load-balancer, finalizer, admission-webhook, openstack, aws]
# Older API servers drop a webhook's matchConditions, and would send Mooring every Service.
kubeVersion: '>=1.28.0-0'
