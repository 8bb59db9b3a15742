apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fission.metadata" (list . "poolmgr") | nindent 2 }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  # The previous release keeps its pools in Deployments, and acts under this Role until an upgrade has ended.
  - { apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch, delete] }
  # When the roles have changed their token, it deletes the previous one, and restarts their Deployments.
  - { apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}-previous-role-token], verbs: [get, patch, delete] }
  - { apiGroups: [batch], resources: [jobs], verbs: [list, create, delete] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ .Release.Name }}-functions], verbs: [get] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name }}-poolmgr], verbs: [get, patch] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "fission.metadata" (list . "poolmgr") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-poolmgr }
subjects:
  - { kind: ServiceAccount, name: {{ .Release.Name }}-poolmgr, namespace: {{ .Release.Namespace | quote }} }
