# Karpenter's side of pool.yaml. Not tested on EKS, nor checked against Karpenter's schema.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: teaching
spec:
  template:
    spec:
      # Yours, with an Amazon Linux image and a disk that holds every course's images.
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu}
      # Expiry ignores do-not-disrupt, and would end a running notebook. These nodes leave after class anyway.
      expireAfter: Never
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [g4dn.2xlarge, g6.2xlarge]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      taints:
        - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  disruption:
    # Schoolbell packs the students, and lets a node go by leaving it empty.
    consolidationPolicy: WhenEmpty
    consolidateAfter: 1m
