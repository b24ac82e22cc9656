{{- $qdrant := .Values.qdrant }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "likewise.metadata" (list . "operator") | nindent 2 }}
data:
  config.yaml: |
    name: {{ include "likewise.name" . }}
    namespace: {{ quote .Release.Namespace }}
    clusterDomain: {{ quote .Values.clusterDomain }}
    certManager: {{ .Values.certManager.enabled }}
    maxCollections: {{ .Values.operator.maxCollections }}
    sweepEvery: {{ .Values.operator.sweepEvery }}
    embedder:
      address: {{ include "likewise.host" (list . "embedder") }}:8790
    qdrant:
      {{- if $qdrant.url }}
      url: {{ quote $qdrant.url }}
      external: true
      {{- if $qdrant.caSecret }}
      caFile: /etc/qdrant-ca/ca.crt
      {{- end }}
      replicas: {{ $qdrant.replicationFactor }}
      {{- else }}
      url: https://{{ include "likewise.host" (list . "qdrant") }}:6334
      external: false
      dnsNames: ["*.{{ include "likewise.host" (list . "qdrant-peers") }}"]
      replicas: {{ min $qdrant.replicationFactor (include "likewise.qdrantPods" .) }}
      {{- end }}
      shards: {{ $qdrant.shards }}
    sidecar:
      image: {{ include "likewise.image" (list . "sidecar") | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      resources: {{ toJson .Values.sidecar.resources }}
      env: {{ toJson .Values.telemetry.env }}
      control: {{ include "likewise.host" (list . "operator") }}:9444
