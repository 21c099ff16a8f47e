# Helm values for OpenShift with NVIDIA's GPU Operator. Not tested on OpenShift.
image:
  repository: registry.example/schoolbell
nvidia:
  namespace: nvidia-gpu-operator
agent:
  openshift: true
  # SELinux keeps an ordinary container from reading which pod another process is in.
  privileged: true
  # The toolkit hooks into CRI-O's own runtime. If `oc get runtimeclass nvidia` finds one, remove this line.
  runtimeClassName: ""
