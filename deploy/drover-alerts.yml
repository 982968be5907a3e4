# Alert rules for the metrics of `drover record -metrics`, scraped as the job "drover".
# drover has waited already before it ranks a finding, so those alerts have no `for`.
groups:
  - name: drover
    rules:
      # The rule is left out, because one outage may pass from one rule to another.
      - alert: NomadCritical
        expr: sum without (rule) (drover_finding{severity="critical"}) > 0
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.subject }} has a critical finding; run drover check"
      - alert: NomadWarning
        expr: sum without (rule) (drover_finding{severity="warning"}) > 0
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.subject }} has a warning; run drover check"
      - alert: DroverBlind
        expr: drover_can_see == 0 or time() - drover_last_evaluation_timestamp_seconds > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: drover cannot see the whole cluster, so its silence means nothing
      - alert: DroverAbsent
        expr: up{job="drover"} == 0 or absent(up{job="drover"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape drover
      - alert: DroverNotRecording
        expr: drover_history_recording == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: drover cannot write its history; its log says why
      - alert: DroverWebhookFailing
        expr: drover_webhook_waiting > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: drover cannot post to its webhook; its log says why
