{{- if .Values.rules -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Values.service | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ .Values.labels | default dict | toJson }}
spec:
  {{- .Files.Get "rules.yaml" | nindent 2 }}
{{- end }}
