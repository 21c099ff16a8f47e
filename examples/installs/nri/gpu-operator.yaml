# Helm values for NVIDIA's GPU Operator, beside those in docs/install.md. Not tested on real GPUs.
cdi: {enabled: true, nriPluginEnabled: true}
toolkit:
  env:
    - {name: ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED, value: "false"}
    # Schoolbell's namespace. The plugin gives management devices to no other but its own.
    - {name: NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES, value: schoolbell-system}
