{{- $name := include "likewise.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "likewise.labels" (list . "operator") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [likewise.dev]
    resources: [semanticcachepolicies, cacheinvalidations]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "likewise.labels" (list . "operator") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [likewise.dev]
    resources: [semanticcachepolicies, cacheinvalidations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-invalidate
  labels: {{- include "likewise.labels" (list . "operator") | nindent 4 }}
rules:
  - apiGroups: [likewise.dev]
    resources: [cacheinvalidations]
    verbs: [get, watch, create]
