{{- $values := .Values.router }}
{{- $ports := list (dict "name" "control" "containerPort" 31316) (dict "name" "http" "containerPort" 31314) }}
{{- $role := dict "root" . "role" "router" "flags" dict "ports" $ports }}
{{- if not $values.autoscaling.enabled }}{{ $_ := set $role "replicas" $values.replicas }}{{ end }}
{{ include "fission.deployment" $role }}
---
{{ include "fission.service" (dict "root" . "role" "router" "settings" $values.service "port" (dict "name" "http" "port" $values.service.port)) }}
---
{{ include "fission.service" (dict "root" . "role" "router" "name" "router-admin" "port" (dict "name" "control" "port" 31316)) }}
