image:
  # Where you pushed the image that the Dockerfile builds, such as registry.example/schoolbell.
  # Every GPU node must be able to pull it from the namespace of every course.
  repository: ""
  # Unset, the chart's appVersion.
  tag: ""
  # Such as sha256:0a1b..., in place of the tag.
  digest: ""
  # Always, IfNotPresent or Never. Unset, Kubernetes chooses by the tag.
  pullPolicy: ""

# Secrets in Schoolbell's namespace, each as {name: registry}.
imagePullSecrets: []

# Added to the securityContext of the chart's pods, such as {runAsUser: 1000}. The image's own user is 65532.
podSecurityContext: {}

admission:
  # The ResourceClaimTemplates, by name, that pods in joined namespaces may use. List only those for
  # devices other than GPUs, such as network cards. Every other claim is refused.
  allowedClaimTemplates: []

memoryLimit:
  # Pods of a profile with gpuMemoryPerSeat copy HAMi-core from this image, which is warmed with their class's own. Every GPU node
  # must be able to pull it from the namespace of every course. It needs sh, cp and one /k8s-vgpu/lib/nvidia/libvgpu.so*.
  image: projecthami/hami:v2.9.0

operator:
  # One leads. All serve the webhook, without which no GPU pod of a joined namespace can be made.
  replicas: 2
  # text or json.
  logFormat: json
  # A level, or a filter as RUST_LOG takes it.
  logLevel: info
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  # Unset, replicas are spread over nodes and zones where that is possible.
  topologySpreadConstraints: []
  priorityClassName: schoolbell-critical
  podLabels: {}
  podAnnotations: {}
  # More variables, such as SCHOOLBELL_FEED_PROXY from a Secret.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

agent:
  # Without it nothing is switched or measured, so every node group needs a fixedProfile.
  enabled: true
  # The runtime that gives a container NVIDIA's library and devices. Leave it empty where that is
  # the nodes' default runtime.
  runtimeClassName: nvidia
  # Lets the agent reset a compute mode that MPS left exclusive, which takes root and CAP_SYS_ADMIN.
  # Without it, such a node stays closed until somebody resets the mode or reboots it.
  runAsRoot: false
  # Runs it as root with every device of the node. MIG needs this where NVIDIA's toolkit is in jit-cdi
  # mode, as on Amazon Linux 2023.
  privileged: false
  # Where no runtime brings the library: the node's folder that has it in lib64, which on GKE is
  # /home/kubernetes/bin/nvidia. It needs privileged.
  driverRoot: ""
  # Grants it a SecurityContextConstraints of its own. That is done anyway if Helm finds OpenShift's API.
  openshift: false
  # The XID errors that do not close a node, in place of the usual list in docs/troubleshooting.md.
  ignoredXids: null
  # A node is a GPU node if it has any one of these labels.
  gpuNodeLabels:
    - {key: nvidia.com/gpu.present, operator: In, values: ["true"]}
    - {key: cloud.google.com/gke-accelerator, operator: Exists}
    - {key: karpenter.k8s.aws/instance-gpu-manufacturer, operator: In, values: [nvidia]}
    - {key: kubernetes.azure.com/accelerator, operator: In, values: [nvidia]}
  # Narrows those down.
  nodeSelector: {}
  tolerations:
    - {operator: Exists}
  # Adds each pod's name to its metrics. JupyterHub's pod names hold the students' names.
  podNamesInMetrics: false
  logFormat: json
  logLevel: info
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}
  priorityClassName: schoolbell-critical
  podLabels: {}
  podAnnotations: {}
  extraEnv: []

webhook:
  # The pods' port. The firewall of a private GKE cluster lets the control plane reach only this and 443.
  port: 10250
  # For the MutatingWebhookConfiguration.
  annotations: {}
  certManager:
    # Takes the certificate from cert-manager. Otherwise the operator makes and rotates its own.
    enabled: false
    # Such as {kind: ClusterIssuer, name: campus}. It must fill in ca.crt. Unset, the chart makes an
    # authority of its own.
    issuerRef: {}
  # For an operator that runs outside the cluster: where the API server reaches it, such as
  # https://127.0.0.1:8443/admit. The chart then runs no pods.
  url: ""
  # With url: the certificate that signed the operator's, as base64 of its PEM text.
  caBundle: ""

calendars:
  # The namespaces in which the operator may read a Secret by name, for calendar.secretKeyRef.
  secretNamespaces: []
  # Where feeds may come from though the address is private: names, *.domains, addresses or CIDR ranges.
  allowedHosts: []
  # Certificate authorities to trust for feeds beside the system's, as PEM text.
  ca: ""
  # A proxy for feeds alone, such as http://proxy.example:3128, and the hosts to reach without it.
  proxy: ""
  noProxy: []
  # How often each feed is fetched, and the longest that one fetch may take.
  refresh: 15m
  timeout: 30s

# What the pools' prices are in, as the dashboard writes it: a sign such as $, or a code such as CHF.
currency: ""

dashboard:
  # It has no login. Unless service is on, only `kubectl port-forward` reaches it.
  enabled: true
  # Shows students' names and their pods' to all who can open it.
  showNames: false
  # A ClusterIP Service, for an authenticating proxy. Let only that in, with networkPolicy.dashboardFrom.
  service: false
  # The host names under which a proxy asks for it, beside localhost and the Service's own.
  hosts: []

# Owners of batch pods beside Job. The operator watches a kind, and has rights to it, only if it is true here and was
# installed when the chart was. Upgrade the release after you install one.
owners:
  jobSet: true
  trainJob: true
  pyTorchJob: true
  ray: true
  kueue: true

autoscaler:
  # Where the autoscaler reports an order that failed, with the cloud's own error: cluster-autoscaler's
  # namespace, or default for Karpenter. The operator gets a Role there to read events. Unset, it reads none.
  namespace: kube-system

nvidia:
  # The namespace of NVIDIA's device plugin, usually gpu-operator. It must exist: the plugin's
  # configurations are put there. Unset, they go into Schoolbell's own.
  namespace: ""
  # The plugin reads one ConfigMap, so configurations for nodes outside every pool go here, as name: text.
  extraConfigs: {}

networkPolicy:
  # Closes every port of Schoolbell's pods but the webhook's and the metrics'.
  enabled: false
  # Who may reach each, as NetworkPolicy peers. Empty is anyone. The webhook's caller is the API server.
  webhookFrom: []
  metricsFrom: []
  # With dashboard.service. Empty is no one.
  dashboardFrom: []

monitoring:
  # This and prometheusRule need the Prometheus Operator's CRDs. Its selectors may ask for labels.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap, with the label that Grafana's sidecar looks for.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
