{{- /* A template, because Helm never upgrades crds/. It is kept on uninstall, since deleting it erases every record. */}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancerrecords.mooring.internal
  labels:
    app.kubernetes.io/name: mooring
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: mooring.internal
  scope: Cluster
  names:
    kind: LoadBalancerRecord
    listKind: LoadBalancerRecordList
    plural: loadbalancerrecords
    singular: loadbalancerrecord
    shortNames: [lbrecord, lbrecords]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Namespace, type: string, jsonPath: .spec.service.namespace }
        - { name: Service, type: string, jsonPath: .spec.service.name }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Since, type: date, jsonPath: .status.since }
        - { name: Reason, type: string, jsonPath: .status.reason }
        - { name: Waiting-For, type: string, jsonPath: .status.waitingFor }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp, priority: 1 }
      schema:
        openAPIV3Schema:
          description: Mooring's memory of the cloud resources behind one LoadBalancer Service. Its name is the Service's UID.
          type: object
          required: [spec]
          properties:
            spec:
              description: What Kubernetes has shown of the Service.
              type: object
              required: [formatVersion, clusterID, convention, fipTag, service]
              properties:
                formatVersion:
                  description: A binary leaves alone a record whose format it does not know.
                  type: integer
                clusterID:
                  description: The UID of kube-system. In any other cluster the record is inert.
                  type: string
                convention:
                  description: The controller that serves the Service.
                  type: string
                fipTag:
                  description: The cloud tag on the Service's resources.
                  type: string
                service:
                  type: object
                  properties:
                    namespace: { type: string }
                    name: { type: string }
                    createdAt: { type: string, format: date-time }
                addresses:
                  description: Every address that has been in the Service's status.
                  type: array
                  items: { type: string }
                hostnames:
                  description: What external-dns was asked to point at those addresses.
                  type: array
                  items: { type: string }
                wishes:
                  description: What the Service's author asked for. A wish can spare a resource, and never proves ownership.
                  type: object
                  properties:
                    keepAddress: { type: boolean }
                    pinnedAddresses: { type: array, items: { type: string } }
                    references: { type: array, items: { type: string } }
                teardown:
                  description: Present once the Service no longer wants its load balancer.
                  type: object
                  properties:
                    startedAt: { type: string, format: date-time }
                    cause:
                      description: Deleted, TypeChanged or Vanished.
                      type: string
                    goneAt:
                      description: When the Service went. What is created after the settle time from then is not its own.
                      type: string
                      format: date-time
                    finalStateSeen:
                      description: Mooring saw the Service's last state, so it missed no wish.
                      type: boolean
                withdrawn:
                  description: The Service has left Mooring's scope. Tags come off, and nothing is deleted.
                  type: boolean
            status:
              description: What the cloud has shown.
              type: object
              properties:
                phase:
                  description: Active, Deleting, Settling or Unverified.
                  type: string
                since:
                  description: When the phase began.
                  type: string
                  format: date-time
                reason: { type: string }
                message: { type: string }
                waitingFor: { type: string }
                announcedAt:
                  description: When an Event last said what a teardown waits for.
                  type: string
                  format: date-time
                scope:
                  description: Where the resources were found. Only a login for the same scope can confirm that they are gone.
                  type: object
                  properties:
                    project: { type: string }
                    region: { type: string }
                    api: { type: string }
                clusterNames:
                  description: The cluster's configured names. On Google Cloud, every ID that it has had.
                  type: array
                  items: { type: string }
                matchedAddresses:
                  description: The status addresses that a resource was found with.
                  type: array
                  items: { type: string }
                sharers:
                  description: Other Services of this cluster that have had to do with these resources.
                  type: array
                  items: { type: string }
                keepAnnotatedAt:
                  description: The last times that Mooring added the controller's keep annotation.
                  type: array
                  items: { type: string, format: date-time }
                inheritedFrom:
                  description: Another cluster whose tag is on what serves this Service, as after a restore.
                  type: object
                  required: [clusterID]
                  properties:
                    clusterID: { type: string }
                    contested:
                      description: A sign that the other cluster still runs.
                      type: string
                resources:
                  type: array
                  items:
                    type: object
                    required: [kind, id, verdict]
                    properties:
                      kind: { type: string }
                      id: { type: string }
                      name: { type: string }
                      address: { type: string }
                      verdict:
                        description: unknown, kept, foreign, shared, borrowed, owned or unproven.
                        type: string
                      reason: { type: string }
                      message: { type: string }
                      gone:
                        description: Confirmed absent.
                        type: boolean
                      deletingSince:
                        description: When Mooring first tried to delete it.
                        type: string
                        format: date-time
                      proof:
                        description: Why it is this Service's - NamedByUID, ControllerMarks, InStatus or HandedOver.
                        type: string
                      description:
                        description: Its description when it was proven. Another one means that someone has taken it.
                        type: string
                      parent:
                        description: What it is attached to.
                        type: string
                      taken:
                        description: How someone has taken it.
                        type: string
                      leftTo:
                        description: Those to whom this record has given up its claim.
                        type: string
                      discredited:
                        description: Why the controller's marks on it prove nothing.
                        type: string
                      releasedByController:
                        description: When the cloud controller deletes it, if that is not as the verdict says.
                        type: string
                        enum: [WithService, WithLastUser, Never]
