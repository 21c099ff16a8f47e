# Generated from crds/ by `cargo run --bin crdgen`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: gpupools.schoolbell.dev
spec:
  group: schoolbell.dev
  names:
    categories:
    - schoolbell
    kind: GpuPool
    plural: gpupools
    shortNames:
    - gp
    singular: gpupool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.nodesRequested
      name: Requested
      priority: 1
      type: integer
    - jsonPath: .status.seatsInUse
      name: In-Use
      type: integer
    - jsonPath: .status.seatsReady
      name: Seats-Ready
      type: integer
    - jsonPath: .status.podsWaiting
      name: Waiting
      type: integer
    - jsonPath: .status.next.course
      name: Next-Class
      type: string
    - jsonPath: .status.next.start
      name: At
      type: string
    - jsonPath: .status.costPerHour
      name: Cost/h
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.observeOnly
      name: Observe-Only
      priority: 1
      type: boolean
    - jsonPath: .status.problem
      name: Problem
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          GPU nodes that courses share. A namespace joins with the label
          schoolbell.dev/pool set to this name.
        properties:
          spec:
            description: The pool's nodes, profiles and timing.
            properties:
              fairShare:
                default:
                  defaultMinRuntime: 30m
                  lookback: 7d
                  maxMinRuntime: 8h
                description: How time between classes is shared.
                properties:
                  defaultMinRuntime:
                    default: 30m
                    description: >-
                      How long a notebook outside class is sure of its seat, as is other work with no
                      schoolbell.dev/min-runtime annotation.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                  lookback:
                    default: 7d
                    description: How far back use counts when budgets and users are ranked.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                  maxMinRuntime:
                    default: 8h
                    description: >-
                      The longest minimum runtime that a pod may ask for. A notebook outside class
                      starts only on a node that has no maintenance for this long.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                type: object
              nodeGroups:
                description: >-
                  Groups of alike nodes, in order of preference. A later one is used when those
                  before it are at maxNodes, or bring no more nodes.
                items:
                  properties:
                    fixedProfile:
                      description: >-
                        The profile that the cloud set when it made the group, as GKE does. Its nodes
                        are used as they are, and never switched or packed.
                      maxLength: 63
                      type: string
                    maxNodes:
                      description: >-
                        The most nodes to ask for. For a fixed fleet it is the size that previews
                        assume.
                      format: int32
                      maximum: 5000.0
                      minimum: 0.0
                      type: integer
                    minNodes:
                      default: 0
                      description: Nodes to keep at all times.
                      format: int32
                      maximum: 5000.0
                      minimum: 0.0
                      type: integer
                    name:
                      description: Its name within the pool.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: "must be usable as a label value: letters and digits, with '-', '_' or '.' between them"
                        rule: self.matches('^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$')
                    node:
                      description: What one node has allocatable. A real node's figures replace these.
                      properties:
                        cpu:
                          description: Cores, such as 8 or 7910m.
                          minimum: 0.0
                          pattern: ^[0-9]*[.]?[0-9]+m?$
                          x-kubernetes-preserve-unknown-fields: true
                        gpuMemory:
                          description: The memory of one card, such as 16Gi.
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be an amount of memory, such as 512Mi or 4Gi
                            rule: string(self).matches('^[0-9]*[.]?[0-9]+([KMGTP]i|[kMGTP])?$')
                        gpuModel:
                          description: >-
                            The card, such as T4, L4 or A100-80GB. It tells which MIG profiles the node can
                            take.
                          maxLength: 64
                          minLength: 1
                          type: string
                        gpus:
                          description: The number of cards.
                          format: int32
                          maximum: 64.0
                          minimum: 1.0
                          type: integer
                        memory:
                          description: Main memory, such as 30Gi.
                          maxLength: 32
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be an amount of memory, such as 512Mi or 4Gi
                            rule: string(self).matches('^[0-9]*[.]?[0-9]+([KMGTP]i|[kMGTP])?$')
                      required:
                      - cpu
                      - gpuModel
                      - gpus
                      - memory
                      type: object
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: >-
                        Labels that pick out the group's nodes, and that the autoscaler knows before a
                        node exists. With Karpenter they must fix the machine type.
                      maxProperties: 16
                      type: object
                      x-kubernetes-validations:
                      - message: >-
                          an empty selector would take in every node of the cluster; give a label that
                          only this group's nodes have
                        rule: size(self) > 0
                    pricePerHour:
                      default: 0.0
                      description: What one node costs an hour.
                      format: double
                      maximum: 1000000000.0
                      minimum: 0.0
                      type: number
                    scaling:
                      default:
                        mode: Placeholder
                      description: How the group gets its nodes.
                      properties:
                        mode:
                          default: Placeholder
                          description: "Placeholder: small pods make the cluster's autoscaler add nodes and keep them. None: a fixed fleet."
                          enum:
                          - Placeholder
                          - None
                          type: string
                      type: object
                    tolerations:
                      description: >-
                        Given to Schoolbell's own pods and to those that it seats here. nvidia.com/gpu
                        is always tolerated.
                      items:
                        description: >-
                          The pod this Toleration is attached to tolerates any taint that matches the
                          triple <key,value,effect> using the matching operator <operator>.
                        properties:
                          effect:
                            description: >-
                              Effect indicates the taint effect to match. Empty means match all taint
                              effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: >-
                              Key is the taint key that the toleration applies to. Empty means match all
                              taint keys. If the key is empty, operator must be Exists; this combination means to
                              match all values and all keys.
                            type: string
                          operator:
                            description: >-
                              Operator represents a key's relationship to the value. Valid operators are
                              Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                              that a pod can tolerate all taints of a particular category.
                            type: string
                          tolerationSeconds:
                            description: >-
                              TolerationSeconds represents the period of time the toleration (which must be
                              of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                              default, it is not set, which means tolerate the taint forever (do not evict). Zero
                              and negative values will be treated as 0 (evict immediately) by the system.
                            format: int64
                            type: integer
                          value:
                            description: >-
                              Value is the taint value the toleration matches to. If the operator is Exists,
                              the value should be empty, otherwise just a regular string.
                            type: string
                        type: object
                      maxItems: 16
                      type: array
                    unavailable:
                      description: >-
                        Planned maintenance. Classes are seated elsewhere, no minimum runtime runs into
                        it, and Jobs are suspended before it. Schoolbell drains no node itself.
                      items:
                        properties:
                          from:
                            description: When it begins, such as 2027-03-20T08:00:00Z.
                            format: date-time
                            type: string
                          nodes:
                            description: "How many of the group's nodes are out. status.unavailable names them. Default: all."
                            format: int32
                            maximum: 5000.0
                            minimum: 1.0
                            type: integer
                          to:
                            description: When the nodes are back.
                            format: date-time
                            type: string
                        required:
                        - from
                        - to
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .to
                          message: to must be later than from
                          rule: self.from < self.to
                      maxItems: 32
                      type: array
                  required:
                  - name
                  - nodeSelector
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .minNodes
                    message: minNodes must not be above maxNodes
                    rule: "!has(self.maxNodes) || self.minNodes <= self.maxNodes"
                  - fieldPath: .maxNodes
                    message: >-
                      set maxNodes, the most that you will pay for; or for a fixed fleet set
                      scaling.mode to None
                    rule: self.scaling.mode == 'None' || has(self.maxNodes)
                  - fieldPath: .node
                    message: >-
                      describe one node, so that Schoolbell knows how many to ask for; or for a fixed
                      fleet set scaling.mode to None
                    rule: self.scaling.mode == 'None' || has(self.node)
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each node group needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              observeOnly:
                description: >-
                  Plan, meter and report, and change no pod or node. Pods in its namespaces are
                  then neither gated nor refused.
                type: boolean
              profiles:
                description: The ways of cutting a GPU into seats. The first is the default.
                items:
                  properties:
                    gpuMemoryPerSeat:
                      description: >-
                        A hard limit on the GPU memory of all of a seat's processes, such as 5Gi, for
                        TimeSlice. The limits of a card's seats may add up to four times its memory.
                        Unset, nothing is limited.
                      maxLength: 32
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be an amount of memory, such as 512Mi or 4Gi
                        rule: string(self).matches('^[0-9]*[.]?[0-9]+([KMGTP]i|[kMGTP])?$')
                    maxSeatsPerGpu:
                      description: "The most seats on each GPU that a class may be packed to when no node group has more nodes to give: from seatsPerGpu to 48, for TimeSlice and MPS. Each seat then has less memory, unless gpuMemoryPerSeat is set. Unset, no class is packed."
                      format: int32
                      minimum: 0.0
                      type: integer
                    migProfile:
                      description: The slice that each GPU is filled with, for MIG, such as 1g.10gb.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be a MIG profile, such as 1g.10gb or 3g.40gb
                        rule: self.matches('^[1-9]g[.][1-9][0-9]{0,3}gb$')
                    mode:
                      description: "TimeSlice: seats take turns, and share the memory. MPS: they run together, with a memory limit on each process. MIG: each is a slice of the hardware. Exclusive: each is a whole GPU."
                      enum:
                      - TimeSlice
                      - MPS
                      - MIG
                      - Exclusive
                      type: string
                    name:
                      description: The name by which courses and pods ask for it.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: "must be usable as a label value: letters and digits, with '-', '_' or '.' between them"
                        rule: self.matches('^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$')
                    nodeGroups:
                      description: "The node groups that may be cut this way. Default: all that can."
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 16
                      type: array
                    seatsPerGpu:
                      description: Seats on each GPU, from 2 to 48, for TimeSlice and MPS.
                      format: int32
                      minimum: 0.0
                      type: integer
                  required:
                  - mode
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .seatsPerGpu
                    message: >-
                      modes TimeSlice and MPS need seatsPerGpu from 2 to 48; for one seat a GPU, use
                      mode Exclusive
                    rule: "!(self.mode in ['TimeSlice', 'MPS']) || (has(self.seatsPerGpu) && self.seatsPerGpu >= 2 && self.seatsPerGpu <= 48)"
                  - fieldPath: .seatsPerGpu
                    message: "remove seatsPerGpu: it goes only with modes TimeSlice and MPS"
                    rule: >-
                      self.mode in ['TimeSlice', 'MPS'] || !has(self.seatsPerGpu) || (self.mode ==
                      'Exclusive' && self.seatsPerGpu == 1)
                  - fieldPath: .maxSeatsPerGpu
                    message: "remove maxSeatsPerGpu: only modes TimeSlice and MPS can be packed more densely"
                    rule: self.mode in ['TimeSlice', 'MPS'] || !has(self.maxSeatsPerGpu)
                  - fieldPath: .maxSeatsPerGpu
                    message: >-
                      set maxSeatsPerGpu from seatsPerGpu to 48, or remove it so that no class is
                      packed
                    rule: "!has(self.maxSeatsPerGpu) || !has(self.seatsPerGpu) || (self.maxSeatsPerGpu >= self.seatsPerGpu && self.maxSeatsPerGpu <= 48)"
                  - fieldPath: .gpuMemoryPerSeat
                    message: "remove gpuMemoryPerSeat: it goes only with mode TimeSlice"
                    rule: self.mode == 'TimeSlice' || !has(self.gpuMemoryPerSeat)
                  - fieldPath: .migProfile
                    message: mode MIG needs migProfile, such as 1g.10gb, and no other mode takes one
                    rule: has(self.migProfile) == (self.mode == 'MIG')
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each profile needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              reclaim:
                description: >-
                  How long before an eviction a pod is warned, and rules for pods that are idle,
                  overstay or hold too much memory.
                properties:
                  idleAfter:
                    description: >-
                      Warn, then evict, a notebook that has run nothing on its GPU for this long,
                      though not inside its class or its first stretch. Activity cannot be measured under
                      MPS or MIG, so there a notebook is idle only while it has no GPU process.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                  overMemory:
                    description: "What happens to a pod that uses more GPU memory than its shared seat has. Warn: it gets an event. Evict: it is warned, then evicted if it is still over. Unset, that is done only while its card is nearly full and a neighbour is within its own seat, and only to the pod that is furthest over."
                    enum:
                    - Warn
                    - Evict
                    - null
                    type: string
                  overstayAfter:
                    description: >-
                      Warn, then evict, a notebook that is still there this long after the class that
                      it was seated for, even if nothing needs its seat.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
                  warning:
                    description: >-
                      The time between a warning and the stop, for any cause. Unset, a notebook gets
                      10m or half of a timing.lead that is set, whichever is less. Other work gets 2m,
                      or with no reclaim at all a quarter of that lead if that is less.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                type: object
              timing:
                default:
                  idleNodeAfter: 2m
                  provisionTimeout: 10m
                description: When nodes come and go.
                properties:
                  idleNodeAfter:
                    default: 2m
                    description: >-
                      How long an empty node is kept. The autoscaler then adds its own delay, 10m by
                      default.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
                  lead:
                    description: >-
                      How long before a class its nodes are asked for. Unset, it is 30m at first, and
                      is then learnt from measured boots, switches and pulls; see status.learnt.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
                  provisionTimeout:
                    default: 10m
                    description: >-
                      A node that has not come in this time counts as out of stock, even if the
                      autoscaler has not refused it. One that has not finished a switch is planned around. A
                      new node has three times as long to advertise its GPUs.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d
                      rule: self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$') && self.matches('[1-9]')
                type: object
            required:
            - nodeGroups
            - profiles
            type: object
            x-kubernetes-validations:
            - fieldPath: .profiles
              message: a profile's nodeGroups must be names from spec.nodeGroups
              rule: >-
                self.profiles.all(p, !has(p.nodeGroups) || p.nodeGroups.all(name,
                self.nodeGroups.exists(g, g.name == name)))
            - fieldPath: .nodeGroups
              message: a group's fixedProfile must be a name from spec.profiles
              rule: >-
                self.nodeGroups.all(g, !has(g.fixedProfile) || self.profiles.exists(p, p.name
                == g.fixedProfile))
          status:
            default:
              observedGeneration: -1
            description: What the pool holds now.
            properties:
              conditions:
                description: "Ready: the pool is understood and in use. Stalled: it is not, and why. ProfilesUsable: each profile can run on some node group. NodesHealthy: no node is being planned around."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              costPerHour:
                default: 0.0
                description: The price of the nodes that exist.
                format: double
                type: number
              lastValidSpec:
                description: >-
                  As JSON, the spec that the pool goes on by after a faulty edit. The operator
                  reads it back after a restart.
                type: string
              learnt:
                description: >-
                  What has been learnt of each node group, such as how long it takes. The
                  operator reads it back after a restart.
                items:
                  description: >-
                    One node group's times. Each list has the latest 8, oldest first; those within
                    30 minutes count once, by the slowest.
                  properties:
                    boots:
                      description: From asking for a node to its advertising its GPUs.
                      items:
                        properties:
                          at:
                            description: When it was measured.
                            format: date-time
                            type: string
                          took:
                            description: How long it took, such as 4m10s.
                            type: string
                        required:
                        - at
                        - took
                        type: object
                      type: array
                    images:
                      description: The 32 images that were pulled last, by name.
                      items:
                        properties:
                          image:
                            description: As courses name it.
                            type: string
                          lead:
                            description: >-
                              The lead of a class with only this image, while nothing runs out. Absent if
                              timing.lead is set.
                            type: string
                          pulls:
                            default: []
                            description: How long it took to come to a node, less the time spent behind other pulls.
                            items:
                              properties:
                                at:
                                  description: When it was measured.
                                  format: date-time
                                  type: string
                                took:
                                  description: How long it took, such as 4m10s.
                                  type: string
                              required:
                              - at
                              - took
                              type: object
                            type: array
                        required:
                        - image
                        type: object
                      type: array
                    lastStockout:
                      description: >-
                        When the cloud last had no node for it. For 15 days, leads leave time to find
                        other seats.
                      format: date-time
                      type: string
                    lead:
                      description: >-
                        The lead that these times give a class with no images, while nothing runs out.
                        Absent if timing.lead is set.
                      type: string
                    node:
                      description: >-
                        What a real node held. For 15 days it stands for the group's node, unless that
                        or the selector is edited.
                      properties:
                        at:
                          description: When it was seen.
                          format: date-time
                          type: string
                        gpuMemoryBytes:
                          description: The memory of one card, in bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                        gpuModel:
                          description: The card.
                          type: string
                        gpus:
                          description: The number of cards.
                          format: int32
                          minimum: 0.0
                          type: integer
                        inPlaceOf:
                          description: What the spec said then.
                          type: string
                        migCapable:
                          description: Whether the cards can be cut into MIG slices.
                          type: boolean
                        room:
                          additionalProperties:
                            format: int64
                            minimum: 0.0
                            type: integer
                          description: >-
                            What its DaemonSets left of cpuMillis, memoryBytes, storageBytes, pods and
                            disks. One that is absent has no limit.
                          type: object
                      required:
                      - at
                      - gpuModel
                      - gpus
                      - inPlaceOf
                      - room
                      type: object
                    nodeGroup:
                      description: The node group's name.
                      type: string
                    refusals:
                      description: The last time that it brought no node, for each of 8 kinds of node.
                      items:
                        properties:
                          at:
                            description: When that was.
                            format: date-time
                            type: string
                          cause:
                            description: Timeout, Backoff, OutOfStock, OverQuota, AutoscalerMaximum or NoGroupMatches.
                            type: string
                          only:
                            description: Which nodes, if only some, such as "in zone us-east1-b".
                            type: string
                          words:
                            description: What the cloud or the autoscaler said.
                            type: string
                        required:
                        - at
                        - cause
                        type: object
                      type: array
                    scaleDowns:
                      description: From letting a node go to the autoscaler removing it.
                      items:
                        properties:
                          at:
                            description: When it was measured.
                            format: date-time
                            type: string
                          took:
                            description: How long it took, such as 4m10s.
                            type: string
                        required:
                        - at
                        - took
                        type: object
                      type: array
                    setbacks:
                      description: >-
                        The last 32 pods that had a seat here and could not start. Pods like them are
                        kept off that node, or wait.
                      items:
                        properties:
                          at:
                            description: When it was seated.
                            format: date-time
                            type: string
                          cause:
                            description: NeverBound or NeverStarted.
                            type: string
                          node:
                            description: Its node.
                            type: string
                          origin:
                            description: A hash of its owner, or else of its name and images.
                            type: string
                          words:
                            description: What kube-scheduler or the kubelet said.
                            type: string
                        required:
                        - at
                        - cause
                        - node
                        - origin
                        type: object
                      type: array
                    switches:
                      description: From asking for a node's GPUs to be cut to its seats being open.
                      items:
                        properties:
                          at:
                            description: When it was measured.
                            format: date-time
                            type: string
                          took:
                            description: How long it took, such as 4m10s.
                            type: string
                        required:
                        - at
                        - took
                        type: object
                      type: array
                  required:
                  - nodeGroup
                  type: object
                type: array
              next:
                description: The class that is running, else the next.
                properties:
                  course:
                    description: Its CourseSchedule, as namespace/name.
                    type: string
                  end:
                    description: When it ends.
                    format: date-time
                    type: string
                  seats:
                    description: Its seats.
                    format: int32
                    minimum: 0.0
                    type: integer
                  start:
                    description: When it starts.
                    format: date-time
                    type: string
                required:
                - course
                - end
                - seats
                - start
                type: object
              nodes:
                default: 0
                description: The nodes that exist, and so are paid for.
                format: int32
                minimum: 0.0
                type: integer
              nodesReady:
                default: 0
                description: Those that take pods.
                format: int32
                minimum: 0.0
                type: integer
              nodesRequested:
                default: 0
                description: Nodes that have been asked for and have not come.
                format: int32
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation that this status is about.
                format: int64
                type: integer
              oversubscription:
                description: >-
                  Each profile with gpuMemoryPerSeat, on each node group that can run it and
                  whose cards' memory is known.
                items:
                  properties:
                    nodeGroup:
                      description: The node group's name.
                      type: string
                    packedRatio:
                      description: The same for a class that is packed as far as it can be. Unset if none can.
                      format: double
                      type: number
                    profile:
                      description: The profile's name.
                      type: string
                    ratio:
                      description: >-
                        The limits of a card's seats together, divided by its memory. Above 1, they
                        cannot all be used at once.
                      format: double
                      type: number
                    seatMemoryMib:
                      description: The limit of each seat, in MiB.
                      format: int64
                      minimum: 0.0
                      type: integer
                  required:
                  - nodeGroup
                  - profile
                  - ratio
                  - seatMemoryMib
                  type: object
                type: array
              podsWaiting:
                default: 0
                description: Pods that wait for a seat.
                format: int32
                minimum: 0.0
                type: integer
              problem:
                description: What most needs attention, with the way out.
                type: string
              seatsInUse:
                default: 0
                description: Seats that pods hold, counting pods from namespaces that have not joined.
                format: int32
                minimum: 0.0
                type: integer
              seatsReady:
                default: 0
                description: Free seats on ready nodes.
                format: int32
                minimum: 0.0
                type: integer
              stockouts:
                description: >-
                  The node groups for which the autoscaler has refused a node, or has brought
                  none within provisionTimeout. Each stays listed while classes are packed or on a
                  later group, unless it brings more nodes.
                items:
                  properties:
                    autoscalerSays:
                      description: Why no more come, in the words of the cloud, cluster-autoscaler or Karpenter.
                      type: string
                    covered:
                      description: True once other seats have been found, and it is no longer asked for more.
                      type: boolean
                    nodeGroup:
                      description: The node group's name.
                      type: string
                    nodes:
                      description: The nodes that it gave. That rises as those which were on their way come.
                      format: int32
                      minimum: 0.0
                      type: integer
                    only:
                      description: Which nodes it lacks, if only some, such as "in zone us-east1-b".
                      type: string
                    reason:
                      description: OutOfStock, OverQuota, AutoscalerMaximum or NoGroupMatches.
                      type: string
                  required:
                  - nodeGroup
                  - nodes
                  type: object
                type: array
              unavailable:
                description: The maintenance that is not over yet.
                items:
                  properties:
                    from:
                      description: When it begins.
                      format: date-time
                      type: string
                    nodeGroup:
                      description: The node group's name.
                      type: string
                    nodes:
                      description: The nodes that are kept clear for it. To choose others, cordon those.
                      items:
                        type: string
                      type: array
                    stillInUseBy:
                      description: "From fairShare.maxMinRuntime before it, up to 10 pods on those nodes that Schoolbell will not stop: notebooks, work whose minimum runtime was promised before the maintenance was declared, and pods that it did not seat."
                      items:
                        type: string
                      type: array
                    to:
                      description: When it ends.
                      format: date-time
                      type: string
                  required:
                  - from
                  - nodeGroup
                  - to
                  type: object
                type: array
              wouldDo:
                description: With observeOnly, what Schoolbell would be doing now.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: GpuPool
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 63 characters, as namespaces carry it in a label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
