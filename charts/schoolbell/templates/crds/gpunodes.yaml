# Generated from crds/ by `cargo run --bin crdgen`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: gpunodes.schoolbell.dev
spec:
  group: schoolbell.dev
  names:
    categories:
    - schoolbell
    kind: GpuNode
    plural: gpunodes
    shortNames:
    - gn
    singular: gpunode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .status.inventory.gpuModel
      name: GPU
      priority: 1
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.cut.mode
      name: Mode
      type: string
    - jsonPath: .status.seats
      name: Seats
      type: integer
    - jsonPath: .spec.bookings[0].course
      name: Class
      type: string
    - jsonPath: .status.trouble
      name: Trouble
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "One node of a GpuPool: how its GPUs are cut, and who uses them. Schoolbell writes these."
        properties:
          spec:
            description: "One node of a pool: how its GPUs should be cut, how they are cut, and who uses them. Schoolbell makes and writes these; they are for reading."
            properties:
              bookings:
                description: The classes that have seats on this node, soonest first.
                items:
                  description: Seats that one class has on the node.
                  properties:
                    course:
                      description: The CourseSchedule, as namespace/name.
                      type: string
                    packedTo:
                      description: The seats a GPU that the class has been packed to, as GPUs ran out.
                      format: int32
                      minimum: 0.0
                      type: integer
                    seats:
                      description: How many of the node's seats it has.
                      format: int32
                      minimum: 0.0
                      type: integer
                    section:
                      description: Its section, if it has one.
                      type: string
                    start:
                      description: When the class starts.
                      format: date-time
                      type: string
                  required:
                  - course
                  - seats
                  - start
                  type: object
                type: array
              bootedAt:
                description: When a new node first advertised its GPUs.
                format: date-time
                type: string
              heldFor:
                description: The waiting pods for which room is being made here.
                items:
                  description: A waiting pod for which room is being made.
                  properties:
                    since:
                      description: Work seated on the node since then gives way to the pod.
                      format: date-time
                      type: string
                    uid:
                      description: The pod's UID.
                      type: string
                  required:
                  - since
                  - uid
                  type: object
                type: array
              idleSince:
                description: Since when the node has had neither work nor a booking.
                format: date-time
                type: string
              kept:
                description: The seats that are kept here for students who have just left a class.
                items:
                  description: A seat that its student can have back for 5 minutes.
                  properties:
                    course:
                      description: The CourseSchedule, as namespace/name.
                      type: string
                    seats:
                      description: How many seats the pod had.
                      format: int32
                      minimum: 0.0
                      type: integer
                    section:
                      description: The pod's section, if it had one.
                      type: string
                    since:
                      description: When it left.
                      format: date-time
                      type: string
                    start:
                      description: When the class started.
                      format: date-time
                      type: string
                    student:
                      description: A digest of the course and the student's name.
                      type: string
                    uid:
                      description: The UID of the pod that left.
                      type: string
                  required:
                  - course
                  - seats
                  - since
                  - start
                  - student
                  - uid
                  type: object
                type: array
              nodeGroup:
                description: The node group of that pool whose selector matches the node.
                type: string
              payer:
                description: Who pays for the node's idle time. Unset, the pool does.
                properties:
                  budget:
                    description: The Budget at the top of its tree.
                    type: string
                  course:
                    description: The CourseSchedule, as namespace/name, if the work is a class.
                    type: string
                  start:
                    description: When that class starts.
                    format: date-time
                    type: string
                required:
                - budget
                type: object
              pool:
                description: The GpuPool that the node belongs to.
                type: string
              request:
                description: How the GPUs should be cut. Unset, the node is left as it is.
                properties:
                  migProfile:
                    description: The slice that each GPU is filled with, for MIG, such as 1g.10gb.
                    maxLength: 32
                    type: string
                  mode:
                    description: The way of sharing.
                    enum:
                    - TimeSlice
                    - MPS
                    - MIG
                    - Exclusive
                    type: string
                  number:
                    description: >-
                      Rises with each new request. The agent ignores a number below the last one it
                      took up.
                    format: int64
                    minimum: 0.0
                    type: integer
                  seatsPerGpu:
                    description: Seats on each GPU, for time-slicing and MPS.
                    format: int32
                    maximum: 48.0
                    minimum: 1.0
                    type: integer
                required:
                - mode
                - number
                type: object
                x-kubernetes-validations:
                - message: modes TimeSlice and MPS need seatsPerGpu
                  rule: "!(self.mode in ['TimeSlice', 'MPS']) || has(self.seatsPerGpu)"
                - message: mode MIG needs migProfile, such as 1g.10gb
                  rule: self.mode != 'MIG' || has(self.migProfile)
              requestedAt:
                description: When the request was made. A node that takes too long over it is planned around.
                format: date-time
                type: string
              standby:
                additionalProperties:
                  format: int32
                  minimum: 0.0
                  type: integer
                description: By Budget, the empty seats that are kept warm here for homework.
                type: object
            required:
            - nodeGroup
            - pool
            type: object
          status:
            description: What the node's agent reports.
            properties:
              bootId:
                description: >-
                  The boot of the node that this report is about. After a reboot the cut is
                  verified again.
                type: string
              conditions:
                description: Ready; Reconciling during a switch; Stalled after a failure or a fault.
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
              cut:
                description: The last cut on which the kubelet, NVIDIA's labels and the driver all agreed.
                properties:
                  migProfile:
                    description: The slice that each GPU is filled with, for MIG.
                    type: string
                  mode:
                    description: The way of sharing.
                    enum:
                    - TimeSlice
                    - MPS
                    - MIG
                    - Exclusive
                    type: string
                  seatsPerGpu:
                    description: Seats on each GPU, for time-slicing and MPS.
                    format: int32
                    minimum: 0.0
                    type: integer
                required:
                - mode
                type: object
              fault:
                description: >-
                  A hardware fault. The node seats nobody new until it is rebooted or replaced,
                  or its Node is given the annotation schoolbell.dev/clear-fault.
                type: string
              inventory:
                description: The GPUs, as the driver reports them.
                properties:
                  gpuMemory:
                    description: The memory of one card.
                    x-kubernetes-int-or-string: true
                  gpuModel:
                    description: The driver's name for the card, such as "Tesla T4" or "NVIDIA A100-SXM4-80GB".
                    type: string
                  gpus:
                    description: The number of cards.
                    format: int32
                    minimum: 0.0
                    type: integer
                  migCapable:
                    description: Whether the cards can be cut into MIG slices.
                    type: boolean
                  sliceMemory:
                    description: The memory of one MIG slice, while the cards are cut into any.
                    x-kubernetes-int-or-string: true
                required:
                - gpuMemory
                - gpuModel
                - gpus
                - migCapable
                type: object
              message:
                description: What the agent is waiting for, or what went wrong.
                type: string
              observedRequest:
                description: The number of the request that `phase` is about.
                format: int64
                minimum: 0.0
                type: integer
              phase:
                default: Unmanaged
                description: "Unmanaged: nothing was requested. Switching: closed while the GPUs are cut or checked. Open: cut as requested, and verified. Failed: the request was not met; see `message`."
                enum:
                - Unmanaged
                - Switching
                - Open
                - Failed
                type: string
              pods:
                description: >-
                  The measured use of each pod with a seat here, and of those that left in the
                  last minutes.
                items:
                  description: What one pod has done with its seat.
                  properties:
                    busySeconds:
                      default: 0
                      description: Of the measured seconds, those in which it ran work on the GPU.
                      format: int64
                      minimum: 0.0
                      type: integer
                    confirmedAt:
                      description: >-
                        When the agent checked these figures after an eviction warning ran out. No pod
                        is evicted on them before.
                      format: date-time
                      type: string
                    course:
                      description: Its CourseSchedule, as namespace/name.
                      type: string
                    crowding:
                      description: >-
                        True while it is the furthest over its seat's memory on a card that is nearly
                        full, and a neighbour is within its own.
                      type: boolean
                    idleSince:
                      description: >-
                        Since when it has run nothing on the GPU, once that is a minute or more. Unset
                        while it is busy, or its activity is unknown.
                      format: date-time
                      type: string
                    limitNotEnforced:
                      description: >-
                        True once it has held more than its profile's gpuMemoryPerSeat, which should
                        have stopped it.
                      type: boolean
                    measuredSeconds:
                      default: 0
                      description: The seconds for which its activity was known. MPS and MIG hide it.
                      format: int64
                      minimum: 0.0
                      type: integer
                    overMemorySince:
                      description: Since when its processes together have held more than the seat's memory.
                      format: date-time
                      type: string
                    peakMemoryMib:
                      description: >-
                        The most GPU memory that its processes held together, in MiB. Unset if never
                        known.
                      format: int64
                      minimum: 0.0
                      type: integer
                    recentMemoryMib:
                      description: >-
                        The most that they held since the report before, in MiB, rounded up to 256.
                        Unset once it has left, or if not known.
                      format: int64
                      minimum: 0.0
                      type: integer
                    seatMemoryMib:
                      description: >-
                        Its profile's gpuMemoryPerSeat, or else its seat's share of the GPU's memory,
                        in MiB.
                      format: int64
                      minimum: 0.0
                      type: integer
                    uid:
                      description: The pod's UID.
                      type: string
                  required:
                  - uid
                  type: object
                type: array
              seats:
                default: 0
                description: How many pods the node can seat as it is cut now; 0 while it is closed.
                format: int32
                minimum: 0.0
                type: integer
              strayProcesses:
                description: >-
                  Processes that use a GPU here without having been given one; at most 16 are
                  listed.
                items:
                  description: A process on a GPU whose pod, if it has one, asked for no GPU.
                  properties:
                    command:
                      description: The name of its program.
                      type: string
                    pid:
                      description: Its process ID on the node.
                      format: int32
                      minimum: 0.0
                      type: integer
                    pod:
                      description: Its pod, as namespace/name. Unset for a process of the host.
                      type: string
                  required:
                  - pid
                  type: object
                type: array
              switch:
                description: The switch under way. A restarted agent carries on from here.
                properties:
                  failure:
                    description: Why the request was given up. Set while the node goes back to its earlier cut.
                    type: string
                  paused:
                    description: >-
                      True while the node's driver is being upgraded. The deadline starts anew
                      afterwards.
                    type: boolean
                  since:
                    description: When that step began. Its deadline counts from here.
                    format: date-time
                    type: string
                  step:
                    description: The step being taken.
                    enum:
                    - Check
                    - Drain
                    - Unshare
                    - RestartPlugin
                    - ResetMig
                    - ApplyMig
                    - Configure
                    - Verify
                    type: string
                  to:
                    description: "The cut being made: the requested one, or after a failure the one before."
                    properties:
                      migProfile:
                        description: The slice that each GPU is filled with, for MIG.
                        type: string
                      mode:
                        description: The way of sharing.
                        enum:
                        - TimeSlice
                        - MPS
                        - MIG
                        - Exclusive
                        type: string
                      seatsPerGpu:
                        description: Seats on each GPU, for time-slicing and MPS.
                        format: int32
                        minimum: 0.0
                        type: integer
                    required:
                    - mode
                    type: object
                required:
                - since
                - step
                - to
                type: object
              trouble:
                description: "The worst of what is wrong here, in a line: a fault, a failure, a lost cut, no driver, somebody else's cordon, a stray process."
                type: string
            type: object
        required:
        - spec
        title: GpuNode
        type: object
    selectableFields:
    - jsonPath: .spec.pool
    served: true
    storage: true
    subresources:
      status: {}
