{{- if .Values.networkPolicy.enabled }}
{{- $operator := dict "podSelector" (dict "matchLabels" (include "likewise.selector" (list . "operator") | fromYaml)) }}
{{- $clients := prepend .Values.networkPolicy.clients $operator | toJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" (list . "operator") | nindent 2 }}
spec:
  podSelector: {{ toJson $operator.podSelector }}
  policyTypes: [Ingress]
  ingress:
    # No selector can name the API server.
    - ports: [{port: 9443, protocol: TCP}]
    - ports: [{port: 9444, protocol: TCP}]
      from: {{ $clients }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 8080, protocol: TCP}]
      from: {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" (list . "embedder") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "likewise.selector" (list . "embedder") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8790, protocol: TCP}, {port: 8791, protocol: TCP}]
      from: {{ $clients }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 8080, protocol: TCP}]
      from: {{ toJson . }}
    {{- end }}
{{- if not .Values.qdrant.url }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" (list . "qdrant") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "likewise.selector" (list . "qdrant") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6334, protocol: TCP}]
      from: {{ $clients }}
    # Peers fetch each other's shard snapshots over the REST port.
    - ports: [{port: 6333, protocol: TCP}, {port: 6335, protocol: TCP}]
      from:
        - podSelector:
            matchLabels: {{- include "likewise.selector" (list . "qdrant") | nindent 14 }}
{{- end }}
{{- end }}
