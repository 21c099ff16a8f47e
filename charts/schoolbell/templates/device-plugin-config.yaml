{{- /*
A configuration of NVIDIA's device plugin for every mode and count, because a label that names a
missing key crashes the plugin's sidecar. The plugin never re-reads a key that was edited, so a
key's name must say all that it holds.
*/ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: schoolbell-device-plugin
  namespace: {{ .Values.nvidia.namespace | default .Release.Namespace | quote }}
  labels: {{- include "schoolbell.labels" . | nindent 4 }}
  annotations:
    # NVIDIA's pods mount it, and could not start without it.
    helm.sh/resource-policy: keep
data:
  # Whole GPUs, or with MIG on, their slices.
  schoolbell-whole: |
    version: v1
    flags: {migStrategy: single}
  # For nodes outside every pool that serve slices of several sizes, as nvidia.com/mig-*.
  schoolbell-mixed: |
    version: v1
    flags: {migStrategy: mixed}
  {{- with .Values.nvidia.extraConfigs }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- range $mode, $kind := dict "time-slice" "timeSlicing" "mps" "mps" }}
  {{- range $seats := untilStep 2 49 1 }}
  schoolbell-{{ $mode }}-{{ $seats }}: |
    version: v1
    flags: {migStrategy: single}
    sharing:
      {{ $kind }}:
        failRequestsGreaterThanOne: true
        resources: [{name: nvidia.com/gpu, replicas: {{ $seats }}}]
  {{- end }}
  {{- end }}
