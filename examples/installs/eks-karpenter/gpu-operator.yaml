# Helm values for NVIDIA's GPU Operator on Amazon Linux 2023. Not tested on EKS.
# The image has the driver and the toolkit, and AWS requires that the GPU Operator leave both alone.
driver: {enabled: false}
toolkit: {enabled: false}
mig: {strategy: single}
devicePlugin:
  config: {name: schoolbell-device-plugin, default: schoolbell-whole}
  # The nodes' runtime must be told to read these mounts: see docs/platforms.md.
  env:
    - {name: DEVICE_LIST_STRATEGY, value: volume-mounts}
cdi: {enabled: false}
migManager:
  env:
    - {name: WITH_REBOOT, value: "true"}
