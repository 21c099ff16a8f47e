# Each expression drops the labels of the replica, so that a change of leader starts no new alert.
groups:
  - name: schoolbell
    rules:
      - alert: SchoolbellClassShort
        expr: max by (course_namespace, course) (schoolbell_course_short) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.course_namespace }}/{{ $labels.course }} is short of seats."
          description: "`kubectl describe courseschedule -n {{ $labels.course_namespace }} {{ $labels.course }}` gives the cause and the way out."

      - alert: SchoolbellCalendarStale
        expr: max by (course_namespace, course) (schoolbell_calendar_stale) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The calendar of {{ $labels.course_namespace }}/{{ $labels.course }} cannot be read."
          description: "Changes to its classes are being missed. `kubectl describe courseschedule -n {{ $labels.course_namespace }} {{ $labels.course }}` says why."

      # Longer than any one step may take.
      - alert: SchoolbellSwitchStuck
        expr: max by (pool) (schoolbell_pool_longest_switch_seconds) > 20 * 60
        labels: {severity: warning}
        annotations:
          summary: "A node of pool {{ $labels.pool }} has been switching for over 20 minutes."
          description: "It seats nobody meanwhile. `kubectl get gpunodes -o wide` says what it waits for."

      - alert: SchoolbellNodeInTrouble
        expr: max by (pool) (schoolbell_pool_nodes_in_trouble) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} has a node in trouble."
          description: "`kubectl get gpunodes` names it and the trouble."

      - alert: SchoolbellBudgetRunningOut
        expr: >-
          max by (budget) (schoolbell_budget_used / (schoolbell_budget_limit > 0)) >= 0.9
          or min by (budget) (schoolbell_budget_runs_out_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Budget {{ $labels.budget }} is 90% used, or is forecast to run out within a week."
          description: "`kubectl describe budget {{ $labels.budget }}` has the figures. Raise its limit, or book less."

      # Also fires when no replica leads, or none is there to be scraped.
      - alert: SchoolbellLoopStopped
        expr: absent(time() - schoolbell_last_pass_timestamp_seconds < 5 * 60 and schoolbell_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No leader has finished a planning pass in five minutes.
          description: No class is being prepared and no pod seated. Read the operator's log, and run `kubectl schoolbell doctor`.

      - alert: SchoolbellPlanFlapping
        expr: max(schoolbell_flapping) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The operator keeps taking back its own steps.
          description: It has slowed them down, and a class may be late. This is a bug in Schoolbell. The log names what flaps, after "keeps being taken back".

      - alert: SchoolbellCertificateExpiring
        expr: min(schoolbell_webhook_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate expires within a week.
          description: GPU pods will then be refused. The operator's log, or cert-manager's, says why it was not renewed.
