{{- $name := include "likewise.name" . }}
{{- $part := list . "embedder" }}
{{- $embedder := .Values.embedder }}
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  # Headless, so that each sidecar spreads its calls over all the replicas.
  clusterIP: None
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  ports:
    - {name: grpc, port: 8790, appProtocol: tls}
    - {name: https, port: 8791, appProtocol: tls}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  {{- if not $embedder.autoscaling.enabled }}
  replicas: {{ $embedder.replicas }}
  {{- end }}
  strategy:
    # An extra pod may wait for ever for its cores or its GPU, so only a lone CPU replica waits for one.
    rollingUpdate:
      maxUnavailable: {{ ternary 1 0 (or $embedder.gpu (gt (int $embedder.replicas) 1)) }}
      maxSurge: {{ ternary 0 1 $embedder.gpu }}
  selector:
    matchLabels: {{- include "likewise.selector" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "likewise.podLabels" $part | nindent 8 }}
      {{- with $embedder.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- include "likewise.podSpec" $part | nindent 6 }}
      containers:
        - name: embedder
          image: {{ include "likewise.image" (list . (ternary "embedder-gpu" "embedder" $embedder.gpu)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - embedder
            - --device={{ ternary "cuda" "cpu" $embedder.gpu }}
            - --listen=[::]:8790
            - --http-host=
            - --http-port=8791
            - --metrics=:8080
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- range $option, $value := pick $embedder "model" "verifier" }}
            {{- if $value }}
            - {{ printf "--%s=%s" $option $value | quote }}
            {{- end }}
            {{- end }}
            {{- range $embedder.extraVerifiers }}
            - {{ printf "--extra-verifier=%s" . | quote }}
            {{- end }}
          env:
            {{- include "likewise.credential" (list . "LIKEWISE_EMBEDDER_TOKEN" "embedder-token") | nindent 12 }}
            {{- range concat .Values.telemetry.env $embedder.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 8790}
            - {name: https, containerPort: 8791}
            - {name: metrics, containerPort: 8080}
          # Ten minutes, for a first start that downloads the models to a volume.
          startupProbe:
            httpGet: &ready {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe: {httpGet: *ready, timeoutSeconds: 3}
          livenessProbe: {httpGet: *ready, timeoutSeconds: 5, failureThreshold: 6}
          # It goes on answering until DNS has forgotten it.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- $gpu := ternary (dict "limits" (dict "nvidia.com/gpu" 1)) dict $embedder.gpu }}
          resources: {{- merge (deepCopy $embedder.resources) $gpu | toYaml | nindent 12 }}
          {{- include "likewise.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $embedder.modelVolume }}
            - {name: models, mountPath: /models}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-embedder-tls}
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
        {{- with $embedder.modelVolume }}
        - name: models
          {{- toYaml . | nindent 10 }}
        {{- end }}
{{- if $embedder.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-embedder}
  minReplicas: {{ $embedder.replicas }}
  maxReplicas: {{ $embedder.autoscaling.maxReplicas }}
  metrics:
    - type: ContainerResource
      containerResource:
        name: cpu
        container: embedder
        target: {type: Utilization, averageUtilization: {{ $embedder.autoscaling.targetCPUUtilization }}}
{{- end }}
