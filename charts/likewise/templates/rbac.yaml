{{- $name := include "likewise.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "likewise.metadata" (list . "operator") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator
  labels: {{- include "likewise.labels" (list . "operator") | nindent 4 }}
rules:
  - apiGroups: [likewise.dev]
    resources: [semanticcachepolicies, cacheinvalidations]
    verbs: [get, list, watch]
  - apiGroups: [likewise.dev]
    resources: [cacheinvalidations]
    verbs: [delete]
  - apiGroups: [likewise.dev]
    resources: [semanticcachepolicies/status, cacheinvalidations/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-operator
  labels: {{- include "likewise.labels" (list . "operator") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "likewise.metadata" (list . "operator") | nindent 2 }}
rules:
  # Kubernetes cannot limit `create` by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames:
      {{- range list "ca" "hash-key" "credentials" "operator-tls" "embedder-tls" "qdrant-tls" }}
      - {{ $name }}-{{ . }}
      {{- end }}
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}-operator]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ $name }}-operator]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "likewise.metadata" (list . "operator") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ quote .Release.Namespace }}}
