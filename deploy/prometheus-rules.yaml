groups:
  - name: onceward
    rules:
      - alert: OncewardDown
        expr: absent(up{job="onceward"} == 1)
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No Onceward node answers, so no payment can leave.
      - alert: OncewardStoreUnavailable
        expr: onceward_store_up == 0 or rate(onceward_calls_total{code="store_unavailable"}[2m]) > 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Calls are being turned away, since the store is away or its disk is full.
      - alert: OncewardCapRefusing
        expr: sum(rate(onceward_calls_total{code="spend_cap_exceeded"}[5m])) > 0
        labels: { severity: page }
        annotations:
          summary: A cap is refusing calls. See `onceward spend`.
      - alert: OncewardCapNearlyFull
        expr: max(onceward_fullest_cap_ratio) > 0.8
        labels: { severity: ticket }
        annotations:
          summary: A cap is more than 80% used. See `onceward spend`.
      - alert: OncewardMoneyInDoubt
        expr: max by (kind) (onceward_reviews_open{kind=~"unknown|unseen|reopened|held|approval"}) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Items of the kind {{ $labels.kind }} are waiting for a person. See `onceward review`.
      - alert: OncewardEventsBehind
        expr: max by (account) (onceward_event_lag_seconds) > 7200
        labels: { severity: ticket }
        annotations:
          summary: Payments made outside the proxy are not being seen. See `onceward doctor`.
      - alert: OncewardStopped
        expr: max(onceward_stopped) == 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: All traffic is stopped. `onceward resume` lifts that.
      - alert: OncewardAlertsStuck
        expr: max(onceward_alerts_waiting) > 0
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: Messages are not reaching a webhook. See `onceward alerts list`.
