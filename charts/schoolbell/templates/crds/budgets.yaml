# Generated from crds/ by `cargo run --bin crdgen`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: budgets.schoolbell.dev
spec:
  group: schoolbell.dev
  names:
    categories:
    - schoolbell
    kind: Budget
    plural: budgets
    shortNames:
    - bud
    singular: budget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.parent
      name: Parent
      type: string
    - jsonPath: .spec.share
      name: Share
      type: integer
    - jsonPath: .status.standings[0].sharePercent
      name: Share%
      type: number
    - jsonPath: .status.standings[0].usedPercent
      name: Used%
      type: number
    - jsonPath: .status.standings[0].pool
      name: Pool
      priority: 1
      type: string
    - jsonPath: .status.gpusInUse
      name: GPUs
      priority: 1
      type: number
    - jsonPath: .status.used.gpuHours
      name: GPU-Hours
      type: number
    - jsonPath: .status.limit.gpuHours
      name: Hours-Limit
      type: number
    - jsonPath: .status.used.cost
      name: Cost
      type: number
    - jsonPath: .status.limit.cost
      name: Cost-Limit
      type: number
    - jsonPath: .status.left.gpuHours
      name: Hours-Left
      type: number
    - jsonPath: .status.left.cost
      name: Cost-Left
      type: number
    - jsonPath: .status.runsOut
      name: Runs-Out
      type: string
    - jsonPath: .status.period.renews
      name: Renews
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.problem
      name: Problem
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An account that courses and pods charge to. It is cluster-wide, so that no one
          grants their own.
        properties:
          spec:
            description: The account's place in the tree, who may charge to it, and its limits.
            properties:
              courses:
                description: "The only CourseSchedules that may charge to it, each as NAMESPACE/NAME. Default: any in its namespaces."
                items:
                  maxLength: 317
                  type: string
                maxItems: 500
                type: array
                x-kubernetes-validations:
                - message: give each course as NAMESPACE/NAME, such as hub/cs231
                  rule: self.all(it, it.matches('^[a-z0-9-]+/[a-z0-9.-]+$'))
              grantable:
                description: "The most that Grant objects for its courses, and for those of the budgets below it, may add in each period. Default: none."
                properties:
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                    x-kubernetes-validations:
                    - message: must be from 0 to 1000000000000
                      rule: self >= 0.0 && self <= 1000000000000.0
                required:
                - gpuHours
                type: object
              grants:
                description: >-
                  Up to 1000 gifts of time to single users. One is drawn on when this budget, or
                  one below it, cannot pay for the user's pod. The limits of the budgets above
                  still apply.
                items:
                  properties:
                    date:
                      description: >-
                        The grant counts for the whole period that holds this day, such as 2027-03-01.
                        Left out, it is given again in each.
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                    gpuHours:
                      description: The time given. A user's grants add up.
                      format: double
                      type: number
                      x-kubernetes-validations:
                      - message: must be above 0 and at most 1000000000000; to take a grant back, remove it
                        rule: self > 0.0 && self <= 1000000000000.0
                    reason:
                      description: Why it was given, for the record.
                      maxLength: 500
                      type: string
                    user:
                      description: >-
                        The name that the user's pods carry in schoolbell.dev/user, or else in
                        hub.jupyter.org/username.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: name the user who gets the time; to give it to everyone, raise spec.limit
                        rule: self.trim() != ''
                  required:
                  - gpuHours
                  - user
                  type: object
                maxItems: 1000
                type: array
              limit:
                description: "The most that it and the budgets below it may use in each period. Default: no limit."
                properties:
                  cost:
                    description: Money, in the currency of the pools' pricePerHour.
                    format: double
                    type: number
                    x-kubernetes-validations:
                    - message: must be from 0 to 1000000000000; for no limit, leave it out
                      rule: self >= 0.0 && self <= 1000000000000.0
                  gpuHours:
                    description: Hours of one whole GPU. A shared seat counts as its fraction.
                    format: double
                    type: number
                    x-kubernetes-validations:
                    - message: must be from 0 to 1000000000000; for no limit, leave it out
                      rule: self >= 0.0 && self <= 1000000000000.0
                type: object
              maxGpus:
                description: >-
                  The most GPUs that it and the budgets below it may hold at one time, classes
                  included. A shared seat counts as its fraction of a GPU.
                format: double
                type: number
                x-kubernetes-validations:
                - message: must be from 0 to 1000000000000; for no limit, leave it out
                  rule: self >= 0.0 && self <= 1000000000000.0
              namespaces:
                description: >-
                  The namespaces whose courses and pods may charge to it. Left out, only a
                  namespace whose own schoolbell.dev/budget label names it may; and any namespace may
                  charge to the budget "default".
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 500
                type: array
              nodeGroups:
                description: "The names of the node groups on which its work may be seated, in any pool. Default: the parent's, else all."
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 64
                type: array
              parent:
                description: >-
                  The Budget above this one, such as a course's department. Its limits cover this
                  one too. The tree may be 8 deep.
                maxLength: 253
                minLength: 1
                type: string
              perUser:
                description: Limits for each user, over this budget and those below it.
                properties:
                  gpuHours:
                    description: >-
                      GPU-hours in each period, outside class. It never keeps a student from a booked
                      seat in class.
                    format: double
                    type: number
                    x-kubernetes-validations:
                    - message: must be from 0 to 1000000000000; for no limit, leave it out
                      rule: self >= 0.0 && self <= 1000000000000.0
                  seats:
                    description: Seats at one time, in class or out.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: must be from 1 to 5000; for no limit, leave it out
                      rule: self >= 1 && self <= 5000
                type: object
              periods:
                description: "Up to 50 runs of days, such as semesters. Limits start afresh with each, and outside them a budget with a limit is Closed, and pays for nothing. Default: the parent's, else one that never ends."
                items:
                  properties:
                    end:
                      description: The last day.
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                    limit:
                      description: Its limit, in place of spec.limit. The budgets below do not inherit it.
                      properties:
                        cost:
                          description: Money, in the currency of the pools' pricePerHour.
                          format: double
                          type: number
                          x-kubernetes-validations:
                          - message: must be from 0 to 1000000000000; for no limit, leave it out
                            rule: self >= 0.0 && self <= 1000000000000.0
                        gpuHours:
                          description: Hours of one whole GPU. A shared seat counts as its fraction.
                          format: double
                          type: number
                          x-kubernetes-validations:
                          - message: must be from 0 to 1000000000000; for no limit, leave it out
                            rule: self >= 0.0 && self <= 1000000000000.0
                      type: object
                    start:
                      description: The first day, such as 2027-01-11.
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                  required:
                  - end
                  - start
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .end
                    message: end must not be before start
                    rule: self.start <= self.end || self.start.startsWith(self.end)
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: >-
                    periods must not overlap; both of a period's days count, so start each after
                    the end of the one before
                  rule: >-
                    self.all(a, self.filter(b, a.start.substring(0, 10) <= b.end &&
                    b.start.substring(0, 10) <= a.end).size() <= 1)
              share:
                default: 1
                description: >-
                  Its weight among its siblings. When GPUs are scarce, the sibling with the
                  lowest recent use per share goes first.
                format: int32
                maximum: 1000000.0
                minimum: 1.0
                type: integer
              timeZone:
                description: "The IANA zone of the dates here, such as America/Los_Angeles. Default: the parent's, else UTC."
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be an IANA time zone, such as America/Los_Angeles, Europe/Lisbon or UTC
                  rule: >-
                    self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && self != 'Local' &&
                    timestamp('2027-01-01T00:00:00Z').getHours(self) >= 0
              whenSpent:
                default: Block
                description: "What becomes of new work that a limit cannot pay for. Block: it waits. BestEffort: it runs on spare seats, with no minimum runtime. Warn: it runs as before. A class in progress is never cut off."
                enum:
                - Block
                - BestEffort
                - Warn
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: >-
              How the budget stands in its current period. Each figure includes the budgets
              below it.
            properties:
              committed:
                description: >-
                  What the period's remaining classes will take, with their warm-up and every
                  seat booked.
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                required:
                - cost
                - gpuHours
                type: object
              conditions:
                description: "Ready: it is understood, and its chain of parents is whole. Stalled: it is not, and why. WithinLimit: it is not spent. Funded: it can pay for the classes on the timetable."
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
              forecast:
                description: "At the end of the period: used, committed, and work outside class at its recent pace. If the period has no end, that work counts up to runsOut, or not at all."
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                required:
                - cost
                - gpuHours
                type: object
              gpusInUse:
                default: 0.0
                description: The GPUs that its pods hold.
                format: double
                type: number
              granted:
                description: The part of used that grants paid for, and that the limit does not count.
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                required:
                - cost
                - gpuHours
                type: object
              lastValidSpec:
                description: >-
                  As JSON, the spec that the budget goes on by after a faulty edit. The operator
                  reads it back after a restart.
                type: string
              left:
                description: What is neither used nor committed, of each limit that is set.
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                type: object
              limit:
                description: The limit of this period.
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                type: object
              observedGeneration:
                description: The generation that this status is about.
                format: int64
                type: integer
              period:
                description: The period that holds today, or the gap between two.
                properties:
                  end:
                    description: Its last day, if it has one.
                    type: string
                  renews:
                    description: The first day of the next period.
                    type: string
                  start:
                    description: Its first day, if it has one.
                    type: string
                type: object
              problem:
                description: What most needs attention, with the way out.
                type: string
              runsOut:
                description: The day on which the forecast reaches a limit, if it does.
                type: string
              standings:
                description: >-
                  Its share against its use, in each pool that it has used within the lookback
                  window or waits for.
                items:
                  description: >-
                    A budget among those of its siblings that use a pool or wait for it. The lowest
                    use per share goes first.
                  properties:
                    pool:
                      description: The GpuPool.
                      type: string
                    sharePercent:
                      description: Its part of their shares.
                      format: double
                      type: number
                    usedPercent:
                      description: Its part of their use in the pool's lookback window.
                      format: double
                      type: number
                  required:
                  - pool
                  - sharePercent
                  - usedPercent
                  type: object
                type: array
              state:
                description: "Open: it can pay. Low: 80% of a limit is used. Overbooked: it cannot pay for all the classes on the timetable. Spent: a limit is reached. Blocked: a budget above it is spent. Closed: today is in none of its periods, or of those of a budget above it."
                enum:
                - Open
                - Low
                - Overbooked
                - Spent
                - Blocked
                - Closed
                - null
                type: string
              used:
                description: What the ledger has charged.
                properties:
                  cost:
                    description: Money.
                    format: double
                    type: number
                  gpuHours:
                    description: Hours of one whole GPU.
                    format: double
                    type: number
                required:
                - cost
                - gpuHours
                type: object
              warnedAtPercent:
                description: >-
                  The highest percentage of a limit, 80 or 100, that an event has warned of in
                  this period.
                format: int32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: Budget
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.parent
          message: "a budget cannot be its own parent: name another, or leave parent out"
          rule: "!has(self.spec.parent) || self.spec.parent != self.metadata.name"
    served: true
    storage: true
    subresources:
      status: {}
