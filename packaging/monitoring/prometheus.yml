# Scrapes one Firefly. Copy this file and alerts.yml into a folder, then run there:
#
#   (umask 077; firefly token create prometheus --scope metrics > firefly.token)
#   prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:9090

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: firefly
    authorization:
      credentials_file: firefly.token
    static_configs:
      - targets: ["127.0.0.1:8766"]
