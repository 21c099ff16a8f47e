# Cases for `promtool test rules`. Time starts at 0.
rule_files: [rules.yaml]
tests:
  - name: a class is short, through a change of leader
    interval: 1m
    input_series:
      - series: schoolbell_course_short{pod="a",course_namespace="vision",course="cs231"}
        values: 0 0 1 1 stale
      - series: schoolbell_course_short{pod="b",course_namespace="vision",course="cs231"}
        values: _x4 1 1 0
    alert_rule_test:
      - {eval_time: 2m, alertname: SchoolbellClassShort, exp_alerts: []}
      - eval_time: 4m
        alertname: SchoolbellClassShort
        exp_alerts:
          - exp_labels: {severity: critical, course_namespace: vision, course: cs231}
            exp_annotations:
              summary: vision/cs231 is short of seats.
              description: "`kubectl describe courseschedule -n vision cs231` gives the cause and the way out."
      - {eval_time: 6m, alertname: SchoolbellClassShort, exp_alerts: []}

  - name: one calendar fails for good, and another for half an hour
    interval: 1m
    input_series:
      - series: schoolbell_calendar_stale{course_namespace="vision",course="cs231"}
        values: 1x70
      - series: schoolbell_calendar_stale{course_namespace="vision",course="cs329"}
        values: 1x30 0x40
    alert_rule_test:
      - {eval_time: 59m, alertname: SchoolbellCalendarStale, exp_alerts: []}
      - eval_time: 61m
        alertname: SchoolbellCalendarStale
        exp_alerts:
          - exp_labels: {severity: warning, course_namespace: vision, course: cs231}
            exp_annotations:
              summary: The calendar of vision/cs231 cannot be read.
              description: Changes to its classes are being missed. `kubectl describe courseschedule -n vision cs231` says why.

  - name: a step flaps for two minutes, and later for good
    interval: 1m
    input_series:
      - series: schoolbell_flapping
        values: 1 1 0 0 2x10
    alert_rule_test:
      - {eval_time: 8m, alertname: SchoolbellPlanFlapping, exp_alerts: []}
      - eval_time: 9m
        alertname: SchoolbellPlanFlapping
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The operator keeps taking back its own steps.
              description: It has slowed them down, and a class may be late. This is a bug in Schoolbell. The log names what flaps, after "keeps being taken back".

  - name: a switch does not end
    interval: 1m
    input_series:
      - series: schoolbell_pool_longest_switch_seconds{pool="teaching"}
        values: 0+60x30
    alert_rule_test:
      - {eval_time: 20m, alertname: SchoolbellSwitchStuck, exp_alerts: []}
      - eval_time: 21m
        alertname: SchoolbellSwitchStuck
        exp_alerts:
          - exp_labels: {severity: warning, pool: teaching}
            exp_annotations:
              summary: A node of pool teaching has been switching for over 20 minutes.
              description: It seats nobody meanwhile. `kubectl get gpunodes -o wide` says what it waits for.

  - name: a node stays in trouble
    interval: 1m
    input_series:
      - series: schoolbell_pool_nodes_in_trouble{pool="teaching"}
        values: 1x20
      - series: schoolbell_pool_nodes_in_trouble{pool="research"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 14m, alertname: SchoolbellNodeInTrouble, exp_alerts: []}
      - eval_time: 16m
        alertname: SchoolbellNodeInTrouble
        exp_alerts:
          - exp_labels: {severity: warning, pool: teaching}
            exp_annotations:
              summary: Pool teaching has a node in trouble.
              description: "`kubectl get gpunodes` names it and the trouble."

  - name: one budget is nearly used, one runs out in three days, one in thirty, and one is closed
    interval: 1m
    input_series:
      - {series: 'schoolbell_budget_used{budget="nearly",unit="cost"}', values: 95x20}
      - {series: 'schoolbell_budget_limit{budget="nearly",unit="cost"}', values: 100x20}
      - {series: 'schoolbell_budget_runs_out_timestamp_seconds{budget="soon"}', values: 259200x20}
      - {series: 'schoolbell_budget_used{budget="ample",unit="cost"}', values: 89x20}
      - {series: 'schoolbell_budget_limit{budget="ample",unit="cost"}', values: 100x20}
      - {series: 'schoolbell_budget_runs_out_timestamp_seconds{budget="ample"}', values: 2592000x20}
      - {series: 'schoolbell_budget_used{budget="closed",unit="cost"}', values: 5x20}
      - {series: 'schoolbell_budget_limit{budget="closed",unit="cost"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: SchoolbellBudgetRunningOut, exp_alerts: []}
      - eval_time: 16m
        alertname: SchoolbellBudgetRunningOut
        exp_alerts:
          - exp_labels: {severity: warning, budget: nearly}
            exp_annotations:
              summary: Budget nearly is 90% used, or is forecast to run out within a week.
              description: "`kubectl describe budget nearly` has the figures. Raise its limit, or book less."
          - exp_labels: {severity: warning, budget: soon}
            exp_annotations:
              summary: Budget soon is 90% used, or is forecast to run out within a week.
              description: "`kubectl describe budget soon` has the figures. Raise its limit, or book less."

  - name: the leader's last pass is at ten minutes
    interval: 1m
    input_series:
      - {series: 'schoolbell_leader{pod="a"}', values: 1x20}
      - {series: 'schoolbell_leader{pod="b"}', values: 0x20}
      - {series: 'schoolbell_last_pass_timestamp_seconds{pod="a"}', values: 0+60x10 600x10}
    alert_rule_test:
      - {eval_time: 16m, alertname: SchoolbellLoopStopped, exp_alerts: []}
      - eval_time: 18m
        alertname: SchoolbellLoopStopped
        exp_alerts: &stopped
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No leader has finished a planning pass in five minutes.
              description: No class is being prepared and no pod seated. Read the operator's log, and run `kubectl schoolbell doctor`.

  - name: no replica is there to be scraped
    interval: 1m
    alert_rule_test:
      - {eval_time: 3m, alertname: SchoolbellLoopStopped, exp_alerts: *stopped}

  - name: a certificate has a week and ten minutes left
    interval: 1m
    input_series:
      - {series: 'schoolbell_webhook_certificate_expiry_timestamp_seconds{pod="a"}', values: 605400x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: SchoolbellCertificateExpiring, exp_alerts: []}
      - eval_time: 27m
        alertname: SchoolbellCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook's certificate expires within a week.
              description: GPU pods will then be refused. The operator's log, or cert-manager's, says why it was not renewed.
