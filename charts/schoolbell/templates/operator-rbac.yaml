{{- $ownCertificates := not (or .Values.webhook.caBundle ((.Values.webhook.certManager).enabled)) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schoolbell-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: schoolbell-operator
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
rules:
  - apiGroups: [schoolbell.dev]
    resources: [budgets, courseschedules, gpupools, grants]
    verbs: [list, watch]
  - apiGroups: [schoolbell.dev]
    resources: [budgets/status, courseschedules/status, gpupools/status, grants/status]
    verbs: [patch]
  - apiGroups: [schoolbell.dev]
    resources: [gpunodes, usagerecords]
    verbs: [list, watch, create, patch, delete]
  # Volumes and attach limits tell where a pod may run, and limit ranges how small a warmer may be.
  - apiGroups: [""]
    resources: [limitranges, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes, storageclasses]
    verbs: [list, watch]
  # The policy schoolbell-operator holds these patches to its own labels.
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, watch, patch]
  # It creates and deletes placeholders and warmers, patches a pod to seat it, and deletes one to preempt it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  # It preempts a Job, or another owner of batch pods, by suspending it.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, patch]
  {{- range include "schoolbell.ownerKinds" . | fromJsonArray }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .resource }}]
    verbs: [get, list, watch, patch]
  {{- end }}
  # It scales a course's services. The policy schoolbell-operator-scales holds it to that.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, patch]
  # These tell which pod of a server is the older in a rollout, and whether it may be evicted.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # A Kubeflow Notebook names its pod's user, and is stopped by an annotation.
  - apiGroups: [kubeflow.org]
    resources: [notebooks]
    verbs: [get, patch]
  {{- if $ownCertificates }}
  # The patch sets caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [schoolbell]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: schoolbell-operator
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: schoolbell-operator
subjects:
  - kind: ServiceAccount
    name: schoolbell-operator
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schoolbell-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [schoolbell-operator]
    verbs: [get, update]
  {{- if $ownCertificates }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [schoolbell-webhook-tls]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schoolbell-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: schoolbell-operator
subjects:
  - kind: ServiceAccount
    name: schoolbell-operator
    namespace: {{ .Release.Namespace | quote }}
{{- range $namespace := list .Release.Namespace .Values.autoscaler.namespace | compact | uniq }}
---
# The autoscaler says in events why a placeholder brings no node. Without them, a stockout takes provisionTimeout to find.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: schoolbell-autoscaler-events
  namespace: {{ $namespace | quote }}
  labels: {{- include "schoolbell.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: schoolbell-autoscaler-events
  namespace: {{ $namespace | quote }}
  labels: {{- include "schoolbell.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: schoolbell-autoscaler-events
subjects:
  - kind: ServiceAccount
    name: schoolbell-operator
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
