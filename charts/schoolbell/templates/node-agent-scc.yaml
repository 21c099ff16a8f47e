{{- $isOpenShift := or .Values.agent.openshift (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- if and $isOpenShift .Values.agent.enabled (not .Values.webhook.url) }}
{{- $privileged := .Values.agent.privileged }}
# OpenShift's restricted-v2 admits the other pods. This gives the agent what it asks for, and no more.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: schoolbell-node-agent
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
users: [{{ printf "system:serviceaccount:%s:schoolbell-node-agent" .Release.Namespace | quote }}]
allowHostPID: true
allowHostIPC: false
allowHostNetwork: false
allowHostPorts: false
allowHostDirVolumePlugin: {{ not (empty .Values.agent.driverRoot) }}
allowPrivilegedContainer: {{ $privileged }}
allowPrivilegeEscalation: {{ $privileged }}
allowedCapabilities: [SYS_ADMIN]
readOnlyRootFilesystem: true
runAsUser: {type: {{ ternary "RunAsAny" "MustRunAsNonRoot" (or $privileged .Values.agent.runAsRoot) }}}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, downwardAPI, projected, secret{{ if .Values.agent.driverRoot }}, hostPath{{ end }}]
{{- end }}
