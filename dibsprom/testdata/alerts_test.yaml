rule_files: [../../deploy/alerts.yaml]
tests:
  - name: a stuck lock fires once for two instances, and a leader or a busy lock never
    interval: 1m
    input_series:
      - {series: 'dibs_oldest_hold_seconds{instance="a", prefix="stock/", kind="lease"}', values: 0+60x120}
      - {series: 'dibs_oldest_hold_seconds{instance="b", prefix="stock/", kind="lease"}', values: 0+60x120}
      - {series: 'dibs_oldest_hold_seconds{instance="a", kind="leader"}', values: 900000+60x120}
      - {series: 'dibs_oldest_hold_seconds{instance="a", kind="claim"}', values: 0+60x120}
      - {series: 'dibs_oldest_hold_seconds{instance="a", kind="job"}', values: 30+0x120}
    alert_rule_test:
      - {eval_time: 1h, alertname: DibsLockStuck}
      - eval_time: 70m
        alertname: DibsLockStuck
        exp_alerts:
          - exp_labels: {severity: warning, prefix: stock/, kind: lease}
            exp_annotations: {summary: 'A lease has been held for too long. `dibs ls --older-than 1h` shows it.'}

  - name: a job that misses a night fires, and neither a weekly one nor one whose success Redis has lost does
    interval: 5m
    input_series:
      - {series: 'dibs_job_last_success_timestamp_seconds{name="backup"}', values: 60+0x340}
      - {series: 'dibs_job_last_success_timestamp_seconds{name="report"}', values: 60+0x288 86460+0x10 0+0x40}
      - {series: 'dibs_job_last_success_timestamp_seconds{name="weekly"}', values: 60+0x340}
      - {series: 'dibs_job_period_seconds{name="backup"}', values: 0+0x340}
      - {series: 'dibs_job_period_seconds{name="report"}', values: 86400+0x299 0+0x40}
      - {series: 'dibs_job_period_seconds{name="weekly"}', values: 604800+0x340}
    alert_rule_test:
      - {eval_time: 25h, alertname: DibsJobMissed}
      - eval_time: 27h
        alertname: DibsJobMissed
        exp_alerts:
          - exp_labels: {severity: warning, name: backup}
            exp_annotations: {summary: 'backup has not succeeded in time. `dibs history backup` says why.'}

  - name: an expired job fires, and a claim that lapses does not
    interval: 1m
    input_series:
      - {series: 'dibs_lost_holds_total{kind="job", outcome="expired"}', values: 0+0x10 1+0x30}
      - {series: 'dibs_lost_holds_total{kind="claim", outcome="expired"}', values: 0+1x40}
    alert_rule_test:
      - eval_time: 15m
        alertname: DibsLeaseExpired
        exp_alerts:
          - exp_labels: {severity: info, kind: job}
            exp_annotations: {summary: 'The holder of a job died or was cut off. `dibs history --since 15m` shows which.'}
      - {eval_time: 35m, alertname: DibsLeaseExpired}

  - name: it fires when no instance can read Redis, and when none is left
    interval: 1m
    input_series:
      - {series: 'dibs_state_up{instance="a"}', values: 0+0x30}
      - {series: 'dibs_state_up{instance="b"}', values: 1+0x10 0+0x19}
    alert_rule_test:
      - {eval_time: 10m, alertname: DibsStateUnknown}
      - eval_time: 20m
        alertname: DibsStateUnknown
        exp_alerts: &unknown
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 'No instance of dibs can read the locks. Run `dibs doctor`.'}
      - {eval_time: 50m, alertname: DibsStateUnknown, exp_alerts: *unknown}
