# RBAC cannot say which Jobs, or which of their fields.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-suspends
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs]}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  validations:
    - expression: >-
        oldObject.metadata.?annotations[?'schoolbell.dev/preempted'].hasValue()
        || namespaceObject.metadata.?labels[?'schoolbell.dev/pool'].hasValue() && {{ include "schoolbell.asksForGpu" "dyn(oldObject).spec.template" }}
      message: Schoolbell may change only GPU Jobs in joined namespaces, and those that it has suspended.
      reason: Forbidden
    - expression: >-
        [dyn(object).spec, dyn(oldObject).spec].all(spec, spec.all(field,
        field == 'suspend' || dyn(object).spec[?field] == dyn(oldObject).spec[?field]))
        && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: Schoolbell may only suspend and resume a Job.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-suspends") }}
