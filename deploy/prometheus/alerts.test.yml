# For `promtool test rules`. Each case gives all that fires, so that it also shows which alerts stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster, with one election and one short loss of a worker
    interval: 1m
    input_series:
      - {series: 'up{job="howdah", instance="a"}', values: 1x60}
      - {series: 'howdah_is_leader{job="howdah", instance="a"}', values: 1x60}
      - {series: 'howdah_has_leader{job="howdah", instance="a"}', values: 1x58 0 1}
      - {series: 'howdah_masters{job="howdah", instance="a"}', values: 1x60}
      - {series: 'howdah_term{job="howdah", instance="a"}', values: 1x58 2 2}
      - {series: 'howdah_workers_connected{job="howdah", instance="a"}', values: 1x58 0 0}
      - {series: 'howdah_workers_silent{job="howdah", instance="a"}', values: 0x58 1 1}
      - {series: 'howdah_workers_troubled{job="howdah", instance="a"}', values: 0x60}
      - {series: 'howdah_attempts_stranded{job="howdah", instance="a"}', values: 0x60}
      - {series: 'howdah_queue_oldest_seconds{job="howdah", instance="a"}', values: 800x60}
      - {series: 'howdah_scheduling_held{job="howdah", instance="a"}', values: 0x60}
      - {series: 'howdah_safe_mode{job="howdah", instance="a"}', values: 0x60}
      - {series: 'howdah_replication_lag_entries{job="howdah", instance="a", master="2"}', values: 3x60}
      - {series: 'howdah_commit_seconds_bucket{job="howdah", instance="a", le="0.004"}', values: 0+100x60}
      - {series: 'howdah_commit_seconds_bucket{job="howdah", instance="a", le="+Inf"}', values: 0+100x60}
      - {series: 'up{job="other", instance="z"}', values: 0x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 60m, exp_samples: []}

  - name: one master of three is down
    interval: 1m
    input_series:
      - {series: 'up{job="howdah", instance="a"}', values: 1x20}
      - {series: 'up{job="howdah", instance="c"}', values: 0x20}
      - {series: 'howdah_has_leader{job="howdah", instance="a"}', values: 1x20}
      - {series: 'howdah_has_leader{job="howdah", instance="b"}', values: 1x20}
      - {series: 'howdah_masters{job="howdah", instance="a"}', values: 3x20}
      - {series: 'howdah_replication_lag_entries{job="howdah", instance="a", master="3"}', values: 0+500x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HowdahMasterDown"}', value: 1}
          - {labels: '{alertname="HowdahNoSpareMaster"}', value: 1}
          - {labels: '{alertname="HowdahMasterLagging"}', value: 1}
    alert_rule_test:
      - alertname: HowdahMasterLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: howdah, instance: a, master: "3"}
            exp_annotations: {summary: Master 3 is far behind the leader, description: Check its disk and its network.}

  - name: one cluster has lost its majority, and another all its masters
    interval: 1m
    input_series:
      - {series: 'up{job="howdah", instance="a"}', values: 1x20}
      - {series: 'howdah_has_leader{job="howdah", instance="a"}', values: 0x20}
      - {series: 'howdah_term{job="howdah", instance="a"}', values: 1+1x20}
      - {series: 'up{job="howdah-test", instance="z"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HowdahNoLeader"}', value: 2}
          - {labels: '{alertname="HowdahMasterDown"}', value: 1}
          - {labels: '{alertname="HowdahFrequentElections"}', value: 1}

  - name: the workers fail, which a follower also reports
    interval: 1m
    input_series:
      - {series: 'howdah_is_leader{job="howdah", instance="a"}', values: 1x30}
      - {series: 'howdah_is_leader{job="howdah", instance="b"}', values: 0x30}
      - {series: 'howdah_attempts_stranded{job="howdah", instance="a"}', values: 0x10 4x19}
      - {series: 'howdah_attempts_stranded{job="howdah", instance="b"}', values: 0x10 4x19}
      - {series: 'howdah_workers_connected{job="howdah", instance="a"}', values: 0x30}
      - {series: 'howdah_workers_silent{job="howdah", instance="a"}', values: 2x30}
      - {series: 'howdah_workers_troubled{job="howdah", instance="a"}', values: 1x30}
      - {series: 'howdah_queue_oldest_seconds{job="howdah", instance="a"}', values: 0+60x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HowdahAttemptsStranded"}', value: 1}
          - {labels: '{alertname="HowdahNoWorkers"}', value: 1}
          - {labels: '{alertname="HowdahWorkerSilent"}', value: 1}
          - {labels: '{alertname="HowdahWorkerTroubled"}', value: 1}
          - {labels: '{alertname="HowdahQueueStuck"}', value: 1}

  - name: a slow cluster that was restored and left in safe mode
    interval: 1m
    input_series:
      - {series: 'howdah_is_leader{job="howdah", instance="a"}', values: 1x40}
      - {series: 'howdah_scheduling_held{job="howdah", instance="a"}', values: 1x40}
      - {series: 'howdah_safe_mode{job="howdah", instance="a"}', values: 1x40}
      - {series: 'howdah_commit_seconds_bucket{job="howdah", instance="a", le="0.512"}', values: 0+90x40}
      - {series: 'howdah_commit_seconds_bucket{job="howdah", instance="a", le="+Inf"}', values: 0+100x40}
      - {series: 'howdah_schedule_lag_seconds_bucket{job="howdah", instance="a", le="65.536"}', values: 0+1x40}
      - {series: 'howdah_schedule_lag_seconds_bucket{job="howdah", instance="a", le="+Inf"}', values: 0+10x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="HowdahSchedulingHeld"}', value: 1}
          - {labels: '{alertname="HowdahSafeMode"}', value: 1}
          - {labels: '{alertname="HowdahSlowCommits"}', value: 1}
          - {labels: '{alertname="HowdahSchedulesLate"}', value: 1}
