{{- range $role := list "controller" "router" "poolmgr" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fission.metadata" (list $ $role) | nindent 2 }}
  {{- with (get $.Values $role).serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: {{ eq $role "poolmgr" }}
{{- end }}
