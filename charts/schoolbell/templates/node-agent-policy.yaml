# An agent shares its node with students' code, so its token must be worth little beyond that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-node-agent
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
      - {apiGroups: [schoolbell.dev], apiVersions: ["*"], operations: [UPDATE], resources: [gpunodes/status]}
  matchConditions:
    - name: by-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-node-agent'
  variables:
    - name: isNode
      expression: request.resource.resource == 'nodes'
    - name: before
      expression: "[dyn(oldObject).metadata.?labels.orValue({}), dyn(oldObject).metadata.?annotations.orValue({})]"
    - name: after
      expression: "[dyn(object).metadata.?labels.orValue({}), dyn(object).metadata.?annotations.orValue({})]"
    - name: changedKeys
      expression: >-
        [0, 1].map(i,
          variables.before[i].filter(key, !(key in variables.after[i])) +
          variables.after[i].filter(key, !(key in variables.before[i]) || variables.before[i][key] != variables.after[i][key]))
  validations:
    # The token that a kubelet gives a pod names the pod's node. Any other reaches none.
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [request.name]
      message: Schoolbell's node agent may change only its own node
    - expression: >-
        !variables.isNode || variables.changedKeys[0].all(key, key.startsWith('nvidia.com/gpu.deploy.') ||
          key in ['nvidia.com/device-plugin.config', 'nvidia.com/mig.config', 'nvidia.com/mig.config.state'])
      message: Schoolbell's node agent may change only the labels that configure NVIDIA's software
    - expression: >-
        !variables.isNode || (
          variables.changedKeys[1].all(key, key in ['schoolbell.dev/cordoned', 'schoolbell.dev/switched'] ||
            (!(key in variables.after[1]) &&
              key in ['schoolbell.dev/clear-fault', 'nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable'])) &&
          dyn(object).spec.?taints == dyn(oldObject).spec.?taints &&
          dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences &&
          dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers)
      message: Schoolbell's node agent may cordon a node and mark it so, and nothing more
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: schoolbell-node-agent
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  policyName: schoolbell-node-agent
  validationActions: [Deny]
