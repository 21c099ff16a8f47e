# Helm values for AKS with NVIDIA's GPU Operator, on node pools made with `--gpu-driver none`. Not tested on AKS.
# docs/install.md has the GPU Operator's own values.
image:
  repository: registry.example/schoolbell
nvidia:
  namespace: gpu-operator
operator:
  # On the system node pool, which does not scale to zero.
  nodeSelector: {kubernetes.azure.com/mode: system}
  tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
