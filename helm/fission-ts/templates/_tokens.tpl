{{/* These templates take the root and a token's name: "token", "role-token", "metrics-token" or "previous-role-token". */}}

{{/* Renders the Secret that the values name for a token, if they name one. */}}
{{- define "fission.givenTokenSecret" -}}
{{- $values := (first .).Values }}
{{- $sections := dict "token" $values.auth "role-token" $values.roleToken "metrics-token" $values.metricsToken }}
{{- (get $sections (last .) | default dict).existingSecret | default "" }}
{{- end }}

{{- define "fission.tokenSecret" -}}
{{ include "fission.givenTokenSecret" . | default (printf "%s-%s" (first .).Release.Name (last .)) }}
{{- end }}

{{/* Renders a container's variable. With "optional" ahead of the token's name, the Secret may be missing. */}}
{{- define "fission.tokenVariable" -}}
{{- $reference := dict "name" (include "fission.tokenSecret" .) "key" "token" }}
{{- if eq (len .) 3 }}{{ $_ := set $reference "optional" true }}{{ end -}}
- {{ toJson (dict "name" (print "FISSION_" (last . | upper | replace "-" "_")) "valueFrom" (dict "secretKeyRef" $reference)) }}
{{- end }}
