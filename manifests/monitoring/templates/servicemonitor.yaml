{{- $service := .Values.service -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $service | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ .Values.labels | default dict | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: queue-metrics-adapter
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.interval }}
      authorization:
        credentials:
          name: {{ $service }}-scraper
          key: token
      tlsConfig:
        serverName: {{ $service }}.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ .Values.caSecret | default (printf "%s-ca" $service) | quote }}
            key: ca.crt
      relabelings:
        - action: keep
          sourceLabels: [__meta_kubernetes_service_name]
          regex: {{ $service | quote }}
        # The rules and the dashboard find the adapter by this name.
        - action: replace
          targetLabel: job
          replacement: queue-metrics-adapter
