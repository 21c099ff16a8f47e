{{- if not .Values.webhook.url }}
{{- $certManager := .Values.webhook.certManager.enabled }}
{{- $tls := dict "name" "tls" "secret" (dict "secretName" "schoolbell-webhook-cert") }}
{{- $tlsMount := dict "name" "tls" "mountPath" "/tls" "readOnly" true }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: schoolbell-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
    app.kubernetes.io/component: operator
spec:
  replicas: {{ .Values.operator.replicas }}
  revisionHistoryLimit: 3
  # The webhook fails closed, so an old replica goes only once a new one is ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "schoolbell.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "schoolbell.podLabels" (list . "operator" .Values.operator.podLabels) | nindent 8 }}
      annotations:
        # The environment is read once, so new settings need new pods.
        checksum/calendar-settings: {{ toJson (omit .Values.calendars "secretNamespaces") | sha256sum | quote }}
        {{- with .Values.operator.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: schoolbell-operator
      priorityClassName: {{ .Values.operator.priorityClassName | quote }}
      enableServiceLinks: false
      securityContext: {{- include "schoolbell.podSecurity" . | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field, $value := pick .Values.operator "affinity" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.operator.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "schoolbell.selector" "operator" | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
        {{- end }}
      containers:
        - name: operator
          {{- include "schoolbell.containerImage" . | nindent 10 }}
          command: [/schoolbell-operator]
          envFrom:
            - configMapRef: {name: schoolbell-calendar-settings}
          env:
            - {name: SCHOOLBELL_NAMESPACE, value: {{ .Release.Namespace | quote }}}
            # The allocator would keep what a burst has freed, which adds a seventh to the peak.
            - {name: MIMALLOC_PURGE_DELAY, value: "0"}
            - name: SCHOOLBELL_IDENTITY
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            - {name: SCHOOLBELL_IMAGE, value: {{ include "schoolbell.image" . | quote }}}
            {{- with .Values.image.pullPolicy }}
            - {name: SCHOOLBELL_IMAGE_PULL_POLICY, value: {{ . }}}
            {{- end }}
            {{- with .Values.imagePullSecrets }}
            {{- $names := list }}
            {{- range . }}{{ $names = append $names .name }}{{ end }}
            - {name: SCHOOLBELL_IMAGE_PULL_SECRETS, value: {{ join "," $names | quote }}}
            {{- end }}
            {{- with (.Values.memoryLimit).image }}
            - {name: SCHOOLBELL_MEMORY_LIMIT_IMAGE, value: {{ . | quote }}}
            {{- end }}
            {{- with .Values.autoscaler.namespace }}
            - {name: SCHOOLBELL_AUTOSCALER_NAMESPACE, value: {{ . | quote }}}
            {{- end }}
            {{- with include "schoolbell.ownerKinds" . | fromJsonArray }}
            - {name: SCHOOLBELL_OWNER_KINDS, value: "{{ range $place, $it := . }}{{ if $place }},{{ end }}{{ .kind }}{{ end }}"}
            {{- end }}
            - {name: SCHOOLBELL_PRIORITY_CLASS, value: schoolbell-placeholder}
            - {name: SCHOOLBELL_WEBHOOK_ADDRESS, value: "0.0.0.0:{{ .Values.webhook.port }}"}
            # The API server goes on calling a replica for a moment after it is told to stop.
            - {name: SCHOOLBELL_SHUTDOWN_DELAY, value: 5s}
            - {name: SCHOOLBELL_LOG_FORMAT, value: {{ .Values.operator.logFormat | quote }}}
            - {name: RUST_LOG, value: {{ .Values.operator.logLevel | quote }}}
            {{- with .Values.dashboard }}
            {{- if .enabled }}
            {{- $hosts := .hosts }}
            {{- if .service }}
            {{- $own := printf "schoolbell-dashboard.%s" $.Release.Namespace }}
            {{- $hosts = concat $hosts (list "schoolbell-dashboard" $own (print $own ".svc") (print $own ".svc.cluster.local")) }}
            {{- end }}
            - {name: SCHOOLBELL_DASHBOARD_ADDRESS, value: {{ ternary "0.0.0.0:8081" "127.0.0.1:8081" .service | quote }}}
            - {name: SCHOOLBELL_DASHBOARD_HOSTS, value: {{ join "," $hosts | quote }}}
            - {name: SCHOOLBELL_DASHBOARD_NAMES, value: {{ .showNames | quote }}}
            - {name: SCHOOLBELL_CURRENCY, value: {{ $.Values.currency | quote }}}
            {{- end }}
            {{- end }}
            {{- if $certManager }}
            - {name: SCHOOLBELL_TLS_CERT, value: /tls/tls.crt}
            - {name: SCHOOLBELL_TLS_KEY, value: /tls/tls.key}
            {{- end }}
            {{- with .Values.operator.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.webhook.port }}, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            {{- if .Values.dashboard.enabled }}
            - {name: dashboard, containerPort: 8081, protocol: TCP}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          securityContext: {{- include "schoolbell.containerSecurity" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with concat (ternary (list $tlsMount) list $certManager) .Values.operator.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat (ternary (list $tls) list $certManager) .Values.operator.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: schoolbell-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "schoolbell.selector" "operator" | nindent 6 }}
{{- end }}
