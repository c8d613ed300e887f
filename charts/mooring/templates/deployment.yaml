{{- $tlsDir := include "mooring.tlsDir" . }}
{{- $mountsTls := and $tlsDir .Values.tls.existingSecret }}
{{- $cloud := include "mooring.cloud" . | fromYaml }}
{{- $credentials := $cloud.secret | default dict }}
{{- $classes := concat (.Values.loadBalancerClasses | default list) ($cloud.classes | default list) }}
{{- $flags := dict
  "cluster-name" .Values.clusterName
  "former-cluster-names" (join "," .Values.formerClusterNames)
  "name" .Values.name
  "namespace" .Release.Namespace
  "mode" .Values.mode
  "conventions" (join "," .Values.conventions)
  "namespaces" (join "," .Values.namespaces)
  "load-balancer-classes" (join "," $classes)
  "controller-grace" .Values.controllerGrace
  "settle" .Values.settle
  "resync" .Values.resync
  "max-hold" .Values.maxHold
  "sweep-interval" .Values.sweep.interval
  "sweep-min-age" .Values.sweep.minAge
  "sweep-max-deletes" (.Values.sweep.maxDeletes | int | toString)
  "sweep-delete-timeout" .Values.sweep.deleteTimeout
  "history-max-age" (.Values.history).maxAge
  "history-max-entries" (.Values.history).maxEntries
  "exclusive-subnets" (join "," .Values.exclusiveSubnets)
  "pool-cleanup-period" .Values.poolCleanupPeriod
  "concurrency" .Values.concurrency
  "lease-duration" .Values.leaseDuration
  "shutdown-delay" .Values.shutdownDelay
  "log-level" .Values.logLevel
  "cloud-qps" .Values.cloudQps
  "cloud-timeout" .Values.cloudTimeout
  "max-read-age" .Values.maxReadAge
  "webhook-port" .Values.webhookPort
  "metrics-port" .Values.metricsPort
  "tls-dir" $tlsDir
}}
{{- $switches := dict
  "no-webhook" .Values.noWebhook
  "sweep-delete" .Values.sweep.delete
  "sweep-include-untagged" .Values.sweep.includeUntagged
}}
{{- $env := dict
  "HTTP_PROXY" .Values.proxy.httpProxy
  "HTTPS_PROXY" .Values.proxy.httpsProxy
  "NO_PROXY" .Values.proxy.noProxy
  "NODE_EXTRA_CA_CERTS" (and .Values.caFile.configMap (print "/etc/mooring/ca/" .Values.caFile.key))
-}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mooring.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: {{ .Values.strategy.type }}
    {{- if eq .Values.strategy.type "RollingUpdate" }}
    rollingUpdate:
      {{- toYaml .Values.strategy.rollingUpdate | nindent 6 }}
    {{- end }}
  selector:
    matchLabels:
      {{- include "mooring.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "mooring.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "mooring.serviceAccountName" . | quote }}
      # Links to a Service named mooring would be MOORING_* variables, which the program reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mooring.selectorLabels" . | nindent 14 }}
          # Without this, a rollout counts the old Pods and can leave the new ones on one node.
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      securityContext:
        {{- $context := deepCopy (.Values.podSecurityContext | default dict) }}
        {{- range $field, $value := $cloud.podSecurityContext }}
        {{- if not (hasKey $context $field) }}{{ $_ := set $context $field (int64 $value) }}{{ end }}
        {{- end }}
        {{- toYaml $context | nindent 8 }}
      containers:
        - name: mooring
          image: {{ include "mooring.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            {{- range $flag, $value := merge $flags $cloud.flags }}
            {{- if $value }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- range $switch, $isOn := merge $switches ($cloud.switches | default dict) }}
            {{- if $isOn }}
            - --{{ $switch }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: MOORING_BIND_ADDRESS
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            # These three are for the commands that a person runs with "kubectl exec".
            - name: MOORING_IN_POD
              value: "true"
            - name: MOORING_NAME
              value: {{ .Values.name | quote }}
            - name: MOORING_INSTALL
              value: {{ print .Release.Namespace "/" .Values.name | quote }}
            {{- range $name, $value := merge $env ($cloud.env | default dict) }}
            {{- if $value }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- end }}
            {{- if $credentials.asEnv }}
            {{- range $credentials.keys }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote $credentials.name }}
                  key: {{ . }}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- if not .Values.noWebhook }}
            - name: webhook
              containerPort: {{ .Values.webhookPort }}
            {{- end }}
            - name: metrics
              containerPort: {{ .Values.metricsPort }}
          # A start waits for the API server and may make a CA, which on a starved node can take minutes.
          startupProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A failed start's one line then shows in "kubectl describe pod".
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            {{- if $credentials.directory }}
            - name: cloud-config
              mountPath: {{ quote $credentials.directory }}
              readOnly: true
            {{- end }}
            {{- if $mountsTls }}
            - name: tls
              mountPath: {{ quote $tlsDir }}
              readOnly: true
            {{- end }}
            {{- if .Values.caFile.configMap }}
            - name: ca-file
              mountPath: /etc/mooring/ca
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- if $credentials.directory }}
        - name: cloud-config
          secret:
            secretName: {{ quote $credentials.name }}
            # Otherwise the Pod would wait in silence. This way it starts, and says which value to change.
            optional: true
        {{- end }}
        {{- if $mountsTls }}
        - name: tls
          secret:
            secretName: {{ quote .Values.tls.existingSecret }}
        {{- end }}
        {{- with .Values.caFile.configMap }}
        - name: ca-file
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
