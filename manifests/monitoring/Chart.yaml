apiVersion: v2
name: queue-metrics-adapter-monitoring
description: A ServiceMonitor, alert rules and a Grafana dashboard for queue-metrics-adapter.
type: application
version: 0.1.0
