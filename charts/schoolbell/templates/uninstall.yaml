# What `kubectl schoolbell release` needs, and no more: it cannot read a Secret or touch the ledger.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schoolbell-release
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schoolbell-release
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
rules:
  # It tells which namespace the operator is in.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [schoolbell-operator]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [schoolbell]
    verbs: [get, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicybindings]
    resourceNames: [schoolbell-devices, schoolbell-seats, schoolbell-users]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch, delete]
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, patch]
  {{- range include "schoolbell.ownerKinds" . | fromJsonArray }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .resource }}]
    verbs: [list, patch]
  {{- end }}
  - apiGroups: [schoolbell.dev]
    resources: [gpunodes]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schoolbell-release
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schoolbell-release}
subjects:
  - {kind: ServiceAccount, name: schoolbell-release, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schoolbell-release
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [schoolbell-operator]
    verbs: [get, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [schoolbell-operator]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schoolbell-release
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: schoolbell-release}
subjects:
  - {kind: ServiceAccount, name: schoolbell-release, namespace: {{ .Release.Namespace | quote }}}
{{- if not .Values.webhook.url }}
---
# With the operator gone, nothing else would lift a gate or a cordon.
apiVersion: batch/v1
kind: Job
metadata:
  name: schoolbell-release
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    # One that failed stays, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  # It ends before Helm gives up, so that one which could not start never runs against a later install.
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{- include "schoolbell.podLabels" (list . "release" .Values.operator.podLabels) | nindent 8 }}
    spec:
      serviceAccountName: schoolbell-release
      restartPolicy: Never
      enableServiceLinks: false
      securityContext: {{- include "schoolbell.podSecurity" . | nindent 8 }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.operator.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
        # The only nodes left may be those whose cordon it has come to lift.
        - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
        {{- with .Values.operator.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      containers:
        - name: release
          {{- include "schoolbell.containerImage" . | nindent 10 }}
          command: [/kubectl-schoolbell, release, --yes, --namespace, {{ .Release.Namespace | quote }}]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "schoolbell.containerSecurity" . | nindent 12 }}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
{{- end }}
