# Keeps pods in joined namespaces from getting round the gate. It runs inside the API server, and
# so holds while the operator is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-seats
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-operator'
  variables:
    - name: creating
      expression: request.operation == 'CREATE'
    - name: asksForGpu
      expression: {{ include "schoolbell.asksForGpu" "object" | quote }}
    - name: gated
      expression: object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'schoolbell.dev/seat')
    - name: changedLabels
      expression: >-
        ['course', 'section', 'budget', 'profile', 'tier', 'group'].map(name, 'schoolbell.dev/' + name).filter(key,
        object.metadata.?labels[?key].orValue('') != oldObject.metadata.?labels[?key].orValue(''))
    - name: changedAnnotations
      expression: >-
        ['seated-at', 'terms', 'grant', 'node', 'gpu-memory-mib', 'gpu-memory-limit', 'leave-by', 'evict-at', 'evict-reason', 'evict-message', 'place'].map(name, 'schoolbell.dev/' + name).filter(key,
        object.metadata.?annotations[?key].orValue('') != (variables.creating ? '' : oldObject.metadata.?annotations[?key].orValue('')))
    - name: changedTerms
      expression: >-
        ['schoolbell.dev/user', 'hub.jupyter.org/username', 'schoolbell.dev/min-runtime', 'schoolbell.dev/group-size'].filter(key,
        object.metadata.?annotations[?key].orValue('') != oldObject.metadata.?annotations[?key].orValue(''))
    - name: annotationBytes
      expression: >-
        [object, oldObject].map(pod, pod.metadata.?annotations.orValue({})).map(all,
        all.map(key, size(key) + size(bytes(all[key]))).sum())
    # Those who run `kubectl schoolbell release`.
    - name: mayLiftGates
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:schoolbell-release'
        || authorizer.group('*').resource('*').check('*').allowed()
  validations:
    - expression: "!variables.creating || !variables.asksForGpu || (variables.gated && !has(object.spec.nodeName))"
      message: A pod that asks for a GPU must wait for its seat. Leave spec.nodeName out, and keep the scheduling gate schoolbell.dev/seat.
      reason: Forbidden
    - expression: >-
        variables.creating || variables.gated
        || !oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'schoolbell.dev/seat')
        || variables.mayLiftGates
      message: Only Schoolbell lifts the scheduling gate schoolbell.dev/seat. `kubectl schoolbell why POD` tells what the pod waits for.
      reason: Forbidden
    - expression: variables.creating || !variables.asksForGpu || size(variables.changedLabels) == 0
      messageExpression: "'The label ' + variables.changedLabels[0] + ' decides the seat, and cannot be changed. Make the pod again with the label that you want.'"
      message: The schoolbell.dev labels decide the seat, and cannot be changed.
      reason: Forbidden
    - expression: variables.creating || !variables.asksForGpu || size(variables.changedTerms) == 0
      messageExpression: "'The annotation ' + variables.changedTerms[0] + ' decides who is charged or for what, and cannot be changed. Make the pod again with the annotation that you want.'"
      message: The annotations that decide who is charged or for what cannot be changed.
      reason: Forbidden
    - expression: "!variables.asksForGpu || size(variables.changedAnnotations) == 0"
      messageExpression: "'Only Schoolbell sets the annotation ' + variables.changedAnnotations[0] + '. Leave it as it is.'"
      message: Only Schoolbell sets the annotations that describe a seat.
      reason: Forbidden
    # Kubernetes allows 256 KiB, and a pod that cannot be warned cannot be evicted.
    - expression: >-
        variables.creating || !variables.asksForGpu
        || variables.annotationBytes[0] <= 254 * 1024 || variables.annotationBytes[0] <= variables.annotationBytes[1]
      message: A GPU pod's annotations may take 254 KiB, so that Schoolbell has room for its own. Keep large data in a ConfigMap.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-seats") }}
