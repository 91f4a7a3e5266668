{{- if .Values.dashboard -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.service }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ .Values.dashboardLabels | default dict | toJson }}
data:
  queue-metrics-adapter.json: {{ .Files.Get "dashboard.json" | toJson }}
{{- end }}
