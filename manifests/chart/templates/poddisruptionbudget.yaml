{{- include "adapter.restoreDefaults" . -}}
{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "adapter.metadata" (list $ (include "adapter.name" .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "adapter.selector" . | nindent 6 }}
{{- end }}
