# A pool that grows from no nodes through the cluster's own autoscaler, and a namespace that uses it.
apiVersion: schoolbell.dev/v1alpha1
kind: GpuPool
metadata:
  name: teaching
spec:
  nodeGroups:                                 # in order of preference
    - name: t4
      nodeSelector: {cloud.example/group: t4} # your cloud's label for the node group
      node: {gpuModel: T4, gpus: 1, gpuMemory: 16Gi, cpu: "8", memory: 30Gi}
      maxNodes: 25
      pricePerHour: 0.73
    - name: a100
      nodeSelector: {cloud.example/group: a100}
      node: {gpuModel: A100-80GB, gpus: 4, gpuMemory: 80Gi, cpu: "48", memory: 680Gi}
      maxNodes: 1
      pricePerHour: 20
  profiles:                                   # the first is the default
    - {name: light, mode: TimeSlice, seatsPerGpu: 2, gpuMemoryPerSeat: 7Gi}
    - {name: isolated, mode: MIG, migProfile: 1g.10gb, nodeGroups: [a100]}
    - {name: whole, mode: Exclusive}
  timing:
    lead: 30m                                 # nodes are asked for this long before a class
---
apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels:
    schoolbell.dev/pool: teaching             # GPU pods here get their seats from the pool
