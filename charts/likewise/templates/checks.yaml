{{/* Mistakes across values, which the schema could refuse but not explain. */}}
{{- with .Values.qdrant }}
{{- if and .url .embedded }}
{{- fail "Set qdrant.url or qdrant.embedded, not both." }}
{{- end }}
{{- if and (not .url) (or .apiKeySecret .caSecret) }}
{{- fail "qdrant.apiKeySecret and qdrant.caSecret are for an external server. Set qdrant.url too, or remove them." }}
{{- end }}
{{- if and (gt (int .replicas) 1) (not (or .url .embedded .persistence.enabled)) }}
{{- fail "More than one of qdrant.replicas needs qdrant.persistence.enabled: a peer that loses its disk cannot rejoin." }}
{{- end }}
{{- if and .caSecret (not (hasPrefix "https://" .url)) }}
{{- fail "qdrant.caSecret needs a qdrant.url that starts with https://." }}
{{- end }}
{{- end }}
{{- with .Values.embedder }}
{{- if and .autoscaling.enabled (gt (int .replicas) (int .autoscaling.maxReplicas)) }}
{{- fail "embedder.replicas is above embedder.autoscaling.maxReplicas. Raise that, or turn autoscaling off." }}
{{- end }}
{{- end }}
