{{- include "adapter.restoreDefaults" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "adapter.metadata" (list $ (include "adapter.name" .)) | nindent 2 }}
spec:
  selector:
    {{- include "adapter.selector" . | nindent 4 }}
  ports:
    - name: https
      protocol: TCP
      port: {{ int .Values.securePort }}
      targetPort: https
