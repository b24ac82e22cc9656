{{- $name := include "likewise.name" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "likewise.labels" (list . "operator") | nindent 4 }}
webhooks:
  - name: inject.likewise.dev
    admissionReviewVersions: [v1]
    # The operator fills in caBundle.
    clientConfig:
      service: {name: {{ $name }}-operator, namespace: {{ quote .Release.Namespace }}, path: /inject, port: 443}
    {{- if .Values.webhook.enabled }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    {{- end }}
    namespaceSelector:
      {{- with .Values.webhook.namespaceLabels }}
      matchLabels: {{- toYaml . | nindent 8 }}
      {{- end }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ prepend .Values.webhook.excludeNamespaces "kube-system" | uniq | toJson }}
    objectSelector:
      matchExpressions:
        - {key: likewise.dev/component, operator: DoesNotExist}
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    sideEffects: NoneOnDryRun
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
