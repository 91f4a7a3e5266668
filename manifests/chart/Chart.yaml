apiVersion: v2
name: queue-metrics-adapter
description: Lets a plain HorizontalPodAutoscaler scale on queue depth.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [autoscaling, hpa, external-metrics, queue]
