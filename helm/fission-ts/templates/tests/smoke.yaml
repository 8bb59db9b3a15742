apiVersion: v1
kind: Pod
metadata:
  {{- $id := list . "test" }}
  {{- $hook := dict "annotations" (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
  {{- toYaml (merge $hook (include "fission.metadata" $id | fromYaml) (include "fission.podMetadata" $id | fromYaml)) | nindent 2 }}
spec:
  {{- include "fission.hookPod" . | nindent 2 }}
  automountServiceAccountToken: false
  containers:
    - name: test
      {{- include "fission.hookContainer" . | nindent 6 }}
      command: [node, --input-type=module, --eval, {{ .Files.Get "files/smoke.mjs" | toJson }}]
      env:
        {{- include "fission.tokenVariable" (list . "token") | nindent 8 }}
        {{- include "fission.tokenVariable" (list . "metrics-token") | nindent 8 }}
        - { name: FISSION_URL, value: "http://{{ .Release.Name }}-controller:31313" }
        - { name: ROUTER_URL, value: "http://{{ .Release.Name }}-router:{{ .Values.router.service.port }}" }
        {{- $urls := list }}
        {{- range list "controller:31313" "router-admin:31316" "poolmgr:31315" }}
          {{- $urls = append $urls (printf "http://%s-%s/metrics" $.Release.Name .) }}
        {{- end }}
        - { name: METRICS_URLS, value: {{ join " " $urls | quote }} }
