# A cluster's objects after one class, as version 0.1.0 stores them, with the API server's defaults.
# Every later version must read this file: never edit it.
- apiVersion: schoolbell.dev/v1alpha1
  kind: GpuPool
  metadata: {name: campus}
  spec:
    fairShare: {defaultMinRuntime: 30m, lookback: 7d, maxMinRuntime: 8h}
    nodeGroups:
      - name: l4
        minNodes: 0
        maxNodes: 6
        node: {cpu: "12", gpuMemory: 24Gi, gpuModel: L4, gpus: 1, memory: 48Gi}
        nodeSelector: {cloud.example/group: l4}
        pricePerHour: 2
        scaling: {mode: Placeholder}
    profiles:
      - {name: half, mode: TimeSlice, seatsPerGpu: 2}
    timing: {idleNodeAfter: 5m, lead: 15m, provisionTimeout: 10m}
  status:
    observedGeneration: 1
    conditions:
      - {type: Ready, status: "True", reason: Accepted, message: In use., observedGeneration: 1, lastTransitionTime: "2027-01-25T08:00:00Z"}
    costPerHour: 0
    learnt:
      - nodeGroup: l4
        boots: [{at: "2027-02-01T09:49:10Z", took: 4m10s}]
        switches: [{at: "2027-02-01T09:49:40Z", took: 30s}]
        scaleDowns: [{at: "2027-02-01T12:10:00Z", took: 10m}]
        images:
          - image: registry.example/speech:3
            pulls: [{at: "2027-02-01T09:52:10Z", took: 3m}]
    nodes: 0
    nodesReady: 0
    nodesRequested: 0
    podsWaiting: 0
    seatsInUse: 0
    seatsReady: 0
- apiVersion: schoolbell.dev/v1alpha1
  kind: Budget
  metadata: {name: linguistics}
  spec:
    namespaces: [hub]
    share: 1
    limit: {cost: 900, gpuHours: 400}
    perUser: {gpuHours: 12}
    grants: [{user: lin, gpuHours: 3, reason: resit}]
    whenSpent: Block
  status:
    observedGeneration: 1
    state: Open
    conditions:
      - {type: WithinLimit, status: "True", reason: WithinLimit, message: Far from it., observedGeneration: 1, lastTransitionTime: "2027-01-25T08:00:00Z"}
    used: {cost: 3.5, gpuHours: 1.75}
    committed: {cost: 0, gpuHours: 0}
    left: {cost: 896.5, gpuHours: 398.25}
    forecast: {cost: 3.5, gpuHours: 1.75}
    gpusInUse: 0
    standings: [{pool: campus, sharePercent: 100, usedPercent: 100}]
- apiVersion: schoolbell.dev/v1alpha1
  kind: CourseSchedule
  metadata: {name: speech, namespace: hub}
  spec:
    pool: campus
    budget: linguistics
    profile: half
    seats: 2
    images: [registry.example/speech:3]
    timeZone: Europe/Berlin
    meetings: [{date: "2027-02-01", start: "11:00:00", end: "12:00:00"}]
    calendar:
      configMapKeyRef: {name: lms, key: ics}
      events: [{match: exam, seats: 6}]
      acceptEmpty: false
    noShowAfter: 20m
    suspend: false
  status:
    observedGeneration: 1
    state: Idle
    pool: campus
    conditions:
      - {type: SeatsReady, status: "False", reason: NoClass, message: None is coming., observedGeneration: 1, lastTransitionTime: "2027-02-01T11:00:00Z"}
    calendar: {state: Current, changedAt: "2027-01-25T08:00:00Z", eventsRead: 4, eventsSkipped: 0, eventsMatched: 1}
    podsWaiting: 0
    seatsInUse: 0
    seatsReady: 0
    usage: [{start: "2027-02-01T10:00:00Z", pods: 2, busySeconds: 900, measuredSeconds: 7200}]
- apiVersion: schoolbell.dev/v1alpha1
  kind: UsageRecord
  metadata: {name: ledger-1800864000}
  spec:
    format: 1
    head: {accountedUntil: "2027-02-01T12:10:00Z", nextPage: 0}
    lineCount: 5
    lines: |
      from,to,day,last_day,pool,budget,kind,user,course,window,grant,view,gpu,cost
      1801479600,1801483200,2027-02-01,,campus,,idle,,,,,both,1800000000,3600000000
      1801476000,1801479600,2027-02-01,,campus,linguistics,work,":+zoë, ""z""",hub/speech,1801476000,,both,1800000000,3600000000
      1801479600,1801483200,2027-02-01,,campus,linguistics,work,:lin,,,,both,1800000000,3600000000
      1801476000,1801479600,2027-02-01,,campus,linguistics,work,:lin,hub/speech,1801476000,,both,1800000000,3600000000
      1801475100,1801476000,2027-02-01,,campus,linguistics,warm,,hub/speech,1801476000,,both,900000000,1800000000
