groups:
  - name: firefly
    rules:
      - alert: FireflyDown
        expr: up{job="firefly"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Firefly does not answer, or refuses the token
          description: Run `firefly doctor`, and check the token with `firefly token list`.

      - alert: FireflySignedOut
        expr: firefly_gate_closed{reason="signed_out"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.provider }} is signed out, and its work is waiting"
          description: Sign in with the CLI, then run `firefly reload`.

      - alert: FireflyCLIMissing
        expr: firefly_gate_closed{reason="not_installed"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The CLI of {{ $labels.provider }} is missing, and its work is waiting"
          description: Run `firefly doctor`, which names the fix.

      - alert: FireflyProviderUnreachable
        expr: firefly_gate_closed{reason="unreachable"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} cannot reach its service"
          description: Check the network and the proxy settings. The work goes on by itself afterwards.

      - alert: FireflyOutOfQuota
        expr: firefly_gate_closed{reason=~"quota|overage"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.provider }} is out of quota"
          description: Run `firefly status` to see whether, and when, the work goes on by itself.

      - alert: FireflyQuotaNearlySpent
        expr: firefly_quota_used_ratio >= 0.9 < 1
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.provider }} has used {{ $value | humanizePercentage }} of its {{ $labels.window }} window"
          description: Run `firefly status` to see when it resets.

      - alert: FireflyRequestsFailing
        expr: |
          sum without (code) (rate(firefly_http_requests_total{code=~"5.."}[10m]))
            / sum without (code) (rate(firefly_http_requests_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.route }} fail"
          description: Run `firefly job list --all --state failed`, and `firefly doctor --live`.

      - alert: FireflyJobInterrupted
        expr: firefly_jobs{execution!="inference", state="interrupted"} > min_over_time(firefly_jobs[1h])
        labels: {severity: warning}
        annotations:
          summary: A job lost its worker, and its effects are unknown
          description: Find it with `firefly job list --state interrupted`, check what it did, then resume or retry it.

      - alert: FireflyQueueStalled
        expr: |
          sum without (profile, execution) (firefly_queue_depth{execution!="host"}) > 0
            unless sum without (execution, state) (firefly_jobs{state="running"}) > 0
            unless sum without (provider, reason) (firefly_gate_closed) > 0
            unless firefly_scheduler_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs are queued, none runs, and nothing is paused
          description: Run `firefly status` and `firefly doctor`.

      - alert: FireflyNodeDisconnected
        expr: firefly_node_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The node {{ $labels.node }} is disconnected"
          description: Run `firefly node list` for the cause and its fix.

      - alert: FireflySlowCommits
        expr: histogram_quantile(0.99, rate(firefly_commit_duration_seconds_bucket[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The slowest commits take {{ $value | humanizeDuration }}
          description: Every request waits for the disk that holds Firefly's state. Check its load and free space.

      - alert: FireflyJournalBehind
        expr: firefly_journal_lag_entries > 1000
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The journal is {{ $value }} audit entries behind
          description: Nothing is lost, as the database is the record. See `journalctl --user -u firefly -p warning`.
