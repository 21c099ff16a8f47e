{{- $kinds := include "schoolbell.ownerKinds" . | fromJsonArray -}}
# RBAC cannot say which Jobs and other owners, or which of their fields. A right to patch a template is a right to mount any Secret.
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
      {{- range $kinds }}
      - {apiGroups: [{{ .group }}], apiVersions: ["*"], operations: [UPDATE], resources: [{{ .resource }}]}
      {{- end }}
  matchConditions: {{- include "schoolbell.byTheOperator" . | nindent 4 }}
  variables:
    - name: switch
      expression: "{'Job': 'suspend'{{ range $kinds }}, '{{ .kind }}': '{{ .switch }}'{{ end }}}[request.kind.kind]"
    - name: specs
      expression: "[dyn(object).spec, dyn(oldObject).spec]"
    - name: policies
      expression: "variables.specs.map(it, variables.switch == 'runPolicy' ? it.?runPolicy.orValue({}) : {})"
    - name: annotations
      expression: "[object, oldObject].map(it, it.metadata.?annotations.orValue({}))"
  validations:
    - expression: >-
        oldObject.metadata.?annotations[?'schoolbell.dev/preempted'].hasValue()
        || namespaceObject.metadata.?labels[?'schoolbell.dev/pool'].hasValue()
        && (request.kind.kind != 'Job' || {{ include "schoolbell.asksForGpu" "dyn(oldObject).spec.template" }})
      message: Schoolbell may change only GPU Jobs and other owners in joined namespaces, and those that it has suspended.
      reason: Forbidden
    - expression: >-
        variables.specs.all(it, it.all(field, field == variables.switch || variables.specs[0][?field] == variables.specs[1][?field]))
        && variables.policies.all(it, it.all(field, field == 'suspend' || variables.policies[0][?field] == variables.policies[1][?field]))
        && variables.annotations.all(it, it.all(key, key == 'schoolbell.dev/preempted' || variables.annotations[0][?key] == variables.annotations[1][?key]))
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: Schoolbell may only suspend and resume a Job or another owner.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-operator-suspends") }}
