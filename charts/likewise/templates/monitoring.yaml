{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "likewise.monitoringMetadata" (list . "services" $monitoring.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- omit (include "likewise.selector" (list . "") | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: {{ $monitoring.podMonitor.interval }}}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "likewise.monitoringMetadata" (list . "sidecars" $monitoring.podMonitor.labels) | nindent 2 }}
spec:
  namespaceSelector: {any: true}
  # Injection adds no label, so the port's name picks the pods.
  selector: {}
  podMetricsEndpoints:
    - port: likewise-admin
      interval: {{ $monitoring.podMonitor.interval }}
      # A sidecar shows its metrics only to those who may read its pod.
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_annotation_likewise_dev_metrics_token]
          targetLabel: __param_token
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "likewise.monitoringMetadata" (list . "alerts" $monitoring.alerts.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "likewise.monitoringMetadata" (list . "dashboard" $monitoring.dashboard.labels) | nindent 2 }}
data:
  likewise.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
