{{- include "adapter.restoreDefaults" . -}}
{{- $files := include "adapter.files" . | fromJson -}}
{{- if not .Values.existingConfigMap -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "adapter.metadata" (list $ (include "adapter.name" .)) | nindent 2 }}
{{- with $files }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
