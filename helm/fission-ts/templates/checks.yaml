{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" .Release.Name) }}
  {{- fail "The release's name starts the names of Services, so it must be a letter and up to 39 more letters, digits or hyphens." }}
{{- end }}
{{- with .Values.controller }}
  {{- if and (gt (int .replicas) 1) (not $.Values.s3.url) (ne .persistence.accessMode "ReadWriteMany") }}
    {{- fail "Several controllers cannot share a volume that only one can use. Set s3.url, or controller.persistence.accessMode=ReadWriteMany." }}
  {{- end }}
{{- end }}
{{- if ne (empty .Values.etcd.serverSecret) (empty .Values.etcd.clientSecret) }}
  {{- fail "etcd.serverSecret and etcd.clientSecret must come from one CA: name both or neither." }}
{{- end }}
{{- if and .Values.controller.ingress.enabled (not .Values.controller.ingress.hosts) }}
  {{- fail "controller.ingress needs a host of its own, so that no function is served from the console's origin." }}
{{- end }}
