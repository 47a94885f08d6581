# Run with `promtool test rules alerts.test.yaml`.
rule_files: [alerts.yaml]

tests:
  - name: each alert fires for an instance in trouble, and none for one that is well
    interval: 1m
    input_series:
      - series: 'up{instance="ill", job="penstock"}'
        values: 0x30
      - series: 'up{instance="well", job="penstock"}'
        values: 1x30
      - series: 'penstock_requests_total{instance="ill", outcome="passed"}'
        values: 0+300x30
      - series: 'penstock_requests_total{instance="well", outcome="passed"}'
        values: 0+900x30
      - series: 'penstock_requests_total{instance="ill", outcome="limited"}'
        values: 0+600x30
      - series: 'penstock_requests_total{instance="well", outcome="limited"}'
        values: 0+90x30
      - series: 'penstock_requests_total{instance="ill", outcome="shed"}'
        values: 0+100x30
      - series: 'penstock_requests_total{instance="well", outcome="shed"}'
        values: 0+1x30
      - series: 'penstock_upstream_failures_total{instance="ill"}'
        values: 0+30x30
      - series: 'penstock_upstream_failures_total{instance="well"}'
        values: 0+1x30
      - series: 'penstock_upstream_endpoint_up{instance="ill", endpoint="http://app:80"}'
        values: 0x30
      - series: 'penstock_upstream_endpoint_up{instance="well", endpoint="http://app:80"}'
        values: 1x17 0 0 1x10
      - series: 'penstock_config_last_reload_successful{instance="ill"}'
        values: 0x30
      - series: 'penstock_config_last_reload_successful{instance="well"}'
        values: 1x30
      - series: 'penstock_store_up{instance="ill"}'
        values: 0x30
      - series: 'penstock_store_up{instance="well"}'
        values: 1x30
      - series: 'penstock_exhausted_key_evictions_total{instance="ill"}'
        values: 0+1x30
      - series: 'penstock_exhausted_key_evictions_total{instance="well"}'
        values: 7x30
      - series: 'penstock_connections{instance="ill"}'
        values: 95x30
      - series: 'penstock_connections{instance="well"}'
        values: 50x30
      - series: 'penstock_max_connections{instance="ill"}'
        values: 100x30
      - series: 'penstock_max_connections{instance="well"}'
        values: 100x30
      - series: 'penstock_snapshot_successful{instance="ill"}'
        values: 0x30
      - series: 'penstock_snapshot_successful{instance="well"}'
        values: 1x30
      - series: 'penstock_dropped_log_lines_total{instance="ill", log="access"}'
        values: 0+1x30
      - series: 'penstock_dropped_log_lines_total{instance="well", log="access"}'
        values: 7x30
    alert_rule_test:
      - alertname: PenstockDown
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical, job: penstock}
            exp_annotations:
              summary: "ill does not answer scrapes."
      - alertname: PenstockUpstreamFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations:
              summary: "10% of forwarded requests get no answer."
      - alertname: PenstockEndpointEjected
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning, endpoint: "http://app:80"}
            exp_annotations:
              summary: "http://app:80 is out of service."
      - alertname: PenstockShedding
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "10% of requests are shed."
      - alertname: PenstockRefusingMostRequests
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "Most requests are refused: an attack, or a rule that is too strict."
      - alertname: PenstockReloadRefused
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "The config file is refused, and a restart would fail. Run `penstock check`."
      - alertname: PenstockStoreDown
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "The store is unavailable, so limits are not shared."
      - alertname: PenstockForgettingLimitedClients
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "Clients with no quota left are being forgotten. Raise `max_keys`."
      - alertname: PenstockConnectionsNearlyFull
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "95% of the allowed connections are open."
      - alertname: PenstockSnapshotsFailing
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: "Counts are not being saved, and a restart would lose them."
      - alertname: PenstockDroppingLogLines
        eval_time: 19m
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning, log: access}
            exp_annotations:
              summary: "Lines of the access log are being dropped."
