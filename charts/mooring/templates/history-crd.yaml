{{- /* Kept on uninstall, since deleting it erases the history. */}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: historypages.mooring.internal
  labels:
    app.kubernetes.io/name: mooring
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: mooring.internal
  scope: Cluster
  names:
    kind: HistoryPage
    listKind: HistoryPageList
    plural: historypages
    singular: historypage
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A part of the history of cloud resources that went or were kept. Read it with "mooring history".
          type: object
          required: [formatVersion]
          properties:
            formatVersion:
              description: A binary leaves alone a page whose format it does not know.
              type: integer
            entries:
              description: As "mooring history -o json" prints them.
              type: array
              items:
                type: object
                x-kubernetes-preserve-unknown-fields: true
