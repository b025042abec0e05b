# Merge this into your Prometheus's configuration.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: ripplewire  # The alerts expect this name.
    scrape_interval: 15s
    authorization:
      credentials_file: metrics.key  # holds METRICS_KEY
    # Every API replica reports the whole service, so one address is enough. On Kubernetes: api.ripplewire.svc:8765.
    static_configs:
      - targets: ["127.0.0.1:8765"]
