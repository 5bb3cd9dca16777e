groups:
  - name: sluicegate
    rules:
      - alert: SluicegateStoreFailing
        expr: sum by (store) (increase(sluicegate_store_failures_total[1m])) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The rate limits' store {{ $labels.store }} is failing"
          description: "Each limiter's on_error is deciding. Run `sluicegate doctor` on one of the machines for the cause."

      - alert: SluicegateRefusingManyCalls
        # Over a fifth of a limiter's calls, and more than a handful.
        expr: |
          sum by (limiter, kind) (increase(sluicegate_decisions_total{shadow="false", reason!="ok"}[5m])) > 20
          >
          sum by (limiter, kind) (increase(sluicegate_decisions_total{shadow="false"}[5m])) / 5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The limiter {{ $labels.limiter }} is refusing many calls"
          description: "It refused {{ $value | humanize }} in five minutes. `sluicegate top` shows whose they were."

      - alert: SluicegateStoreNearlyFull
        expr: max by (store) (sluicegate_store_used_bytes / sluicegate_store_size_bytes) > 0.7
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The rate limits' store {{ $labels.store }} is {{ $value | humanizePercentage }} full"
          description: "`sluicegate stats` shows which limiter has the most keys."
