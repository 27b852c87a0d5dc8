# For `promtool test rules`. Each instance has one thing wrong with it, or nothing.
rule_files:
  - ../../../packaging/monitoring/alerts.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="firefly",instance="down"}', values: 0x30}
      - {series: 'firefly_gate_closed{instance="signed-out",provider="codex",reason="signed_out"}', values: 1x30}
      - {series: 'firefly_gate_closed{instance="offline",provider="codex",reason="unreachable"}', values: 1x30}
      - {series: 'firefly_quota_used_ratio{instance="nearly",provider="codex",window="5h"}', values: 0.95x30}
      - {series: 'firefly_http_requests_total{instance="failing",route="/v1/messages",code="200"}', values: 0+1x30}
      - {series: 'firefly_http_requests_total{instance="failing",route="/v1/messages",code="502"}', values: 0+1x30}
      - {series: 'firefly_jobs{instance="lost",execution="agent",state="interrupted"}', values: 2x20 3x10}
      - {series: 'firefly_commit_duration_seconds_bucket{instance="slow",le="0.25"}', values: 0x30}
      - {series: 'firefly_commit_duration_seconds_bucket{instance="slow",le="1"}', values: 0+5x30}
      - {series: 'firefly_commit_duration_seconds_bucket{instance="slow",le="+Inf"}', values: 0+5x30}
      - {series: 'firefly_journal_lag_entries{instance="behind"}', values: 5000x30}
      - {series: 'firefly_node_connected{instance="cut",node="build"}', values: 0x30}

      - {series: 'firefly_queue_depth{instance="stalled",profile="codex",execution="agent"}', values: 3x30}
      - {series: 'firefly_jobs{instance="stalled",execution="agent",state="running"}', values: 0x30}
      - {series: 'firefly_gate_closed{instance="stalled",provider="codex",reason="quota"}', values: 0x30}
      - {series: 'firefly_scheduler_paused{instance="stalled"}', values: 0x30}

      - {series: 'firefly_queue_depth{instance="spent",profile="codex",execution="agent"}', values: 3x30}
      - {series: 'firefly_gate_closed{instance="spent",provider="codex",reason="quota"}', values: 1x30}
      - {series: 'firefly_quota_used_ratio{instance="spent",provider="codex",window="5h"}', values: 1x30}

      - {series: 'firefly_queue_depth{instance="paused",profile="codex",execution="agent"}', values: 3x30}
      - {series: 'firefly_scheduler_paused{instance="paused"}', values: 1x30}

      - {series: 'up{job="firefly",instance="busy"}', values: 1x30}
      - {series: 'firefly_queue_depth{instance="busy",profile="codex",execution="agent"}', values: 3x30}
      - {series: 'firefly_jobs{instance="busy",execution="agent",state="running"}', values: 4x30}
      - {series: 'firefly_jobs{instance="busy",execution="agent",state="interrupted"}', values: 2x30}
      - {series: 'firefly_http_requests_total{instance="busy",route="/v1/messages",code="200"}', values: 0+50x30}
      - {series: 'firefly_http_requests_total{instance="busy",route="/v1/messages",code="502"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="FireflyDown",instance="down"}', value: 1}
          - {labels: '{alertname="FireflySignedOut",instance="signed-out"}', value: 1}
          - {labels: '{alertname="FireflyProviderUnreachable",instance="offline"}', value: 1}
          - {labels: '{alertname="FireflyOutOfQuota",instance="spent"}', value: 1}
          - {labels: '{alertname="FireflyQuotaNearlySpent",instance="nearly"}', value: 1}
          - {labels: '{alertname="FireflyRequestsFailing",instance="failing"}', value: 1}
          - {labels: '{alertname="FireflyJobInterrupted",instance="lost"}', value: 1}
          - {labels: '{alertname="FireflyQueueStalled",instance="stalled"}', value: 1}
          - {labels: '{alertname="FireflySlowCommits",instance="slow"}', value: 1}
          - {labels: '{alertname="FireflyNodeDisconnected",instance="cut"}', value: 1}
          - {labels: '{alertname="FireflyJournalBehind",instance="behind"}', value: 1}
