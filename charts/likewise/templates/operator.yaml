{{- $name := include "likewise.name" . }}
{{- $part := list . "operator" }}
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  # `tls` has a mesh pass the bytes through.
  ports:
    - {name: webhook, port: 443, targetPort: webhook, appProtocol: tls}
    - {name: stream, port: 9444, targetPort: stream, appProtocol: tls}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "likewise.selector" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "likewise.podLabels" $part | nindent 8 }}
      annotations:
        {{- $config := include (print .Template.BasePath "/operator-config.yaml") . | sha256sum }}
        {{- merge (dict "checksum/config" $config) .Values.operator.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}-operator
      {{- include "likewise.podSpec" $part | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "likewise.image" $part | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [operator, --config, /etc/likewise/config.yaml]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.qdrant.apiKeySecret }}
            - name: LIKEWISE_QDRANT_API_KEY
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: api-key}}
            {{- end }}
            {{- range concat .Values.telemetry.env .Values.operator.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: stream, containerPort: 9444}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          {{- include "likewise.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/likewise, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.qdrant.caSecret }}
            - {name: qdrant-ca, mountPath: /etc/qdrant-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}-operator}
        # In memory, since the serving key is written here.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- with .Values.qdrant.caSecret }}
        - name: qdrant-ca
          secret:
            secretName: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
