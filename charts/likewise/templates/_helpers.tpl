{{/* Short enough for the longest suffix and a StatefulSet's revision hash. */}}
{{- define "likewise.name" -}}
{{- $release := ternary .Release.Name (printf "%s-likewise" .Release.Name) (contains "likewise" .Release.Name) -}}
{{- .Values.fullnameOverride | default $release | replace "." "-" | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* The helpers below take (list $ PART), where PART is operator, embedder or qdrant. */}}

{{- define "likewise.selector" -}}
app.kubernetes.io/name: likewise
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "likewise.labels" -}}
{{- $ := first . -}}
{{ include "likewise.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* A suffix for the name may stand between the two. */}}
{{- define "likewise.metadata" -}}
{{- $ := first . -}}
name: {{ include "likewise.name" $ }}-{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels: {{- include "likewise.labels" . | nindent 2 }}
{{- end }}

{{- define "likewise.host" -}}
{{ include "likewise.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* `lookup` finds nothing without a cluster, so `helm template` and `helm lint` go on, with a telling name. */}}
{{- define "likewise.image" -}}
{{- $ := first . -}}
{{- if and (not $.Values.image.registry) (lookup "v1" "Namespace" "" "kube-system") -}}
{{- fail "image.registry is not set, and no Likewise images are published. Run `make images REGISTRY=registry.example.com/team` with your own registry, then add `--set image.registry=registry.example.com/team`." -}}
{{- end -}}
{{- $registry := $.Values.image.registry | trimSuffix "/" | default "set-image-registry.invalid" -}}
{{ $registry }}/likewise-{{ last . }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
{{- end }}

{{- define "likewise.podLabels" -}}
{{- $own := include "likewise.selector" . | fromYaml -}}
{{- $_ := set $own "likewise.dev/component" (last .) -}}
{{ merge $own (get (first .).Values (last .)).podLabels | toYaml }}
{{- end }}

{{- define "likewise.podSpec" -}}
{{- $ := first . -}}
{{- $selector := include "likewise.selector" . -}}
{{- $part := get $.Values (last .) -}}
enableServiceLinks: false
securityContext:
  {{- $floor := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") "fsGroupChangePolicy" "OnRootMismatch" }}
  {{- merge (deepCopy $.Values.podSecurityContext) $floor | toYaml | nindent 2 }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
topologySpreadConstraints:
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- $selector | nindent 8 }}
  {{- end }}
{{- range $key, $value := pick $part "priorityClassName" "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "likewise.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* One of the operator's credentials as a variable: (list $ VARIABLE KEY). */}}
{{- define "likewise.credential" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ include "likewise.name" (first .) }}-credentials, key: {{ last . }}}
{{- end }}

{{- define "likewise.qdrantPods" -}}
{{ ternary 1 .Values.qdrant.replicas .Values.qdrant.embedded }}
{{- end }}

{{/* With the labels that Prometheus or Grafana selects by: (list $ NAME LABELS). */}}
{{- define "likewise.monitoringMetadata" -}}
{{- $metadata := include "likewise.metadata" (list (first .) (index . 1) "monitoring") | fromYaml -}}
{{ merge $metadata (dict "labels" (last .)) | toYaml }}
{{- end }}
