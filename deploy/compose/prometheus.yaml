# Alerts reach nobody until `alerting` names your Alertmanager.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: refundgate
    dns_sd_configs:
      - {names: [api, ui, worker, payout], type: A, port: 9090}
