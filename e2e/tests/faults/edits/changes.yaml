# Each field of each spec, changed from its value in world.yaml. `given` is set beforehand.
# A `silent` change shows in nothing that is compared, in a world at rest. It gives the reason,
# and a comment names the test of its effect. Those of `planner` set the value past the conversion.
# None ends on a spec that cannot be used, as an edit then keeps the last one that could.
- {field: pool/nodeGroups/0/name, to: mine}
- {field: pool/nodeGroups/0/nodeSelector, to: {world: WORLD-none}}
- {field: pool/nodeGroups/0/pricePerHour, to: 9}
- {field: pool/nodeGroups/1/fixedProfile, to: whole}
- {field: pool/nodeGroups/1/maxNodes, to: 1}
- {field: pool/nodeGroups/1/minNodes, to: 3}
- {field: pool/nodeGroups/1/scaling/mode, to: None}
- {field: pool/nodeGroups/1/node/cpu, to: 150m}
- {field: pool/nodeGroups/1/node/memory, to: 1500Mi}
- {field: pool/nodeGroups/1/node/gpus, to: 2}
- field: pool/nodeGroups/1/node/gpuMemory
  to: 24Gi
  silent: It bears on MIG tables and on advice, and the world has neither.
  # No test checks its effect.
- field: pool/nodeGroups/1/node/gpuModel
  to: L4
  silent: Either card can be time-sliced.
  # scenarios::bad_input::a_pool_with_no_usable_profile
- {field: pool/nodeGroups/1/tolerations/0/key, to: preemptible}
- {field: pool/nodeGroups/1/tolerations/0/value, to: "yes"}
- {field: pool/nodeGroups/1/tolerations/0/effect, to: NoSchedule}
- {field: pool/nodeGroups/1/tolerations/0/operator, to: Exists}
- {field: pool/nodeGroups/1/tolerations/0/tolerationSeconds, to: 60}
- {field: pool/nodeGroups/1/unavailable/0/to, to: "2099-01-01T00:00:00Z"}
- field: pool/nodeGroups/1/unavailable/0/from
  to: "2098-01-01T00:00:00Z"
  given: {pool/nodeGroups/1/unavailable/0/to: "2099-01-01T00:00:00Z"}
- field: pool/nodeGroups/1/unavailable/0/nodes
  to: 1
  given: {pool/nodeGroups/1/unavailable/0/to: "2099-01-01T00:00:00Z"}
- {field: pool/profiles/0/name, to: small, given: {course/profile: small}}
- {field: pool/profiles/0/mode, to: MPS}
- {field: pool/profiles/0/seatsPerGpu, to: 3}
- {field: pool/profiles/0/gpuMemoryPerSeat, to: 5Gi}
- {field: pool/profiles/0/nodeGroups, to: [rented]}
- {field: pool/profiles/0/maxSeatsPerGpu, to: 3, given: {pool/nodeGroups/1/maxNodes: 1}}
- field: pool/profiles/0/migProfile
  to: 2g.20gb
  given:
    pool/profiles/0: {name: light, mode: MIG, migProfile: 1g.10gb}
    pool/nodeGroups/1/node: {gpuModel: A100-80GB, gpus: 1, cpu: 8, memory: 64Gi}
- {field: pool/timing/lead, to: 10m}
- {field: pool/timing/provisionTimeout, to: 1s}
- field: pool/timing/idleNodeAfter
  to: 5m
  silent: No rented node stands empty.
  # scenarios::edits::an_edit_takes_effect_at_once_and_spares_a_seated_student
- {field: pool/fairShare/defaultMinRuntime, to: 5m}
- field: pool/fairShare/maxMinRuntime
  to: 1h
  silent: No pod asks for a longer contract.
  # scenarios::budgets::users::bad_terms_are_refused
- field: pool/fairShare/lookback
  to: 1d
  silent: No work waits its turn, so past use orders nothing.
  # planner::fair_share::use_is_forgotten_as_the_window_slides
- field: pool/reclaim/warning
  to: 30s
  silent: No pod is evicted.
  # scenarios::node_agent::guard::an_overstayer_is_warned_and_then_evicted
- field: pool/reclaim/idleAfter
  to: 30m
  silent: No notebook is seated.
  # scenarios::node_agent::guard::only_a_notebook_known_to_be_idle_is_reclaimed
- field: pool/reclaim/overstayAfter
  to: 10m
  silent: No notebook is seated.
  # scenarios::node_agent::guard::an_overstayer_is_warned_and_then_evicted
- field: pool/reclaim/overMemory
  to: Evict
  silent: No notebook is seated.
  # scenarios::node_agent::guard::an_overrun_alone_on_a_card_is_only_named_unless_the_pool_opts_in
- {field: pool/observeOnly, to: true}

- {field: course/seats, to: 2}
- {field: course/pool, to: WORLD, given: {course/pool: WORLD-none}}
- {field: course/profile, to: whole}
- {field: course/budget, to: null, given: {course/budget: WORLD-none}}
- {field: course/suspend, to: true}
- {field: course/timeZone, to: America/Los_Angeles}
- field: course/noShowAfter
  to: Never
  silent: The class has not begun.
  # planner::classes::no_shows_give_their_seats_back_less_a_tenth_of_the_class
- {field: course/images, to: [registry.example/small/two]}
# A warmer that has its image is left as it is.
- {field: course/imagePullSecrets/0/name, to: two, given: {course/images: [registry.example/missing/one]}}
- {field: course/seatResources/cpu, to: 3}
- {field: course/seatResources/memory, to: 10Gi}
- {field: course/term/start, to: DAY_20}
- {field: course/term/end, to: DAY_20}
- {field: course/skip/0/from, to: DAY_02}
- {field: course/skip/0/to, to: DAY_20}
- {field: course/meetings/0/date, to: DAY_02}
- {field: course/meetings/0/seats, to: 4}
- {field: course/meetings/0/profile, to: whole}
- field: course/meetings/0/section
  to: a
  silent: No student comes.
  # scenarios::notebooks::a_class_gets_its_seats_from_notebooks_of_every_kind
- field: course/meetings/0/noShowAfter
  to: Never
  silent: The class has not begun.
  # No test checks its effect.
- {field: course/meetings/1/start, to: "8:00"}
- {field: course/meetings/1/end, to: "14:00"}
- {field: course/meetings/1/days, to: [Mon]}
- {field: course/meetings/1/except, to: [DAY_02, DAY_20, DAY_30]}
- {field: course/services/0/deployment, to: two, given: {course/services: [{deployment: one}]}}
- field: course/services/0/replicas
  to: 2
  given: {course/services: [{deployment: one}]}
  silent: There is no Deployment.
  # planner::services::a_service_is_up_from_its_warm_up_to_the_end_of_its_class
- field: course/services/0/profile
  to: whole
  given: {course/services: [{deployment: one}]}
  silent: There is no Deployment.
  # scenarios::services::a_server_is_up_for_its_class_and_gone_afterwards
- {field: course/calendar/configMapKeyRef/name, to: two}
- {field: course/calendar/configMapKeyRef/key, to: two}
- {field: course/calendar/url, to: FEED_TWO, given: {course/calendar: {url: FEED_ONE}}}
- field: course/calendar/secretKeyRef/name
  to: two
  given: {course/calendar: {secretKeyRef: {name: one, key: one}}}
- field: course/calendar/secretKeyRef/key
  to: two
  given: {course/calendar: {secretKeyRef: {name: one, key: one}}}
- field: course/calendar/acceptEmpty
  to: true
  silent: The calendar never loses its classes.
  # scenarios::calendars::a_class_moves_with_its_feed_and_outlasts_the_feeds_failures
- {field: course/calendar/events/0/match, to: Exam}
- {field: course/calendar/events/0/ignore, to: true}
- {field: course/calendar/events/0/deadline, to: true}
- {field: course/homework/standby, to: 2, given: {course/homework: {standby: 0}}}
- {field: course/homework/deadlines/0/date, to: DAY_20, given: {course/homework: {deadlines: [{date: DAY_30}]}}}
- {field: course/homework/deadlines/0/time, to: "12:00", given: {course/homework: {deadlines: [{date: DAY_02}]}}}
- {field: course/homework/deadlines/0/seats, to: 2, given: {course/homework: {deadlines: [{date: DAY_02}]}}}
- {field: course/calendar/events/0/seats, to: 1}
- {field: course/calendar/events/0/profile, to: whole}
- field: course/calendar/events/0/section
  to: a
  silent: No student comes.
  # timetable::booking::a_rule_names_the_section_of_its_classes
- field: course/calendar/events/0/noShowAfter
  to: Never
  silent: No class of the calendar has begun.
  # No test checks its effect.

- {field: budget/parent, to: null, given: {budget/parent: WORLD-none}}
- field: budget/share
  to: 5
  silent: No other budget competes for the pool.
  # scenarios::budgets::fair_share::teams_get_their_shares_and_a_class_still_starts_on_time
- {field: budget/namespaces, to: [other]}
- field: budget/timeZone
  to: Pacific/Kiritimati
  silent: No period begins or ends within a day.
  # planner::ledger::days::a_period_begins_at_its_budgets_own_midnight
- {field: budget/periods/0/start, to: 2021-01-01}
- {field: budget/periods/0/end, to: DAY_20}
- {field: budget/periods/0/limit/gpuHours, to: 60}
- {field: budget/periods/0/limit/cost, to: 60}
- {field: budget/courses, to: [other/course]}
- field: budget/grantable/gpuHours
  to: 5
  silent: There is no Grant.
  # scenarios::budgets::term::an_assistant_gives_hours_and_can_do_no_more
- {field: budget/limit/gpuHours, to: 50}
- {field: budget/limit/cost, to: 50}
- {field: budget/nodeGroups, to: [none]}
- {field: budget/maxGpus, to: 1}
- {field: budget/whenSpent, to: Warn, given: {budget/limit/gpuHours: 0}}
- field: budget/perUser/seats
  to: 1
  silent: No user asks for a second seat.
  # scenarios::dashboard::every_page_agrees_with_the_api_on_the_leader_and_on_a_standby
- {field: budget/perUser/gpuHours, to: 0, given: {budget/grants: []}}
- {field: budget/grants/0/user, to: bob, given: {budget/perUser/gpuHours: 0}}
- {field: budget/grants/0/gpuHours, to: 0.01, given: {budget/perUser/gpuHours: 0}}
- {field: budget/grants/0/date, to: 2019-01-01, given: {budget/perUser/gpuHours: 0}}
- field: budget/grants/0/reason
  to: extension
  silent: It is a note for people, and has no effect.
