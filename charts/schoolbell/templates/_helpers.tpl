{{- define "schoolbell.labels" -}}
app.kubernetes.io/name: schoolbell
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Selects the pods of the given component. A selector cannot be changed, so it has no version. */}}
{{- define "schoolbell.selector" -}}
app.kubernetes.io/name: schoolbell
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "schoolbell.image" -}}
{{- $repository := required "Set image.repository to where you pushed Schoolbell's image. docs/install.md says how to build it." .Values.image.repository -}}
{{- if .Values.image.digest -}}
{{ $repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* The image fields of a container. */}}
{{- define "schoolbell.containerImage" -}}
image: {{ include "schoolbell.image" . | quote }}
{{- with .Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
{{- end }}

{{/* A pod's labels: those given, under the chart's own, on which selectors rely. Takes the root, a component and labels. */}}
{{- define "schoolbell.podLabels" -}}
{{- $own := include "schoolbell.labels" (index . 0) | fromYaml -}}
{{- merge $own (dict "app.kubernetes.io/component" (index . 1)) (index . 2 | default dict) | toYaml -}}
{{- end }}

{{/*
A pod's and a container's securityContext, which together pass the restricted Pod Security level.
The user is the image's, because OpenShift refuses a pod that names its own.
*/}}
{{- define "schoolbell.podSecurity" -}}
{{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- mergeOverwrite $restricted (.Values.podSecurityContext | default dict) | toYaml -}}
{{- end }}

{{- define "schoolbell.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* Selects the namespaces that have joined a pool, unless it only observes. */}}
{{- define "schoolbell.joined" -}}
matchExpressions:
  - key: schoolbell.dev/pool
    operator: Exists
  - key: schoolbell.dev/observed
    operator: NotIn
    values: ["true"]
{{- end }}

{{/* CEL: whether the pod or template that the given expression names asks for a GPU. The API server insists on a limit for each such request. */}}
{{- define "schoolbell.asksForGpu" -}}
({{ . }}.spec.containers + {{ . }}.spec.?initContainers.orValue([])).exists(c, string(c.?resources.?limits[?'nvidia.com/gpu'].orValue('0')) != '0')
{{- end }}

{{/* CEL: whether Schoolbell has gated or seated the pod that the given expression names, or made it. */}}
{{- define "schoolbell.manages" -}}
({{ . }}.metadata.?labels[?'schoolbell.dev/role'].orValue('') in ['placeholder', 'warmer'] || {{ . }}.metadata.?annotations[?'schoolbell.dev/node'].hasValue() || {{ . }}.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'schoolbell.dev/seat'))
{{- end }}

{{/* The rules of a policy that judges whatever makes pods. */}}
{{- define "schoolbell.workloadRules" -}}
- {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [replicationcontrollers]}
- {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs, jobs]}
- {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [daemonsets, deployments, replicasets, statefulsets]}
{{- end }}

{{/* CEL: a list of the request's pod or template, and in an update the one before it. */}}
{{- define "schoolbell.podsOfRequest" -}}
(request.operation == 'CREATE' ? [dyn(object)] : [dyn(object), dyn(oldObject)]).map(it, request.kind.kind == 'Pod' ? it : (request.kind.kind == 'CronJob' ? it.spec.jobTemplate.spec.template : it.spec.template))
{{- end }}

{{/* The match condition of a policy that holds only the operator. */}}
{{- define "schoolbell.byTheOperator" -}}
- name: by-the-operator
  expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-operator'
{{- end }}

{{/* Puts a policy in force. Takes the root and the policy's name. */}}
{{- define "schoolbell.binding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ index . 1 }}
  labels: {{- include "schoolbell.labels" (index . 0) | nindent 4 }}
spec:
  policyName: {{ index . 1 }}
  validationActions: [Deny]
{{- end }}
