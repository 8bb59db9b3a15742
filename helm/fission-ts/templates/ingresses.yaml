{{- $backends := dict
  "controller" (dict "service" "controller" "port" "control" "health" "/readyz")
  "router" (dict "service" "router-proxy" "port" "http-proxy" "health" "/")
}}
{{- /* A function may take a day to answer, after its call has waited for an instance. */}}
{{- $timeout := 87000 }}
{{- range $role, $backend := $backends }}
{{- with (get $.Values $role).ingress }}
{{- if .enabled }}
{{- $id := list $ $role }}
{{- $own := .annotations | default dict }}
{{- $google := include "fission.googleClass" $id }}
{{- /*
A class can have any name, and a controller ignores the annotations of others, so all are set. The platform applies its
own limits on size and time. A load balancer on AWS must close an idle connection before the platform does, at 620 s.
*/}}
{{- $annotations := dict
  "nginx.ingress.kubernetes.io/proxy-body-size" "0"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-read-timeout" (toString $timeout)
  "nginx.ingress.kubernetes.io/proxy-send-timeout" (toString $timeout)
  "alb.ingress.kubernetes.io/target-type" "ip"
  "alb.ingress.kubernetes.io/healthcheck-path" $backend.health
}}
{{- /* Ingresses that share a load balancer must agree on its attributes. */}}
{{- if not (hasKey $own "alb.ingress.kubernetes.io/group.name") }}
  {{- $_ := set $annotations "alb.ingress.kubernetes.io/load-balancer-attributes" "idle_timeout.timeout_seconds=600" }}
{{- end }}
{{- /* GKE reads its class only from the annotation. */}}
{{- if $google }}{{ $_ := set $annotations "kubernetes.io/ingress.class" $google }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "fission.metadata" $id | nindent 2 }}
  annotations: {{ toJson (mergeOverwrite $annotations $own) }}
spec:
  {{- if and .className (not $google) }}
  ingressClassName: {{ .className | quote }}
  {{- end }}
  {{- with .tls }}
  tls: {{ toJson . }}
  {{- end }}
  rules:
    {{- /* An Ingress without hosts takes them all. One with hosts gets those of the namespaces too. */}}
    {{- $hosts := .hosts | default (list "") }}
    {{- if and (eq $role "router") .hosts $.Values.router.domain }}
      {{- $hosts = append $hosts (print "*." $.Values.router.domain) | uniq }}
    {{- end }}
    {{- range $hosts }}
    - http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ $.Release.Name }}-{{ $backend.service }}, port: { name: {{ $backend.port }} } }
      {{- with . }}
      host: {{ . | quote }}
      {{- end }}
    {{- end }}
{{- if include "fission.hasBackendConfig" $id }}
---
apiVersion: cloud.google.com/v1
kind: BackendConfig
metadata:
  {{- include "fission.metadata" $id | nindent 2 }}
spec:
  healthCheck: { type: HTTP, requestPath: {{ $backend.health }} }
  timeoutSec: {{ $timeout }}
  connectionDraining: { drainingTimeoutSec: 90 }
{{- end }}
{{- end }}
{{- end }}
{{- end }}
