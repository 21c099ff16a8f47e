# Helm values for a campus's own machines, with NVIDIA's GPU Operator and the Prometheus Operator.
# Not tested on real GPUs. docs/install.md has the GPU Operator's own values.
image:
  repository: registry.example/schoolbell
nvidia:
  namespace: gpu-operator
agent:
  # No autoscaler replaces a node that MPS has left exclusive, so the agent must repair it.
  runAsRoot: true
calendars:
  # The LMS has a private address.
  allowedHosts: [lms.university.example]
networkPolicy:
  enabled: true
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
monitoring:
  serviceMonitor: {enabled: true}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true}
