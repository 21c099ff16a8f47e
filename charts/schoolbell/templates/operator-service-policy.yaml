# A right to patch a Deployment would be a right to mount any Secret. The uninstall hook scales services down too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator-scales
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}
  matchConditions:
    - name: by-schoolbell
      expression: >-
        ['operator', 'release'].exists(it, request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-' + it)
  variables:
    - name: specs
      expression: "[dyn(object).spec, dyn(oldObject).spec]"
  validations:
    - expression: >-
        oldObject.metadata.?labels[?'schoolbell.dev/course'].hasValue() && {{ include "schoolbell.asksForGpu" "dyn(oldObject).spec.template" }}
        && (namespaceObject.metadata.?labels[?'schoolbell.dev/pool'].hasValue() || object.spec.replicas == 0)
      message: Schoolbell may scale only GPU Deployments that have the label schoolbell.dev/course, in joined namespaces.
      reason: Forbidden
    - expression: >-
        variables.specs.all(it, it.all(field, field == 'replicas' || variables.specs[0][?field] == variables.specs[1][?field]))
        && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?annotations == oldObject.metadata.?annotations
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences && object.metadata.?finalizers == oldObject.metadata.?finalizers
      message: Schoolbell may change only a Deployment's replicas.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-scales") }}
