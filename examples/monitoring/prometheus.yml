# On each machine, run `sluicegate metrics --listen 9464` as the application's user. Then:
#
#   prometheus --config.file=prometheus.yml
#
# Import dashboard.json into Grafana. docs/guides/metrics.md explains the metrics.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sluicegate
    static_configs:
      # One target for each machine, however many workers it has.
      - targets: ["127.0.0.1:9464"]
