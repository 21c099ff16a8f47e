# RBAC cannot say which pods. Without these, the operator's token could read any Secret through a pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-creates
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  variables:
    - name: role
      expression: object.metadata.?labels[?'schoolbell.dev/role'].orValue('')
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  # The pod is judged as other webhooks have left it, so what is harmless in their additions passes.
  validations:
    - expression: >-
        (variables.role == 'placeholder' && request.namespace == '{{ .Release.Namespace }}'
        || variables.role == 'warmer' && namespaceObject.metadata.?labels[?'schoolbell.dev/pool'].hasValue())
        && object.spec.containers.exists(c, c.name == 'hold' && c.?command[?0].orValue('').endsWith('/schoolbell-hold'))
        && object.metadata.labels[?'app.kubernetes.io/name'].orValue('') != 'schoolbell'
      message: Schoolbell may create only placeholders in its own namespace, and warmers in joined ones.
      reason: Forbidden
    - expression: >-
        !object.spec.?automountServiceAccountToken.orValue(true) && object.spec.?serviceAccountName.orValue('default') == 'default'
        && object.spec.?volumes.orValue([]).all(it, has(it.emptyDir) || has(it.configMap) || has(it.downwardAPI))
        && variables.containers.all(c, !c.?envFrom.orValue([]).exists(it, has(it.secretRef))
          && !c.?env.orValue([]).exists(it, it.?valueFrom.?secretKeyRef.hasValue()))
      message: Schoolbell's pods may have no token, no Secret but image pull secrets, and no volume of the node or the namespace. If a webhook adds one, have it pass over pods with the label schoolbell.dev/role.
      reason: Forbidden
    - expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false)
        && !has(object.spec.resourceClaims) && !{{ include "schoolbell.asksForGpu" "dyn(object)" }}
        && !object.spec.?priorityClassName.orValue('').startsWith('system-') && object.spec.?securityContext.?runAsNonRoot.orValue(false)
        && (variables.containers.map(c, dyn(c)) + [dyn(object.spec)]).all(it,
          it.?securityContext.?runAsNonRoot.orValue(true) && !it.?securityContext.?seLinuxOptions.?type.hasValue()
          && it.?securityContext.?seccompProfile.?type.orValue('') != 'Unconfined'
          && it.?securityContext.?appArmorProfile.?type.orValue('') != 'Unconfined')
        && variables.containers.all(c, !c.?securityContext.?privileged.orValue(false)
          && !c.?securityContext.?capabilities.?add.hasValue() && !c.?ports.orValue([]).exists(port, has(port.hostPort)))
      message: Schoolbell's pods may have no privilege, no root user, no system priority, no namespace or port of the node, and no GPU.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-creates") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-changes
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [pods, pods/status]}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  # The pod itself decides, not its namespace: one that has left its pool is still tidied up.
  validations:
    - expression: >-
        {{ include "schoolbell.manages" "oldObject" }}
        || request.?subResource.orValue('') == 'status' && oldObject.?status.?conditions.orValue([]).exists(it, it.type == 'schoolbell.dev/Seated')
      message: Schoolbell may change or delete only the pods that it made, gated or seated.
      reason: Forbidden
    # Another image would run with the pod's Secrets, and other labels would get a Service's traffic.
    - expression: >-
        request.operation == 'DELETE' || object.metadata.?labels == oldObject.metadata.?labels
        && object.spec.containers == oldObject.spec.containers && object.spec.?initContainers == oldObject.spec.?initContainers
      message: Schoolbell may not change a pod's containers or labels.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-changes") }}
---
# An eviction shows only its pod's name, so this policy is run for each pod of the namespace, as `params`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-evicts
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  validations:
    - expression: {{ printf "params != null && (params.metadata.name != request.name || %s)" (include "schoolbell.manages" "params") | quote }}
      message: Schoolbell may evict only the pods that it has seated, in joined namespaces.
      reason: Forbidden
---
# Elsewhere there are no `params`, so other people's evictions cost nothing and the operator's are refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: schoolbell-operator-evicts-elsewhere
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  policyName: schoolbell-operator-evicts
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: schoolbell.dev/pool, operator: DoesNotExist}]
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-evicts") }}
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: schoolbell.dev/pool, operator: Exists}]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
