# With more than caBundle, the operator could have every new pod of the cluster sent to it for editing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-webhook
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [mutatingwebhookconfigurations]}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  variables:
    - name: reach
      expression: >-
        [object, oldObject].map(it, it.?webhooks.orValue([]).map(hook, [
        dyn(hook.name), dyn(hook.?rules), dyn(hook.?namespaceSelector), dyn(hook.?objectSelector), dyn(hook.?matchConditions),
        dyn(hook.?failurePolicy), dyn(hook.clientConfig.?service), dyn(hook.clientConfig.?url)]))
  validations:
    - expression: variables.reach[0] == variables.reach[1]
      message: Schoolbell may change only the caBundle of its webhooks.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-webhook") }}
