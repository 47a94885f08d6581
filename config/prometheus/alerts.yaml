# Alert rules for Penstock. List this file under `rule_files` in prometheus.yml.
groups:
  - name: penstock
    rules:
      - alert: PenstockDown
        expr: up{job="penstock"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: PenstockUpstreamFailing
        expr: >
          rate(penstock_upstream_failures_total[5m])
          / ignoring (outcome) rate(penstock_requests_total{outcome="passed"}[5m]) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of forwarded requests get no answer."

      - alert: PenstockEndpointEjected
        expr: penstock_upstream_endpoint_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.endpoint }} is out of service."

      - alert: PenstockShedding
        expr: >
          sum without (outcome) (rate(penstock_requests_total{outcome="shed"}[5m]))
          / sum without (outcome) (rate(penstock_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are shed."

      - alert: PenstockRefusingMostRequests
        expr: >
          sum without (outcome) (rate(penstock_requests_total{outcome=~"limited|denied"}[5m]))
          / sum without (outcome) (rate(penstock_requests_total[5m])) > 0.5
          and sum without (outcome) (rate(penstock_requests_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most requests are refused: an attack, or a rule that is too strict."

      - alert: PenstockReloadRefused
        expr: penstock_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The config file is refused, and a restart would fail. Run `penstock check`."

      - alert: PenstockStoreDown
        expr: penstock_store_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The store is unavailable, so limits are not shared."

      - alert: PenstockForgettingLimitedClients
        expr: increase(penstock_exhausted_key_evictions_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Clients with no quota left are being forgotten. Raise `max_keys`."

      - alert: PenstockConnectionsNearlyFull
        expr: penstock_connections / penstock_max_connections > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the allowed connections are open."

      - alert: PenstockSnapshotsFailing
        expr: penstock_snapshot_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Counts are not being saved, and a restart would lose them."

      - alert: PenstockDroppingLogLines
        expr: increase(penstock_dropped_log_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Lines of the {{ $labels.log }} log are being dropped."
