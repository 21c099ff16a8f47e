{{/* The kinds beside Job that own batch pods, where they are installed and enabled. `switch` is the field of the spec that suspends one. */}}
{{- define "schoolbell.ownerKinds" -}}
{{- $all := list
  (dict "by" "jobSet" "kind" "JobSet" "group" "jobset.x-k8s.io" "version" "v1alpha2" "switch" "suspend")
  (dict "by" "trainJob" "kind" "TrainJob" "group" "trainer.kubeflow.org" "version" "v1alpha1" "switch" "suspend")
  (dict "by" "pyTorchJob" "kind" "PyTorchJob" "group" "kubeflow.org" "version" "v1" "switch" "runPolicy")
  (dict "by" "ray" "kind" "RayJob" "group" "ray.io" "version" "v1" "switch" "suspend")
  (dict "by" "ray" "kind" "RayCluster" "group" "ray.io" "version" "v1" "switch" "suspend")
  (dict "by" "kueue" "kind" "Workload" "group" "kueue.x-k8s.io" "version" "v1beta2" "switch" "active") }}
{{- $found := list }}
{{- range $all }}
{{- if and (get ($.Values.owners | default dict) .by) ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" .group .version .kind)) }}
{{- $found = append $found (set . "resource" (print (lower .kind) "s")) }}
{{- end }}
{{- end }}
{{- toJson $found }}
{{- end }}

{{/* An admission rule for each of those that people make. Takes the root and the operations. */}}
{{- define "schoolbell.ownerRules" -}}
{{- range include "schoolbell.ownerKinds" (first .) | fromJsonArray }}
{{- if ne .by "kueue" }}
- {apiGroups: [{{ .group }}], apiVersions: [{{ .version }}], operations: [{{ last $ }}], resources: [{{ .resource }}]}
{{- end }}
{{- end }}
{{- end }}
