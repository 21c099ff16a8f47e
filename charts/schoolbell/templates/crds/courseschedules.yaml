# Generated from crds/ by `cargo run --bin crdgen`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: courseschedules.schoolbell.dev
spec:
  group: schoolbell.dev
  names:
    categories:
    - schoolbell
    kind: CourseSchedule
    plural: courseschedules
    shortNames:
    - course
    - courses
    singular: courseschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.next.start
      name: Next
      type: string
    - jsonPath: .status.next.localTime
      name: Local-Time
      type: string
    - jsonPath: .status.next.seats
      name: Seats
      type: integer
    - jsonPath: .status.seatsReady
      name: Seats-Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Fits")].status
      name: Fits
      type: string
    - jsonPath: .status.seatsInUse
      name: In-Use
      priority: 1
      type: integer
    - jsonPath: .status.podsWaiting
      name: Waiting
      priority: 1
      type: integer
    - jsonPath: .status.next.lead
      name: Lead
      priority: 1
      type: string
    - jsonPath: .status.packedTo
      name: Packed-To
      priority: 1
      type: integer
    - jsonPath: .status.pool
      name: Pool
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.problem
      name: Problem
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          When a course meets. Schoolbell has its GPU seats ready before each class, for
          pods in this namespace that carry the label schoolbell.dev/course with this name.
        properties:
          spec:
            description: The course's timetable, and what each seat needs.
            properties:
              budget:
                description: "The Budget to charge. Default: the namespace's schoolbell.dev/budget label, else the nearest common ancestor of the budgets that list the namespace, else \"default\"."
                maxLength: 253
                minLength: 1
                type: string
              calendar:
                description: A calendar whose events are classes, beside or instead of meetings.
                properties:
                  acceptEmpty:
                    default: false
                    description: >-
                      True believes a calendar that suddenly has none of the course's classes.
                      Otherwise that is taken for a fault, and the classes that it last listed go ahead.
                    type: boolean
                  configMapKeyRef:
                    description: A ConfigMap in this namespace that holds the calendar's text.
                    properties:
                      key:
                        description: The key in its data.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[A-Za-z0-9._-]+$
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  events:
                    description: >-
                      Up to 50 rules that pick the course's events. The first that matches takes an
                      event, and one that none matches makes no class. Overlapping events under one rule
                      count once. With no rules, or only ones that ignore or take deadlines, every
                      other event is a class.
                    items:
                      description: Picks events by their text, and says what they need.
                      properties:
                        deadline:
                          description: "True makes each a homework deadline: at its end, or at 23:59 for an all-day event."
                          type: boolean
                        ignore:
                          description: True leaves them out. Put such a rule before those that would take them.
                          type: boolean
                        match:
                          description: >-
                            Text to find, in any case, in an event's summary, categories, location, URL or
                            UID.
                          maxLength: 200
                          minLength: 1
                          type: string
                        noShowAfter:
                          description: Their noShowAfter, if not the course's.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be Never, or a duration such as 20m or 1h30m
                            rule: self == 'Never' || self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
                        profile:
                          description: Their profile, if not the course's.
                          maxLength: 63
                          minLength: 1
                          type: string
                        seats:
                          description: >-
                            Their seats, if not the course's. For deadlines, the students who are expected
                            at one time.
                          format: int32
                          type: integer
                          x-kubernetes-validations:
                          - message: must be from 1 to 5000; to pause a course, set spec.suspend to true
                            rule: self >= 1 && self <= 5000
                        section:
                          description: "Only pods with this as their label schoolbell.dev/section belong to them. Default: any pod of the course does."
                          maxLength: 63
                          minLength: 1
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - match
                      type: object
                      x-kubernetes-validations:
                      - message: "a rule with ignore: true makes no class; remove its seats, profile, noShowAfter and section"
                        rule: "!(has(self.ignore) && self.ignore && (has(self.seats) || has(self.profile) || has(self.noShowAfter) || has(self.section)))"
                      - message: "a rule with deadline: true makes no class; remove its ignore, profile, noShowAfter and section"
                        rule: "!(has(self.deadline) && self.deadline && ((has(self.ignore) && self.ignore) || has(self.profile) || has(self.noShowAfter) || has(self.section)))"
                    maxItems: 50
                    type: array
                  secretKeyRef:
                    description: >-
                      A Secret in this namespace that holds the feed's link. The platform team must
                      have listed the namespace in the chart's calendars.secretNamespaces.
                    properties:
                      key:
                        description: The key in its data.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[A-Za-z0-9._-]+$
                        type: string
                      name:
                        description: The object's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  url:
                    description: "The link to a public feed: https://, http:// or webcal://. Whoever can read this object can read the link, so put a learning platform's in a Secret."
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: must be a link that starts with https://, http:// or webcal://
                      rule: self.matches('^(?i)(https?|webcals?)://[^/]')
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url, secretKeyRef and configMapKeyRef
                  rule: "[has(self.url), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given, given)"
              homework:
                description: >-
                  Deadlines, and seats on standby for work outside class. A schedule may have
                  this and no meetings.
                properties:
                  deadlines:
                    description: >-
                      Up to 200 due dates. In the 6 hours before each, no contract keeps its expected
                      students out.
                    items:
                      properties:
                        date:
                          description: The day on which the work is due, such as 2027-02-14.
                          maxLength: 20
                          type: string
                          x-kubernetes-validations:
                          - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                            rule: >-
                              self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                        seats:
                          description: "How many students are expected at one time. Default: a quarter more than the most at the course's last three deadlines, or before any a tenth of its seats."
                          format: int32
                          type: integer
                          x-kubernetes-validations:
                          - message: must be from 1 to 5000; to pause a course, set spec.suspend to true
                            rule: self >= 1 && self <= 5000
                        time:
                          description: "The time on that day. Default: \"23:59\"."
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time on the 24-hour clock, such as 9:00, 14:30 or 14:30:15
                            rule: self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?)$')
                      required:
                      - date
                      type: object
                    maxItems: 200
                    type: array
                  standby:
                    default: 0
                    description: >-
                      The most empty seats to keep warm while the course's students are coming
                      outside class, up to 100.
                    format: int32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                type: object
              imagePullSecrets:
                description: Secrets in this namespace with which to pull the images.
                items:
                  properties:
                    name:
                      description: The Secret's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 10
                type: array
              images:
                description: >-
                  Up to 10 images to have on each node before class. Include those of init
                  containers and sidecars.
                items:
                  maxLength: 512
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-validations:
                - message: >-
                    each must be an image's name, such as registry.example/labs/vision:2027, with
                    no blanks and no https://
                  rule: >-
                    self.all(image, image.matches('^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$') &&
                    !image.contains('://'))
              meetings:
                description: Up to 200 meetings. The seats of those that overlap add up.
                items:
                  description: A class that meets each week, or once.
                  properties:
                    date:
                      description: The one day on which it starts, such as 2027-03-03.
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                    days:
                      description: "The days of the week on which it starts: Mon, Tue, Wed, Thu, Fri, Sat or Sun."
                      items:
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        type: string
                      maxItems: 7
                      minItems: 1
                      type: array
                    end:
                      description: When it ends. An end at or before the start is on the next day.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time on the 24-hour clock, such as 9:00, 14:30 or 14:30:15
                        rule: self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?)$')
                    except:
                      description: Dates on which this weekly meeting does not take place.
                      items:
                        maxLength: 20
                        type: string
                        x-kubernetes-validations:
                        - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                          rule: >-
                            self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                      maxItems: 60
                      type: array
                    noShowAfter:
                      description: Its noShowAfter, if not the course's.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be Never, or a duration such as 20m or 1h30m
                        rule: self == 'Never' || self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
                    profile:
                      description: Its profile, if not the course's.
                      maxLength: 63
                      minLength: 1
                      type: string
                    seats:
                      description: Its seats, if not the course's.
                      format: int32
                      type: integer
                      x-kubernetes-validations:
                      - message: must be from 1 to 5000; to pause a course, set spec.suspend to true
                        rule: self >= 1 && self <= 5000
                    section:
                      description: "Only pods with this as their label schoolbell.dev/section belong to it. Default: any pod of the course does."
                      maxLength: 63
                      minLength: 1
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    start:
                      description: When it starts, such as "10:00".
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time on the 24-hour clock, such as 9:00, 14:30 or 14:30:15
                        rule: self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?)$')
                  required:
                  - end
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: set either days, for a weekly meeting, or date, for a single one
                    rule: has(self.days) != has(self.date)
                  - fieldPath: .except
                    message: except goes with days; to cancel a meeting with a date, remove it
                    rule: "!has(self.except) || has(self.days)"
                maxItems: 200
                type: array
              noShowAfter:
                default: 20m
                description: >-
                  How long into a class unclaimed seats are kept; Never keeps them to the end.
                  After that a tenth of the class's seats, at least 2, and more while students keep
                  coming, are kept spare for latecomers, who also go before other work.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be Never, or a duration such as 20m or 1h30m
                  rule: self == 'Never' || self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')
              pool:
                description: "The GpuPool to use. Default: the one that the namespace's schoolbell.dev/pool label names."
                maxLength: 63
                minLength: 1
                type: string
              profile:
                description: "The pool's profile that the seats are cut by. Default: the pool's first."
                maxLength: 63
                minLength: 1
                type: string
              seatResources:
                description: What each student's pod requests. A node seats no more than fit.
                properties:
                  cpu:
                    description: Cores, such as 1, 0.5 or 500m.
                    minimum: 0.0
                    pattern: ^[0-9]*[.]?[0-9]+m?$
                    x-kubernetes-preserve-unknown-fields: true
                  memory:
                    description: Main memory, such as 4Gi.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be an amount of memory, such as 512Mi or 4Gi
                      rule: string(self).matches('^[0-9]*[.]?[0-9]+([KMGTP]i|[kMGTP])?$')
                type: object
              seats:
                description: >-
                  How many students to have seats ready for, from 1 to 5000. More may come, and
                  get a seat if one can be had.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: must be from 1 to 5000; to pause a course, set spec.suspend to true
                  rule: self >= 1 && self <= 5000
              services:
                description: >-
                  Up to 4 model servers that each class needs. Their seats are booked and charged
                  as the students' are.
                items:
                  description: >-
                    A Deployment that is up from the lead time to the end of each class, and at
                    zero otherwise.
                  properties:
                    deployment:
                      description: >-
                        A Deployment in this namespace, whose label schoolbell.dev/course is this
                        course's name.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    profile:
                      description: "The pool's profile that its seats are cut by. Default: the course's."
                      maxLength: 63
                      minLength: 1
                      type: string
                    replicas:
                      default: 1
                      description: How many of its pods to run.
                      format: int32
                      maximum: 64.0
                      minimum: 1.0
                      type: integer
                  required:
                  - deployment
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - deployment
                x-kubernetes-list-type: map
              skip:
                description: Days with no weekly meetings and no calendar events, such as a holiday.
                items:
                  description: One day, or a run of days.
                  properties:
                    from:
                      description: The first day to skip.
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                    to:
                      description: "The last day to skip. Default: the first."
                      maxLength: 20
                      type: string
                      x-kubernetes-validations:
                      - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                        rule: >-
                          self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
                  required:
                  - from
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .to
                    message: to must not be before from
                    rule: "!has(self.to) || self.from <= self.to || self.from.startsWith(self.to)"
                maxItems: 200
                type: array
              suspend:
                default: false
                description: >-
                  True books no seats. Students who have one keep it, and new pods queue as work
                  outside class.
                type: boolean
              term:
                description: >-
                  Weekly meetings and calendar events count only inside the term. A meeting with
                  a date always counts.
                properties:
                  end:
                    description: The last day.
                    maxLength: 20
                    type: string
                    x-kubernetes-validations:
                    - message: must be a date of the calendar, written year-month-day, such as 2027-01-11
                      rule: >-
                        self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')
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
              timeZone:
                description: >-
                  The IANA zone of the times and dates here, such as America/Los_Angeles.
                  Meetings keep their time on the wall clock when the clocks change.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be an IANA time zone, such as America/Los_Angeles, Europe/Lisbon or UTC
                  rule: >-
                    self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && self != 'Local' &&
                    timestamp('2027-01-01T00:00:00Z').getHours(self) >= 0
            required:
            - seats
            - timeZone
            type: object
            x-kubernetes-validations:
            - fieldPath: .meetings
              message: "a course needs a timetable: list its meetings, or set calendar or homework"
              rule: >-
                has(self.calendar) || has(self.homework) || (has(self.meetings) &&
                size(self.meetings) > 0)
          status:
            default:
              observedGeneration: -1
            description: Where the course stands with its current or next class.
            properties:
              calendar:
                description: How the calendar was last read.
                properties:
                  changedAt:
                    description: When a read last found something new.
                    format: date-time
                    type: string
                  eventsMatched:
                    default: 0
                    description: >-
                      Those that the course's rules took. Cancelled, all-day and zero-length ones
                      count, and make no class. Ignored ones do not count.
                    format: int32
                    minimum: 0.0
                    type: integer
                  eventsRead:
                    default: 0
                    description: The events in the calendar.
                    format: int32
                    minimum: 0.0
                    type: integer
                  eventsSkipped:
                    default: 0
                    description: Those left out for a fault of their own. See warnings.
                    format: int32
                    minimum: 0.0
                    type: integer
                  lastGoodAt:
                    description: "While Stale: when the classes in use were last known to be right."
                    format: date-time
                    type: string
                  nextTryAt:
                    description: "While a feed has a problem: when it is next fetched. The refresh annotation brings that forward, but not into a pause that the server asked for with Retry-After."
                    format: date-time
                    type: string
                  problem:
                    description: What went wrong with the latest attempt to read it.
                    type: string
                  state:
                    default: Loading
                    description: "Loading: the first read is under way. Current: the latest read succeeded. Stale: it did not, and the classes from lastGoodAt go ahead. Unavailable: no read has succeeded."
                    enum:
                    - Loading
                    - Current
                    - Stale
                    - Unavailable
                    type: string
                  warnings:
                    description: >-
                      Rules that take no class or wait for a read, the first few skipped events, odd
                      EXDATE and UNTIL values, and a link that sees too little.
                    items:
                      type: string
                    type: array
                type: object
              conditions:
                description: "Ready: the schedule is understood and can be served. Stalled: it is not, and why. SeatsReady: the current or next class has its seats. Fits: by the forecast, the pool has room for every class and deadline to come. Funded: its budget, and each above that, can pay for the timetable."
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
              history:
                description: Who came to its last 120 classes and deadlines, latest first.
                items:
                  description: Who came to one class, or in the 6 hours before one deadline.
                  properties:
                    atOnce:
                      description: The most of them who had one, or waited for one, at the same time.
                      format: int32
                      minimum: 0.0
                      type: integer
                    came:
                      description: The students who asked for a notebook. One who starts another counts once.
                      format: int32
                      minimum: 0.0
                      type: integer
                    deadline:
                      description: True for a deadline.
                      type: boolean
                    end:
                      description: When it ends.
                      format: date-time
                      type: string
                    neverSeated:
                      description: Those who had none.
                      format: int32
                      minimum: 0.0
                      type: integer
                    seats:
                      description: The seats that were booked or expected.
                      format: int32
                      minimum: 0.0
                      type: integer
                    seatsShort:
                      description: The most of a class's seats that were missing while it ran.
                      format: int32
                      minimum: 0.0
                      type: integer
                    slowestStart:
                      description: The longest wait for a notebook to run.
                      type: string
                    start:
                      description: When the class or those hours began.
                      format: date-time
                      type: string
                    waited:
                      description: Those who waited for over a minute, and then had one.
                      format: int32
                      minimum: 0.0
                      type: integer
                  required:
                  - atOnce
                  - came
                  - end
                  - neverSeated
                  - seats
                  - start
                  - waited
                  type: object
                type: array
              homework:
                description: Its standby seats and its next deadline.
                properties:
                  expectedSeats:
                    description: The students who are expected at one time before that.
                    format: int32
                    minimum: 0.0
                    type: integer
                  forecast:
                    description: Where these figures come from.
                    type: string
                  nextDeadline:
                    description: When homework is next due.
                    format: date-time
                    type: string
                  standby:
                    default: 0
                    description: The empty seats that are kept warm now, with those of courses that share them.
                    format: int32
                    minimum: 0.0
                    type: integer
                required:
                - forecast
                type: object
              next:
                description: The class that is running, else the next.
                properties:
                  end:
                    description: When it ends.
                    format: date-time
                    type: string
                  lead:
                    description: "How long before the start that is: the pool's timing.lead, or else what has been learnt for the course's images, with time to find other seats if a node group has lately run out."
                    type: string
                  localTime:
                    description: Its day and hours in the course's time zone.
                    type: string
                  seats:
                    description: Its seats, with those of sections that meet beside it.
                    format: int32
                    minimum: 0.0
                    type: integer
                  start:
                    description: When it starts.
                    format: date-time
                    type: string
                  warmFrom:
                    description: When its nodes are asked for.
                    format: date-time
                    type: string
                required:
                - end
                - localTime
                - seats
                - start
                - warmFrom
                type: object
              observedGeneration:
                description: The generation that this status is about.
                format: int64
                type: integer
              packedTo:
                description: >-
                  The seats on each GPU, if GPUs ran out and that class has more than its
                  profile's seatsPerGpu.
                format: int32
                minimum: 0.0
                type: integer
              podsWaiting:
                default: 0
                description: The course's pods that wait for a seat.
                format: int32
                minimum: 0.0
                type: integer
              pool:
                description: The pool that serves the course.
                type: string
              problem:
                description: What most needs attention, with the way out.
                type: string
              seatsInUse:
                default: 0
                description: The seats that students hold in that class. Homework does not count.
                format: int32
                minimum: 0.0
                type: integer
              seatsReady:
                default: 0
                description: >-
                  That class's seats on nodes that are up, cut the right way and hold its images,
                  counting those in use.
                format: int32
                minimum: 0.0
                type: integer
              services:
                description: How each of its services stands.
                items:
                  properties:
                    deployment:
                      description: The Deployment's name.
                      type: string
                    loads:
                      description: >-
                        How long it lately took from its pods' start to be ready. The slowest is added
                        to its lead time.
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
                    ready:
                      description: Whether all its replicas are ready.
                      type: boolean
                  required:
                  - deployment
                  - ready
                  type: object
                type: array
              state:
                description: "Idle: no class is near. Warming: its seats are being prepared. Ready: they all are. InClass: it is running. Short: it lacks seats, or is known to be going to. Suspended: see spec.suspend."
                enum:
                - Idle
                - Warming
                - Ready
                - InClass
                - Short
                - Suspended
                - null
                type: string
              underWay:
                description: >-
                  What the classes that are running or being warmed go on by after a faulty edit.
                  The operator reads it back after a restart.
                properties:
                  classes:
                    description: The classes that were running or being warmed when it was last in force.
                    items:
                      properties:
                        end:
                          description: When it ends.
                          format: date-time
                          type: string
                        noShowAfter:
                          description: How long unclaimed seats are kept. Absent if to the end.
                          type: string
                        profile:
                          description: The profile that they are cut by.
                          type: string
                        seats:
                          description: Its seats.
                          format: int32
                          minimum: 0.0
                          type: integer
                        section:
                          description: Its section, if it has one.
                          type: string
                        start:
                          description: When it starts.
                          format: date-time
                          type: string
                      required:
                      - end
                      - profile
                      - seats
                      - start
                      type: object
                    type: array
                  generation:
                    description: The generation of the last valid spec.
                    format: int64
                    type: integer
                  lastEnded:
                    description: When the last class with no section ended.
                    format: date-time
                    type: string
                  spec:
                    description: That spec as JSON, without its timetable.
                    type: string
                required:
                - classes
                - spec
                type: object
              usage:
                description: >-
                  The measured GPU use of the last 8 classes or days outside class, latest first.
                  `kubectl schoolbell rightsize` reads it.
                items:
                  description: The use of one class, or of one day's work outside class.
                  properties:
                    busySeconds:
                      default: 0
                      description: Of the measured seconds, those in which a pod ran work on the GPU.
                      format: int64
                      minimum: 0.0
                      type: integer
                    counted:
                      additionalProperties:
                        description: One pod's part of the totals.
                        properties:
                          busy:
                            description: Its busy seconds.
                            format: int64
                            minimum: 0.0
                            type: integer
                          measured:
                            description: Its measured seconds.
                            format: int64
                            minimum: 0.0
                            type: integer
                          mib:
                            description: Its peak, in MiB.
                            format: int64
                            minimum: 0.0
                            type: integer
                        required:
                        - busy
                        - measured
                        - mib
                        type: object
                      description: What the totals include of each pod that is still being measured, by its UID.
                      type: object
                    current:
                      description: What they have held since the last change, while the class runs.
                      properties:
                        held:
                          description: The pods by their GPU memory, lowest first.
                          items:
                            description: The pods whose GPU memory peaked at about the same amount.
                            properties:
                              mib:
                                description: That amount, rounded up to 256 MiB.
                                format: int64
                                minimum: 0.0
                                type: integer
                              pods:
                                description: How many pods.
                                format: int32
                                minimum: 0.0
                                type: integer
                            required:
                            - mib
                            - pods
                            type: object
                          type: array
                        since:
                          description: When it began.
                          format: date-time
                          type: string
                        until:
                          description: When the class ends, and so the latest that it does.
                          format: date-time
                          type: string
                      required:
                      - held
                      - since
                      - until
                      type: object
                    measuredSeconds:
                      default: 0
                      description: The seconds for which activity was known, over all pods. MPS and MIG hide it.
                      format: int64
                      minimum: 0.0
                      type: integer
                    moments:
                      description: >-
                        What its pods held at the same time, over the class. Beyond 12 entries, one is
                        counted as the next heavier.
                      items:
                        description: What the pods of a class held at one time.
                        properties:
                          held:
                            description: The pods by their GPU memory, lowest first.
                            items:
                              description: The pods whose GPU memory peaked at about the same amount.
                              properties:
                                mib:
                                  description: That amount, rounded up to 256 MiB.
                                  format: int64
                                  minimum: 0.0
                                  type: integer
                                pods:
                                  description: How many pods.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                              required:
                              - mib
                              - pods
                              type: object
                            type: array
                          seconds:
                            description: For how long in all, summed over the pods.
                            format: int64
                            minimum: 0.0
                            type: integer
                        required:
                        - held
                        - seconds
                        type: object
                      type: array
                    outsideClass:
                      description: True for a rehearsal or homework.
                      type: boolean
                    peaks:
                      description: >-
                        The most GPU memory that each held, lowest first. Pods that held none are left
                        out.
                      items:
                        description: The pods whose GPU memory peaked at about the same amount.
                        properties:
                          mib:
                            description: That amount, rounded up to 256 MiB.
                            format: int64
                            minimum: 0.0
                            type: integer
                          pods:
                            description: How many pods.
                            format: int32
                            minimum: 0.0
                            type: integer
                        required:
                        - mib
                        - pods
                        type: object
                      type: array
                    pods:
                      default: 0
                      description: How many pods were measured; at most 100 at a time are.
                      format: int32
                      minimum: 0.0
                      type: integer
                    start:
                      description: When the class started, or the day in UTC.
                      format: date-time
                      type: string
                  required:
                  - start
                  type: object
                type: array
              zones:
                description: >-
                  Where the students of its last 8 classes had their volumes, latest first. Later
                  classes get their seats there.
                items:
                  properties:
                    start:
                      description: When the class started.
                      format: date-time
                      type: string
                    students:
                      additionalProperties:
                        format: int32
                        minimum: 0.0
                        type: integer
                      default: {}
                      description: >-
                        By zone, the most students at one time whose volumes were there. Empty if all
                        could sit anywhere.
                      type: object
                  required:
                  - start
                  type: object
                type: array
            type: object
        required:
        - spec
        title: CourseSchedule
        type: object
        x-kubernetes-validations:
        - message: >-
            metadata.name may have at most 63 characters, as students' pods carry it in a
            label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
