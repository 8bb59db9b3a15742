{{- with .Values.caBundle }}
{{- if and .pem (not .existingConfigMap) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fission.metadata" (list $ "ca") | nindent 2 }}
data:
  {{ .key | quote }}: {{ trimPrefix "\ufeff" .pem | toJson }}
{{- end }}
{{- end }}
