{{- if and .Values.agent.enabled (not .Values.webhook.url) }}
{{- $driverRoot := .Values.agent.driverRoot }}
{{- $privileged := .Values.agent.privileged }}
{{- if and $driverRoot (not $privileged) }}
{{- fail "With agent.driverRoot, no runtime gives the agent the GPUs, so it must open them itself. Set agent.privileged to true." }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: schoolbell-node-agent
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
    app.kubernetes.io/component: node-agent
spec:
  revisionHistoryLimit: 3
  # An agent carries on a switch where the last one left it, so many may restart at once.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%}
  selector:
    matchLabels: {{- include "schoolbell.selector" "node-agent" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "schoolbell.podLabels" (list . "node-agent" .Values.agent.podLabels) | nindent 8 }}
      {{- with .Values.agent.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: schoolbell-node-agent
      priorityClassName: {{ .Values.agent.priorityClassName | quote }}
      enableServiceLinks: false
      # The driver names a process by its number on the host.
      hostPID: true
      {{- if or .Values.agent.runAsRoot $privileged }}
      securityContext: {runAsUser: 0, runAsGroup: 0, seccompProfile: {type: RuntimeDefault}}
      {{- else }}
      securityContext: {{- include "schoolbell.podSecurity" . | nindent 8 }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field, $value := pick .Values.agent "nodeSelector" "runtimeClassName" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range .Values.agent.gpuNodeLabels }}
              - matchExpressions: [{{ toJson . }}]
              {{- end }}
      containers:
        - name: agent
          {{- include "schoolbell.containerImage" . | nindent 10 }}
          command: [/schoolbell-node-agent, run]
          args: [--plugin-namespace, {{ .Values.nvidia.namespace | default .Release.Namespace | quote }}]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            - {name: SCHOOLBELL_LOG_FORMAT, value: {{ .Values.agent.logFormat | quote }}}
            - {name: SCHOOLBELL_METRICS_POD_NAMES, value: {{ .Values.agent.podNamesInMetrics | quote }}}
            - {name: RUST_LOG, value: {{ .Values.agent.logLevel | quote }}}
            # NVIDIA's runtime gives it every GPU to read, and it takes no seat.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_MIG_MONITOR_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- if not (contains "\"LD_LIBRARY_PATH\"" (toJson .Values.agent.extraEnv)) }}
            # Red Hat's hosts keep the library in /usr/lib64, and toolkits before 1.18 do not tell the loader.
            - {name: LD_LIBRARY_PATH, value: {{ ternary "/usr/lib64" "/usr/local/nvidia/lib64" (empty $driverRoot) }}}
            {{- end }}
            {{- if kindIs "slice" .Values.agent.ignoredXids }}
            - {name: SCHOOLBELL_IGNORED_XIDS, value: {{ join "," .Values.agent.ignoredXids | quote }}}
            {{- end }}
            {{- with .Values.agent.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9410, protocol: TCP}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          resources: {{- toYaml .Values.agent.resources | nindent 12 }}
          securityContext:
            privileged: {{ $privileged }}
            readOnlyRootFilesystem: true
            {{- if not $privileged }}
            allowPrivilegeEscalation: false
            # NVIDIA's runtime obeys the variables above only if this is in the bounding set. A
            # process that is not root does not hold it.
            capabilities: {drop: [ALL], add: [SYS_ADMIN]}
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if $driverRoot }}
          volumeMounts:
            - {name: driver, mountPath: /usr/local/nvidia, readOnly: true, mountPropagation: HostToContainer}
            # The devices appear when the driver is installed, which may be after the agent has started.
            - {name: dev, mountPath: /dev}
      volumes:
        - {name: driver, hostPath: {path: {{ $driverRoot | quote }}, type: DirectoryOrCreate}}
        - {name: dev, hostPath: {path: /dev}}
          {{- end }}
{{- end }}
