# Keeps a person from having another charged for a GPU, by a pod or by anything that makes pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-users
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    resourceRules:
      # The policy schoolbell-seats keeps a pod's user from being changed.
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      {{- include "schoolbell.workloadRules" . | nindent 6 }}
      - {apiGroups: [kubeflow.org], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [notebooks]}
      {{- include "schoolbell.ownerRules" (list . "CREATE, UPDATE") | indent 6 }}
  matchConditions:
    - name: a-person
      expression: >-
        !request.userInfo.username.startsWith('system:serviceaccount:')
        && request.userInfo.username != 'system:kube-controller-manager'
  variables:
    # These name their user themselves, whatever their templates say.
    - name: isOwner
      expression: "!(request.kind.group in ['', 'apps', 'batch']) && request.kind.kind != 'Notebook'"
    - name: pods
      expression: {{ include "schoolbell.podsOfRequest" . | quote }}
    - name: onGpus
      expression: {{ printf "variables.pods.map(pod, %s)" (include "schoolbell.asksForGpu" "pod") | quote }}
    # A Notebook's pod gets the Notebook's own metadata.
    - name: named
      expression: >-
        request.kind.kind != 'Notebook' && !variables.isOwner ? variables.pods : (request.operation == 'CREATE' ? [dyn(object)] : [dyn(object), dyn(oldObject)])
    - name: names
      expression: >-
        variables.named.map(it, (['schoolbell.dev/user', 'hub.jupyter.org/username', 'notebooks.kubeflow.org/creator']
        .map(key, string(it.?metadata.?annotations[?key].orValue('')).trim())
        + [string(it.?metadata.?labels[?'com.coder.user.username'].orValue(''))]).filter(name, name != ''))
    # Anyone may go on editing what a colleague made, as long as its user stays.
    - name: judged
      expression: >-
        (variables.isOwner || variables.onGpus[0])
        && (request.operation == 'CREATE' || variables.names[0] != variables.names[1] || !variables.isOwner && !variables.onGpus[1])
    - name: administrator
      expression: authorizer.group('*').resource('*').check('*').allowed()
  validations:
    - expression: "!variables.judged || variables.names[0].all(name, name == request.userInfo.username) || variables.administrator"
      messageExpression: >-
        'Only service accounts and cluster administrators may name another user. Leave out the annotations schoolbell.dev/user and hub.jupyter.org/username, or set them to '
        + request.userInfo.username + '.'
      message: Only service accounts and cluster administrators may name another user.
      reason: Forbidden
    - expression: >-
        !variables.judged || !(request.kind.kind in ['Pod', 'Job']) || variables.administrator
        || ['schoolbell.dev/user', 'hub.jupyter.org/username'].exists(key, string(variables.pods[0].?metadata.?annotations[?key].orValue('')).trim() != '')
      messageExpression: "'A GPU pod or Job must name its user. Set the annotation schoolbell.dev/user of its pods to ' + request.userInfo.username + '.'"
      message: A GPU pod or Job must name its user in the annotation schoolbell.dev/user.
      reason: Forbidden
    - expression: "!variables.judged || !variables.isOwner || request.operation == 'CREATE' || size(variables.names[0]) > 0 || variables.administrator"
      message: The annotation schoolbell.dev/user says whom this is charged to, and cannot be removed.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-users") }}
