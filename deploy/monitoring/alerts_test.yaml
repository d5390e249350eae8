# Run by `make validate`. Each alert has a case that fires and one that must not.
# A sample is a minute apart from the last.
rule_files: [alerts.yaml]

tests:
  - name: two workers that see one stuck request raise one alert
    interval: 1m
    input_series:
      - {series: 'refundgate_stuck_requests{tenant="a", instance="1"}', values: 1x10}
      - {series: 'refundgate_stuck_requests{tenant="a", instance="2"}', values: 1x10}
      - {series: 'refundgate_stuck_requests{tenant="mends-itself"}', values: 1x3 0x7}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundgateRequestsStuck, exp_alerts: []}
      - eval_time: 6m
        alertname: RefundgateRequestsStuck
        exp_alerts:
          - exp_labels: {severity: page, tenant: a}
            exp_annotations:
              summary: Requests of a need a person.
              runbook: docs/runbook.md#refundgaterequestsstuck

  - name: the first overturned refund fires, and clears in an hour
    interval: 1m
    input_series:
      - {series: 'refundgate_request_events_total{tenant="a", event="outcome.changed", status="failed"}', values: 0x4 1x80}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundgateOutcomeChanged, exp_alerts: []}
      - {eval_time: 70m, alertname: RefundgateOutcomeChanged, exp_alerts: []}
      - eval_time: 6m
        alertname: RefundgateOutcomeChanged
        exp_alerts:
          - exp_labels: {severity: page, tenant: a, status: failed}
            exp_annotations:
              summary: The provider changed a finished refund of a to failed.
              runbook: docs/runbook.md#refundgateoutcomechanged

  - name: refusals must be both many and a large share
    interval: 1m
    input_series:
      - {series: 'refundgate_request_events_total{tenant="a", event="request.ended", status="failed"}', values: 0+1x30}
      - {series: 'refundgate_request_events_total{tenant="a", event="request.ended", status="succeeded"}', values: 0+1x30}
      - {series: 'refundgate_request_events_total{tenant="busy", event="request.ended", status="failed"}', values: 0+1x30}
      - {series: 'refundgate_request_events_total{tenant="busy", event="request.ended", status="succeeded"}', values: 0+50x30}
      - {series: 'refundgate_request_events_total{tenant="quiet", event="request.ended", status="failed"}', values: 0x5 1x25}
    alert_rule_test:
      - {eval_time: 2m, alertname: RefundgatePayoutsFailing, exp_alerts: []}
      - eval_time: 30m
        alertname: RefundgatePayoutsFailing
        exp_alerts:
          - exp_labels: {severity: page, tenant: a}
            exp_annotations:
              summary: The provider refuses over a quarter of the payouts of a.
              runbook: docs/runbook.md#refundgatepayoutsfailing

  - name: an outage ends for the alert when nothing is tried any more
    interval: 1m
    input_series:
      - {series: 'refundgate_provider_down{tenant="a", call="send"}', values: 1x40}
      - {series: 'refundgate_provider_call_duration_seconds_count{tenant="a", call="send", outcome="failed"}', values: 0+6x10 60x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundgateProviderDown, exp_alerts: []}
      - {eval_time: 30m, alertname: RefundgateProviderDown, exp_alerts: []}
      - eval_time: 8m
        alertname: RefundgateProviderDown
        exp_alerts:
          - exp_labels: {severity: page, tenant: a, call: send}
            exp_annotations:
              summary: Every send call for a fails.
              runbook: docs/runbook.md#refundgateproviderdown

  - name: a pause is forgotten after an hour
    interval: 1m
    input_series:
      - {series: 'refundgate_paused{tenant="a"}', values: 1x70}
      - {series: 'refundgate_paused{tenant="b"}', values: 0x70}
    alert_rule_test:
      - {eval_time: 59m, alertname: RefundgatePaused, exp_alerts: []}
      - eval_time: 61m
        alertname: RefundgatePaused
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: a}
            exp_annotations:
              summary: Sending for a has been paused for an hour.
              runbook: docs/runbook.md#refundgatepaused

  - name: an expiry is news and a rejection is not
    interval: 1m
    input_series:
      - {series: 'refundgate_request_events_total{tenant="a", event="request.ended", status="expired"}', values: 0x4 1x10}
      - {series: 'refundgate_request_events_total{tenant="a", event="request.ended", status="rejected"}', values: 0+1x14}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundgateRequestsExpiring, exp_alerts: []}
      - eval_time: 6m
        alertname: RefundgateRequestsExpiring
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: a, status: expired}
            exp_annotations:
              summary: Requests of a ran out of time, as expired.
              runbook: docs/runbook.md#refundgaterequestsexpiring

  - name: a role is missing only once its last process is
    interval: 1m
    input_series:
      - {series: 'refundgate_role{role="api"}', values: 1x20}
      - {series: 'refundgate_role{role="ui"}', values: 1x20}
      - {series: 'refundgate_role{role="worker"}', values: 1x20}
      - {series: 'refundgate_role{role="payout", instance="1"}', values: 1 stale}
      - {series: 'refundgate_role{role="payout", instance="2"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: RefundgateRoleMissing, exp_alerts: []}
      - {eval_time: 11m, alertname: RefundgateRoleMissing, exp_alerts: []}
      - eval_time: 13m
        alertname: RefundgateRoleMissing
        exp_alerts:
          - exp_labels: {severity: page, role: payout}
            exp_annotations:
              summary: No process has the payout role.
              runbook: docs/runbook.md#refundgaterolemissing

  - name: the store is down when no worker can read it
    interval: 1m
    input_series:
      - {series: 'refundgate_store_up{instance="1"}', values: 0x10}
      - {series: 'refundgate_store_up{instance="2"}', values: 1x4 0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundgateStoreDown, exp_alerts: []}
      - eval_time: 8m
        alertname: RefundgateStoreDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No worker can read the store.
              runbook: docs/runbook.md#refundgatestoredown

  - name: a short restart of Temporal wakes nobody
    interval: 1m
    input_series:
      - {series: 'refundgate_wake_lag_seconds', values: 0 90 0 0+60x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: RefundgateTemporalBehind, exp_alerts: []}
      - {eval_time: 3m, alertname: RefundgateTemporalBehind, exp_alerts: []}
      - eval_time: 9m
        alertname: RefundgateTemporalBehind
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Requests and decisions are not reaching Temporal.
              runbook: docs/runbook.md#refundgatetemporalbehind

  - name: one failed workflow task is no wedged workflow
    interval: 1m
    input_series:
      - {series: 'temporal_workflow_task_execution_failed_total{task_queue="refundgate"}', values: 0 1x39 2+1x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: RefundgateWorkflowTasksFailing, exp_alerts: []}
      - {eval_time: 25m, alertname: RefundgateWorkflowTasksFailing, exp_alerts: []}
      - eval_time: 70m
        alertname: RefundgateWorkflowTasksFailing
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A workflow keeps failing its task.
              runbook: docs/runbook.md#refundgateworkflowtasksfailing

  - name: callers' own mistakes are not server errors
    interval: 1m
    input_series:
      - {series: 'refundgate_http_request_duration_seconds_count{code="200"}', values: 0+100x40}
      - {series: 'refundgate_http_request_duration_seconds_count{code="422"}', values: 0+100x40}
      - {series: 'refundgate_http_request_duration_seconds_count{code="503"}', values: 0+1x20 21+50x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: RefundgateCallsFailing, exp_alerts: []}
      - eval_time: 35m
        alertname: RefundgateCallsFailing
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Over 5% of calls get a server error.
              runbook: docs/runbook.md#refundgatecallsfailing

  - name: sealing falls behind
    interval: 1m
    input_series:
      - {series: 'refundgate_seal_lag_seconds', values: 1x9 0+60x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: RefundgateAuditUnsealed, exp_alerts: []}
      - eval_time: 18m
        alertname: RefundgateAuditUnsealed
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Audit entries are not being sealed.
              runbook: docs/runbook.md#refundgateauditunsealed

  - name: a chore is stalled when no worker does it, unless it is hourly
    interval: 1m
    input_series:
      - {series: 'refundgate_chore_last_success_timestamp_seconds{chore="sweep"}', values: 0x20}
      - {series: 'refundgate_chore_last_success_timestamp_seconds{chore="forget"}', values: 0x20}
      - {series: 'refundgate_chore_last_success_timestamp_seconds{chore="watch", instance="1"}', values: 0x20}
      - {series: 'refundgate_chore_last_success_timestamp_seconds{chore="watch", instance="2"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: RefundgateChoreStalled, exp_alerts: []}
      - eval_time: 12m
        alertname: RefundgateChoreStalled
        exp_alerts:
          - exp_labels: {severity: ticket, chore: sweep}
            exp_annotations:
              summary: The sweep chore has not worked for ten minutes.
              runbook: docs/runbook.md#refundgatechorestalled

  - name: notifications stay overdue
    interval: 1m
    input_series:
      - {series: 'refundgate_undelivered_notifications{tenant="a", channel="email", state="overdue"}', values: 3x20}
      - {series: 'refundgate_undelivered_notifications{tenant="a", channel="email", state="abandoned"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: RefundgateNotificationsUndelivered, exp_alerts: []}
      - eval_time: 11m
        alertname: RefundgateNotificationsUndelivered
        exp_alerts:
          - exp_labels: {severity: ticket, tenant: a, channel: email, state: overdue}
            exp_annotations:
              summary: Notifications for a on email are overdue.
              runbook: docs/runbook.md#refundgatenotificationsundelivered
