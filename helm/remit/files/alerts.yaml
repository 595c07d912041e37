# A Prometheus rule file. The chart puts its own job in place of "remit".
groups:
  - name: remit
    rules:
      - alert: RemitDown
        expr: up{job="remit"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.pod }} does not answer its scrape."
      - alert: RemitLogFailing
        expr: increase(remit_log_failures_total{job="remit"}[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.pod }} cannot write its decision log, so it refuses calls."
      - alert: RemitStoreFailing
        expr: increase(remit_store_failures_total{job="remit"}[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.pod }} cannot use its store, so it refuses calls."
      - alert: RemitIssuerHasNoKeys
        expr: remit_issuer_keys{job="remit"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.pod }} refuses every token of {{ $labels.issuer }}."
      - alert: RemitIssuerFailing
        expr: remit_issuer_failing{job="remit"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} cannot read the keys of {{ $labels.issuer }}, and serves the last good ones."
      - alert: RemitPolicyStale
        expr: remit_policy_stale{job="remit"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} cannot load the newest policy. /readyz says why."
      - alert: RemitConfigStale
        expr: remit_config_stale{job="remit"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} cannot load the newest configuration. /readyz says why."
      - alert: RemitUpstreamFailing
        expr: max by (job, upstream) (remit_upstream_failing{job="remit"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.upstream }} cannot be reached."
      - alert: RemitLogUploadBehind
        expr: remit_log_upload_lag_seconds{job="remit"} > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The collector is over ten minutes behind the decision log of {{ $labels.pod }}."
      - alert: RemitApprovalsUnanswered
        expr: max by (job) (remit_approvals_pending{job="remit"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Calls have been waiting for a person for ten minutes."
