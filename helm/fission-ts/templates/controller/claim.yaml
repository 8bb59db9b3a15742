{{- with .Values.controller.persistence }}
{{- if not (or .existingClaim $.Values.s3.url) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "fission.metadata" (list $ "controller" "files") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: { storage: {{ .size | quote }} }
{{- end }}
{{- end }}
