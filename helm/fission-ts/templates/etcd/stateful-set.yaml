{{- if not .Values.externalEtcd.urls }}
{{- $values := .Values.etcd }}
{{- $id := list . "etcd" }}
{{- $name := print .Release.Name "-etcd" }}
{{- $members := list }}
{{- range until (int $values.replicas) }}
  {{- $members = append $members (printf "%s-%d=https://%s-%d.%s-peers:2380" $name . $name . $name) }}
{{- end }}
{{- /*
A change to a lone member's pod is an outage. So one that the previous release made stays as it was: without the marks for
meshes and autoscalers, and with that release's placement, which means nothing to a single pod.
*/}}
{{- $live := dig "spec" "template" "metadata" dict (lookup "apps/v1" "StatefulSet" .Release.Namespace $name) }}
{{- $isMarked := and (dig "labels" "istio.io/dataplane-mode" "" $live) (dig "annotations" "linkerd.io/inject" "" $live) }}
{{- $metadata := include "fission.podMetadata" $id | fromYaml }}
{{- $placement := include "fission.placement" (append $id dict) | fromYaml }}
{{- if and $live (not $isMarked) (eq (int $values.replicas) 1) }}
  {{- $labels := merge (include "fission.labels" $id | fromYaml) ($values.podLabels | default dict) }}
  {{- $metadata = dict "labels" $labels "annotations" ($values.podAnnotations | default dict) }}
  {{- $_ := set $placement "affinity" ($values.affinity | default dict) }}
  {{- $_ := unset (first $placement.topologySpreadConstraints) "matchLabelKeys" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "fission.metadata" $id | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  serviceName: {{ $name }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "fission.selector" $id | nindent 6 }}
      # A selector cannot change, so neither can the size: two new members would outvote the one with the data.
      fission-ts/members: {{ $values.replicas | quote }}
  template:
    metadata:
      {{- $size := dict "labels" (dict "fission-ts/members" (toString $values.replicas)) }}
      {{- toYaml (merge $size $metadata) | nindent 6 }}
    spec:
      {{- include "fission.podBasics" . | nindent 6 }}
      {{- toYaml $placement | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: etcd
          image: {{ $values.image | quote }}
          {{- include "fission.containerSecurity" . | nindent 10 }}
          command:
            - etcd
            - --name=$(POD_NAME)
            - --data-dir=/data/etcd
            - --logger=zap
            # To etcd, 0.0.0.0 means every address of both families.
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://$(POD_NAME).{{ $name }}-peers:2379
            - --initial-advertise-peer-urls=https://$(POD_NAME).{{ $name }}-peers:2380
            - --initial-cluster={{ join "," $members }}
            {{- if gt (int $values.replicas) 1 }}
            # Without this, which is the default only from etcd 3.5, a member that comes back can unseat the leader.
            - --pre-vote=true
            {{- end }}
            - --auto-compaction-mode=periodic
            - --auto-compaction-retention={{ $values.compactionRetention }}
            {{- range list "" "peer-" }}
            - --{{ . }}client-cert-auth
            - --{{ . }}trusted-ca-file=/tls/ca.crt
            - --{{ . }}cert-file=/tls/tls.crt
            - --{{ . }}key-file=/tls/tls.key
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
            - { name: metrics, containerPort: 2381 }
          readinessProbe:
            httpGet: { path: /health, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tls, mountPath: /tls }
      volumes:
        - name: tls
          {{- include "fission.etcdTls" (list . "server") | nindent 10 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.persistence.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: { storage: {{ $values.persistence.size | quote }} }
{{- end }}
