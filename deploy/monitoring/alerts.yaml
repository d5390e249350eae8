# Each alert has an entry of its name in docs/runbook.md. Severity page means
# that refunds are held up or money is in doubt; ticket can wait for the morning.
#
# Every worker reports the same backlog from the store, hence max.
groups:
  - name: refundgate-money
    rules:
      - alert: RefundgateRequestsStuck
        expr: max by (tenant) (refundgate_stuck_requests) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Requests of {{ $labels.tenant }} need a person."
          runbook: docs/runbook.md#refundgaterequestsstuck

      - alert: RefundgateOutcomeChanged
        expr: sum by (tenant, status) (increase(refundgate_request_events_total{event="outcome.changed"}[1h])) > 0
        labels: {severity: page}
        annotations:
          summary: "The provider changed a finished refund of {{ $labels.tenant }} to {{ $labels.status }}."
          runbook: docs/runbook.md#refundgateoutcomechanged

      - alert: RefundgatePayoutsFailing
        expr: |
          sum by (tenant) (increase(refundgate_request_events_total{event="request.ended", status="failed"}[30m])) >= 5
          and
          sum by (tenant) (increase(refundgate_request_events_total{event="request.ended", status="failed"}[30m]))
            > 0.25 * sum by (tenant) (increase(refundgate_request_events_total{event="request.ended", status=~"failed|succeeded"}[30m]))
        labels: {severity: page}
        annotations:
          summary: "The provider refuses over a quarter of the payouts of {{ $labels.tenant }}."
          runbook: docs/runbook.md#refundgatepayoutsfailing

      # The gauge moves only when a call is made, so alone it could outlast the outage.
      - alert: RefundgateProviderDown
        expr: |
          max by (tenant, call) (refundgate_provider_down) == 1
          and
          sum by (tenant, call) (rate(refundgate_provider_call_duration_seconds_count{outcome="failed"}[10m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Every {{ $labels.call }} call for {{ $labels.tenant }} fails."
          runbook: docs/runbook.md#refundgateproviderdown

      - alert: RefundgatePaused
        expr: max by (tenant) (refundgate_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Sending for {{ $labels.tenant }} has been paused for an hour."
          runbook: docs/runbook.md#refundgatepaused

      - alert: RefundgateRequestsExpiring
        expr: sum by (tenant, status) (increase(refundgate_request_events_total{event="request.ended", status=~"expired|unverified"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Requests of {{ $labels.tenant }} ran out of time, as {{ $labels.status }}."
          runbook: docs/runbook.md#refundgaterequestsexpiring

  - name: refundgate-service
    rules:
      - alert: RefundgateRoleMissing
        expr: |
          absent(refundgate_role{role="api"}) or absent(refundgate_role{role="ui"})
          or absent(refundgate_role{role="worker"}) or absent(refundgate_role{role="payout"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No process has the {{ $labels.role }} role."
          runbook: docs/runbook.md#refundgaterolemissing

      - alert: RefundgateStoreDown
        expr: max(refundgate_store_up) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No worker can read the store.
          runbook: docs/runbook.md#refundgatestoredown

      - alert: RefundgateTemporalBehind
        expr: max(refundgate_wake_lag_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Requests and decisions are not reaching Temporal.
          runbook: docs/runbook.md#refundgatetemporalbehind

      # One failure leaves the window before the alert fires.
      - alert: RefundgateWorkflowTasksFailing
        expr: sum(increase(temporal_workflow_task_execution_failed_total{task_queue=~"refundgate.*"}[15m])) > 0
        for: 20m
        labels: {severity: ticket}
        annotations:
          summary: A workflow keeps failing its task.
          runbook: docs/runbook.md#refundgateworkflowtasksfailing

      - alert: RefundgateCallsFailing
        expr: |
          sum(rate(refundgate_http_request_duration_seconds_count{code=~"5.."}[5m]))
            > 0.05 * sum(rate(refundgate_http_request_duration_seconds_count[5m]))
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Over 5% of calls get a server error.
          runbook: docs/runbook.md#refundgatecallsfailing

      - alert: RefundgateAuditUnsealed
        expr: max(refundgate_seal_lag_seconds) > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Audit entries are not being sealed.
          runbook: docs/runbook.md#refundgateauditunsealed

      - alert: RefundgateChoreStalled
        expr: time() - max by (chore) (refundgate_chore_last_success_timestamp_seconds{chore=~"sweep|watch"}) > 600
        labels: {severity: ticket}
        annotations:
          summary: "The {{ $labels.chore }} chore has not worked for ten minutes."
          runbook: docs/runbook.md#refundgatechorestalled

      - alert: RefundgateNotificationsUndelivered
        expr: max by (tenant, channel, state) (refundgate_undelivered_notifications) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Notifications for {{ $labels.tenant }} on {{ $labels.channel }} are {{ $labels.state }}."
          runbook: docs/runbook.md#refundgatenotificationsundelivered
