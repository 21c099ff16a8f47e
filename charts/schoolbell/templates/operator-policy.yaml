# RBAC cannot grant one label. With more, the operator could change a namespace's Pod Security level.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-operator
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [namespaces, nodes]}
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-operator'
  variables:
    - name: own
      expression: >-
        request.resource.resource == 'nodes'
          ? ['schoolbell.dev/profile', 'schoolbell.dev/upgrade-deferred', 'nvidia.com/gpu-driver-upgrade.skip']
          : ['schoolbell.dev/observed']
    - name: labels
      expression: "[dyn(oldObject), dyn(object)].map(it, it.metadata.?labels.orValue({}))"
  validations:
    - expression: >-
        variables.labels.all(labels, labels.all(key,
          key in variables.own || variables.labels[0][?key] == variables.labels[1][?key]))
        && dyn(object).?spec == dyn(oldObject).?spec
        && dyn(object).metadata.?annotations == dyn(oldObject).metadata.?annotations
        && dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences
        && dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers
      messageExpression: "'Schoolbell may change only the labels that it owns here: ' + variables.own.join(', ')"
      reason: Forbidden
    - expression: >-
        'schoolbell.dev/upgrade-deferred' in variables.labels[0]
        || !('nvidia.com/gpu-driver-upgrade.skip' in variables.labels[0])
        || (!('schoolbell.dev/upgrade-deferred' in variables.labels[1])
          && variables.labels[0][?'nvidia.com/gpu-driver-upgrade.skip'] == variables.labels[1][?'nvidia.com/gpu-driver-upgrade.skip'])
      message: Schoolbell may not take over a label nvidia.com/gpu-driver-upgrade.skip that an administrator has set.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: schoolbell-operator
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  policyName: schoolbell-operator
  validationActions: [Deny]
