# Helm values for GKE Standard with Google's own driver and device plugin. Not tested on GKE.
image:
  repository: registry.example/schoolbell
agent:
  # GKE fixes the sharing, so the agent only measures. It reaches the GPUs as Google's own plugin does.
  runtimeClassName: ""
  driverRoot: /home/kubernetes/bin/nvidia
  privileged: true
