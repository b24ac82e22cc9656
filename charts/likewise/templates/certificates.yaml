{{- if .Values.certManager.enabled }}
{{- $name := include "likewise.name" . }}
{{- if not .Values.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "likewise.metadata" (list . "self-signed" "operator") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "likewise.metadata" (list . "issuer" "operator") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-issuer
  secretName: {{ $name }}-issuer
  secretTemplate:
    labels: {{- include "likewise.selector" (list . "operator") | nindent 6 }}
  duration: 87600h
  # Running sidecars hold this CA, so a renewal keeps its key.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "likewise.metadata" (list . "issuer" "operator") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-issuer}
{{- end }}
{{- range $part := list "operator" "embedder" "qdrant" }}
{{- $host := include "likewise.host" (list $ $part) }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "likewise.metadata" (list $ $part) | nindent 2 }}
spec:
  secretName: {{ $name }}-{{ $part }}-tls
  secretTemplate:
    labels: {{- include "likewise.selector" (list $ $part) | nindent 6 }}
  privateKey: {algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Always}
  issuerRef: {{ $.Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" (print $name "-issuer")) | toJson }}
  dnsNames:
    - {{ $host }}
    - {{ $host }}.{{ $.Values.clusterDomain }}
  {{- if eq $part "qdrant" }}
    - "*.{{ include "likewise.host" (list $ "qdrant-peers") }}"
  # Peers present it to each other, and each renewal costs a restart.
  usages: [digital signature, server auth, client auth]
  duration: 8760h
  {{- else }}
  usages: [digital signature, server auth]
  {{- end }}
{{- end }}
{{- end }}
