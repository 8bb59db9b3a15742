{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml (merge (include "fission.metadata" (list $ "metrics") | fromYaml) (dict "labels" .labels)) | nindent 2 }}
spec:
  selector:
    matchLabels:
      fission-ts/service-of: {{ $.Release.Name | quote }}
  endpoints:
    - port: control
      path: /metrics
      interval: {{ .interval | quote }}
      authorization:
        credentials: { name: {{ include "fission.tokenSecret" (list $ "metrics-token") | quote }}, key: token }
{{- end }}
{{- end }}
