{{- range $part := without (list "operator" "embedder" "qdrant") (ternary "" "qdrant" (empty .Values.qdrant.url)) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "likewise.metadata" (list $ $part) | nindent 2 }}
spec:
  # Neither a single replica nor a broken one holds up the draining of a node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "likewise.selector" (list $ $part) | nindent 6 }}
{{- end }}
