# Install this chart in the adapter's namespace.

# The adapter's Service: RELEASE-queue-metrics-adapter, or the release's name if it holds "queue-metrics-adapter".
service: queue-metrics-adapter
# The Secret whose ca.crt vouches for the adapter. The default is the self-managed one, SERVICE-ca.
caSecret: ""
interval: 30s

# On the ServiceMonitor and the PrometheusRule, for a Prometheus that selects them by label.
labels: {}

# The rules and the dashboard cover every adapter in the cluster. Turn them off for a second one.
rules: true
dashboard: true
# On the dashboard's ConfigMap, for Grafana's sidecar.
dashboardLabels:
  grafana_dashboard: "1"
