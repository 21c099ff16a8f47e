# Helm values for a GPU Operator that has cdi.nriPluginEnabled. Not tested on real GPUs.
# Give the GPU Operator the values in gpu-operator.yaml too.
image:
  repository: registry.example/schoolbell
nvidia:
  namespace: gpu-operator
agent:
  # With NRI there is no RuntimeClass, and an annotation asks for the GPUs.
  runtimeClassName: ""
  podAnnotations:
    nvidia.cdi.k8s.io/container.agent: management.nvidia.com/gpu=all
