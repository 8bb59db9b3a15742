{{- $pod := merge (dict "imagePullSecrets" .Values.imagePullSecrets) .Values.functions.pod }}
{{- $_ := set $pod "labels" (merge dict ($pod.labels | default dict) (dict "istio.io/dataplane-mode" "none")) }}
{{- with include "fission.caConfigMap" . }}
  {{- $_ := set $pod "caBundle" (dict "configMap" . "key" $.Values.caBundle.key) }}
  {{- $_ := set $pod "annotations" (merge (include "fission.caAnnotations" $ | fromYaml) ($pod.annotations | default dict)) }}
{{- end }}
{{- $flags := dict
  "namespace" .Release.Namespace
  "release" .Release.Name
  "bundle-image" (include "fission.image" .)
  "image-pull-policy" .Values.image.pullPolicy
  "max-pods" .Values.functions.maxPods
  "pod-defaults" $pod
}}
{{- range $runtime, $image := .Values.runtimeImages }}{{ $_ := set $flags (print $runtime "-image") $image }}{{ end }}
{{- range $runtime, $image := .Values.builderImages }}{{ $_ := set $flags (print $runtime "-builder-image") $image }}{{ end }}
{{ include "fission.deployment" (dict
  "root" . "role" "poolmgr" "replicas" .Values.poolmgr.replicas "flags" $flags
  "ports" (list (dict "name" "control" "containerPort" 31315))
  "before" (list "node" (print (include "fission.credentialsFolder" .) "/await-roles.js") .Release.Name)
  "env" (list (dict "name" "FISSION_POD_IP" "valueFrom" (dict "fieldRef" (dict "fieldPath" "status.podIP"))))
) }}
---
{{ include "fission.service" (dict "root" . "role" "poolmgr" "port" (dict "name" "control" "port" 31315)) }}
{{- /* The pool manager creates its Lease. One that Helm made stays in the release, or Helm would delete it under its holder. */}}
{{- $lease := lookup "coordination.k8s.io/v1" "Lease" .Release.Namespace (print .Release.Name "-poolmgr") }}
{{- if dig "metadata" "annotations" "meta.helm.sh/release-name" "" $lease }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "fission.metadata" (list . "poolmgr") | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fission.metadata" (list . "poolmgr" "functions") | nindent 2 }}
data:
  purpose: Owns the release's function pods, builds and Lease. They are deleted with it.
