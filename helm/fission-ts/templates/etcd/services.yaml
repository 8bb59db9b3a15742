{{- if not .Values.externalEtcd.urls }}
{{ include "fission.service" (dict "root" . "role" "etcd" "port" (dict "name" "client" "port" 2379)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "fission.metadata" (list . "etcd" "etcd-peers") | nindent 2 }}
spec:
  clusterIP: None
  # Members must find each other before any of them can be ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "fission.selector" (list . "etcd") | nindent 4 }}
  ports:
    - { name: peer, port: 2380 }
{{- end }}
