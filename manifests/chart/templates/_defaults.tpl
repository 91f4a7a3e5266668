{{/*
Helm takes a key with nothing after it, such as a section whose lines are commented out, as an order to delete the default.
This puts back those that the chart can't do without, and every template starts with it. A test holds them equal to values.yaml.
*/}}
{{- define "adapter.restoreDefaults" -}}
{{- include "adapter.fill" (list .Values (dict
  "azure" dict
  "apis" (dict "external" true "custom" false)
  "image" (dict "repository" "queue-metrics-adapter" "pullPolicy" "IfNotPresent")
  "replicas" 2
  "serviceAccount" (dict "create" true)
  "rbac" dict
  "tls" (dict "mode" "selfManaged")
  "hostNetwork" false
  "securePort" 6443
  "healthPort" 8081
  "podDisruptionBudget" (dict "enabled" true)
)) -}}
{{- end -}}

{{/* Takes (list values defaults). Unlike merge, it keeps a false. */}}
{{- define "adapter.fill" -}}
{{- $values := first . -}}
{{- range $key, $default := last . -}}
  {{- if kindIs "invalid" (index $values $key) -}}
    {{- $_ := set $values $key $default -}}
  {{- else if kindIs "map" $default -}}
    {{- include "adapter.fill" (list (index $values $key) $default) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
