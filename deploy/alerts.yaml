# Prometheus rules for the metrics of `dibs serve`. Set the times to suit your locks and jobs.
# Every instance reports the same Redis, so the rules take the maximum and never the sum.
groups:
  - name: dibs
    rules:
      - alert: DibsLockStuck
        # A leader is meant to hold on, and a person may have a record open all day.
        expr: |
          max by (job, prefix, kind) (dibs_oldest_hold_seconds{kind=~"lease|job"}) > 3600
          or max by (job, prefix, kind) (dibs_oldest_hold_seconds{kind="claim"}) > 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A {{ $labels.kind }} has been held for too long. `dibs ls --older-than 1h` shows it.'

      - alert: DibsJobMissed
        # A job is given 26 hours, or its period and 8% more if that is longer.
        # max_over_time remembers a success that Redis has lost.
        expr: |
          time() - max by (job, name) (max_over_time(dibs_job_last_success_timestamp_seconds[35d]))
          > clamp_min(1.08 * max by (job, name) (max_over_time(dibs_job_period_seconds[35d])), 26 * 3600)
          and on (job, name) dibs_job_period_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.name }} has not succeeded in time. `dibs history {{ $labels.name }}` says why.'

      - alert: DibsLeaseExpired
        expr: max by (job, prefix, kind) (increase(dibs_lost_holds_total{kind=~"lease|job|leader", outcome="expired"}[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: 'The holder of a {{ $labels.kind }} died or was cut off. `dibs history --since 15m` shows which.'

      - alert: DibsStateUnknown
        # Without this, an outage would only make the other rules quiet.
        expr: max by (job) (dibs_state_up) == 0 or absent(dibs_state_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'No instance of dibs can read the locks. Run `dibs doctor`.'
