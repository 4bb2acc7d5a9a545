{{- $configuration := .Values.operatorConfiguration }}
{{- $dynamic := $configuration.dynamicConfig }}
apiVersion: v1
kind: ConfigMap
{{ include "firesteel.metadata" (list . (include "firesteel.name" .) .Release.Namespace $configuration.configMap) }}
data:
  chart.properties: | {{- include "firesteel.settings" . | nindent 4 }}
  spark-operator.properties: {{ index $configuration "spark-operator.properties" | default "" | toJson }}
{{- if $dynamic.create }}
---
apiVersion: v1
kind: ConfigMap
{{- $extra := dict "annotations" $dynamic.annotations "labels" (dict "app.kubernetes.io/component" "operator-dynamic-config-overrides") }}
{{ include "firesteel.metadata" (list . (print (include "firesteel.name" .) "-dynamic") .Release.Namespace $extra) }}
data:
  {{- if eq $dynamic.source "file" }}
  spark-operator-dynamic.properties: {{ include "firesteel.properties" $dynamic.data | toJson }}
  {{- else }}
  {{- range $key, $value := $dynamic.data }}
  {{ $key | quote }}: {{ include "firesteel.text" $value | toJson }}
  {{- end }}
  {{- end }}
{{- end }}
