# Alerts for a Howdah cluster. Scrape /metrics on every master, under one job whose name starts with `howdah`.
# Every master reports the cluster's figures, so those rules listen only to the leader.
groups:
  - name: howdah
    rules:
      - alert: HowdahMasterDown
        expr: up{job=~"howdah.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: "Read its log and start it again. If its disk is lost, start it on an empty folder."
      - alert: HowdahNoLeader
        expr: max by (job) (howdah_has_leader) == 0 or max by (job) (up{job=~"howdah.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The cluster has no leader, and starts nothing"
          description: "Bring a majority of the masters back. Running actions go on meanwhile."
      - alert: HowdahNoSpareMaster
        expr: sum by (job) (howdah_has_leader) == floor(max by (job) (howdah_masters > 1) / 2) + 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The loss of one more master would stop the cluster"
          description: "Find the missing master with `howdah cluster status`, and bring it back or replace it."
      - alert: HowdahFrequentElections
        expr: max by (job) (changes(howdah_term[30m])) > 4
        labels: {severity: warning}
        annotations:
          summary: "The leader keeps changing"
          description: "Look for a slow disk, a starved master, or lost packets between the masters."
      - alert: HowdahMasterLagging
        expr: howdah_replication_lag_entries > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Master {{ $labels.master }} is far behind the leader"
          description: "Check its disk and its network."
      - alert: HowdahSlowCommits
        expr: histogram_quantile(0.99, rate(howdah_commit_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits take over half a second"
          description: "Give the masters' data folders disks of their own."
      - alert: HowdahAttemptsStranded
        expr: howdah_attempts_stranded > 0 and on (job, instance) howdah_is_leader == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} attempts are on workers that stayed silent, and their workflows are suspended"
          description: "Bring the worker back, or retry or fail the attempts. See `howdah cluster --help`."
      - alert: HowdahNoWorkers
        expr: howdah_workers_connected == 0 and on (job, instance) howdah_is_leader == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker is connected, so no action starts"
          description: "Read the workers' logs."
      - alert: HowdahWorkerSilent
        expr: howdah_workers_silent > 0 and on (job, instance) howdah_is_leader == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers are silent"
          description: "Bring them back within the grace period. `howdah cluster status` names them."
      - alert: HowdahWorkerTroubled
        expr: howdah_workers_troubled > 0 and on (job, instance) howdah_is_leader == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers take no new work"
          description: "`howdah cluster status` says why. It is usually a full disk."
      - alert: HowdahQueueStuck
        expr: howdah_queue_oldest_seconds > 900 and on (job, instance) howdah_is_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An action has waited for a worker for over 15 minutes"
          description: "Its job gives the reason, such as no free slot, or a label or tool that no worker has."
      - alert: HowdahSchedulesLate
        expr: histogram_quantile(0.5, rate(howdah_schedule_lag_seconds_bucket[15m])) > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Most slots are first looked at over a minute after their time"
          description: "Unless coordinators are catching up, check the leader's load and clock."
      - alert: HowdahSchedulingHeld
        expr: howdah_scheduling_held == 1 and on (job, instance) howdah_is_leader == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The cluster was restored, and schedules nothing"
          description: "Run or skip the work that is in doubt. See `howdah cluster --help`."
      - alert: HowdahSafeMode
        expr: howdah_safe_mode == 1 and on (job, instance) howdah_is_leader == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The cluster refuses changes"
          description: "Run `howdah admin -systemmode NORMAL`."
