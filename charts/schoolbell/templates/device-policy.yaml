{{- $allowed := toJson .Values.admission.allowedClaimTemplates -}}
# In joined namespaces nvidia.com/gpu is the only way to a GPU, because no other is gated or charged.
# Workloads are judged too, so that their author hears of it and not only their controller.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-devices
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers]}
      {{- include "schoolbell.workloadRules" . | nindent 6 }}
  # Each of the first variables has a list for the new pod, and in an update one for the old. Only
  # what a request adds is refused, so that what is there from before can still be scaled and removed.
  variables:
    - name: pods
      expression: {{ include "schoolbell.podsOfRequest" . | quote }}
    - name: containers
      expression: >-
        variables.pods.map(pod, pod.spec.containers + pod.spec.?initContainers.orValue([]) + pod.spec.?ephemeralContainers.orValue([]))
    - name: claims
      expression: >-
        variables.pods.map(pod, pod.spec.?resourceClaims.orValue([]).filter(claim,
        !(claim.?resourceClaimTemplateName.orValue('') in {{ $allowed }})))
    # A device class needs no limit, so requests are read too. NVIDIA's network cards share the prefix nvidia.com.
    - name: resources
      expression: >-
        variables.containers.map(all, all.map(c,
        [c.?resources.?limits.orValue({}), c.?resources.?requests.orValue({})].map(amounts, amounts.filter(name,
        string(amounts[name]) != '0' && name.matches(
        r'^(nvidia\.com/(mig-.+|gpu.+|[pv]gpu)|volcano\.sh/vgpu-.+|aliyun\.com/gpu-.+|deviceclass\.resource\.kubernetes\.io/.+)$'))
        ).map(names, size(names) > 0, names[0])).map(names, size(names) > 0, names[0]))
    # KAI's fractions, and devices that the container runtime or an NRI plugin would inject.
    - name: annotations
      expression: >-
        variables.pods.map(pod, pod.?metadata.?annotations.orValue({})).map(all, all.map(key, key.matches(
        r'^(gpu-fraction|gpu-memory)$|^(([^/]+\.)?cdi\.k8s\.io|(cdi-)?devices\.(nri\.io|noderesource\.dev|gke\.io))(/|$)'),
        [string(key), string(all[key])]))
    - name: settings
      expression: >-
        variables.containers.map(all, all.map(c, c.?env.orValue([]).filter(it, it.name == 'NVIDIA_VISIBLE_DEVICES'
        && (has(it.valueFrom) || !(it.?value.orValue('') in ['', 'none', 'void']))).map(it, [dyn(c.name), dyn(it)])).filter(found, size(found) > 0))
    - name: mounts
      expression: >-
        variables.containers.map(all, all.map(c, c.?volumeMounts.orValue([]).exists(it,
        it.mountPath.matches('(^|/)nvidia-container-devices(/|$)')), c.name))
    {{- range list "claims" "resources" "annotations" "settings" "mounts" }}
    - name: new{{ title . }}
      expression: variables.{{ . }}[0].filter(it, request.operation == 'CREATE' || !(it in variables.{{ . }}[1]))
    {{- end }}
  validations:
    - expression: size(variables.newClaims) == 0
      messageExpression: >-
        'The resource claim ' + string(variables.newClaims[0].name) + ' could take a GPU with no seat. Ask for nvidia.com/gpu under resources.limits. '
        + 'For another kind of device, ask the platform team to list its claim template in the chart value admission.allowedClaimTemplates.'
      reason: Forbidden
    - expression: size(variables.newResources) == 0
      messageExpression: >-
        'The resource ' + string(variables.newResources[0]) + ' would take a GPU with no seat. Ask for nvidia.com/gpu under resources.limits instead. '
        + 'The profile of the course, or the label schoolbell.dev/profile, says how much of a GPU that is.'
        + (variables.newResources[0] == 'nvidia.com/gpucores' ? ' If HAMi added it, the namespace needs the label hami.io/webhook=ignore.' : '')
      reason: Forbidden
    - expression: size(variables.newAnnotations) == 0
      messageExpression: >-
        'The annotation ' + variables.newAnnotations[0][0] + ' could take a GPU with no seat. Remove it, and ask for nvidia.com/gpu under resources.limits.'
      reason: Forbidden
    - expression: size(variables.newSettings) == 0
      message: NVIDIA_VISIBLE_DEVICES would reach GPUs that this pod was not given. Remove it or set it to void, and ask for nvidia.com/gpu under resources.limits.
      reason: Forbidden
    - expression: size(variables.newMounts) == 0
      message: A mount under /var/run/nvidia-container-devices would reach GPUs that this pod was not given. Remove it, and ask for nvidia.com/gpu under resources.limits.
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-devices") }}
{{- if .Values.admission.allowedClaimTemplates }}
---
# Anyone who may edit a namespace could otherwise put a GPU behind an allowed name. A template's spec cannot be changed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: schoolbell-claim-templates
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector: {{- include "schoolbell.joined" . | nindent 6 }}
    resourceRules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [CREATE], resources: [resourceclaimtemplates]}
  validations:
    - expression: >-
        !(object.metadata.name in {{ $allowed }})
        || authorizer.group('resource.k8s.io').resource('deviceclasses').check('create').allowed()
      messageExpression: "'Pods may use the claim template ' + object.metadata.name + ' with no seat, so only those who may create DeviceClasses may make it. Ask the platform team.'"
      reason: Forbidden
---
{{ include "schoolbell.binding" (list . "schoolbell-claim-templates") }}
{{- end }}
