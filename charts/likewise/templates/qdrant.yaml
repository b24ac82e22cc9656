{{- if not .Values.qdrant.url }}
{{- $name := include "likewise.name" . }}
{{- $part := list . "qdrant" }}
{{- $qdrant := .Values.qdrant }}
{{- $script := .Files.Get "files/qdrant.sh" }}
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  ports:
    - {name: grpc, port: 6334, appProtocol: tls}
---
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" (list . "qdrant-peers" "qdrant") | nindent 2 }}
spec:
  clusterIP: None
  # A peer gets ready only after it has found the others.
  publishNotReadyAddresses: true
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  ports:
    - {name: peers, port: 6335, appProtocol: tls}
{{- if not $qdrant.embedded }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
data:
  qdrant.sh: | {{- $script | nindent 4 }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  serviceName: {{ $name }}-qdrant-peers
  replicas: {{ include "likewise.qdrantPods" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "likewise.selector" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "likewise.podLabels" $part | nindent 8 }}
      annotations: {{- merge (dict "checksum/script" (sha256sum $script)) $qdrant.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "likewise.podSpec" $part | nindent 6 }}
      containers:
        - name: qdrant
          {{- if $qdrant.embedded }}
          image: {{ include "likewise.image" (list . "operator") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [index, --data-dir=/data/index, "--listen=[::]:6334", --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          ports:
            - {name: grpc, containerPort: 6334}
          # The kubelet's gRPC probe cannot speak TLS.
          readinessProbe: {tcpSocket: {port: grpc}, periodSeconds: 3}
          env:
            {{- include "likewise.credential" (list . "LIKEWISE_QDRANT_API_KEY" "qdrant-api-key") | nindent 12 }}
          {{- else }}
          image: {{ quote $qdrant.image }}
          command: [/bin/bash, /scripts/qdrant.sh, start, {{ include "likewise.host" (list . "qdrant-peers") }}]
          ports:
            - {name: https, containerPort: 6333}
            - {name: grpc, containerPort: 6334}
            - {name: peers, containerPort: 6335}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 6
          livenessProbe:
            exec: {command: [/bin/bash, /scripts/qdrant.sh, current]}
            periodSeconds: 20
            timeoutSeconds: 10
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- include "likewise.credential" (list . "QDRANT__SERVICE__API_KEY" "qdrant-api-key") | nindent 12 }}
            - {name: QDRANT__SERVICE__JWT_RBAC, value: "true"}
            - {name: QDRANT__SERVICE__GRPC_PORT, value: "6334"}
            - {name: QDRANT__SERVICE__ENABLE_TLS, value: "true"}
            - {name: QDRANT__SERVICE__ENABLE_CORS, value: "false"}
            - {name: QDRANT__CLUSTER__ENABLED, value: "true"}
            - {name: QDRANT__CLUSTER__P2P__ENABLE_TLS, value: "true"}
            - {name: QDRANT__TLS__CERT, value: /tls/tls.crt}
            - {name: QDRANT__TLS__KEY, value: /tls/tls.key}
            - {name: QDRANT__TLS__CA_CERT, value: /tls/ca.crt}
            - {name: QDRANT__STORAGE__STORAGE_PATH, value: /data/storage}
            - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /data/snapshots}
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT_INIT_FILE_PATH, value: /tmp/.qdrant-initialized}
          {{- end }}
            {{- range $qdrant.env }}
            - {{ toJson . }}
            {{- end }}
          lifecycle:
            preStop:
              exec: {command: [sleep, "3"]}
          resources: {{- toYaml $qdrant.resources | nindent 12 }}
          {{- include "likewise.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if not $qdrant.embedded }}
            - {name: scripts, mountPath: /scripts, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-qdrant-tls}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- if not $qdrant.embedded }}
        - name: scripts
          configMap: {name: {{ $name }}-qdrant}
        {{- end }}
  {{- if $qdrant.persistence.enabled }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: {{ $qdrant.persistence.whenUninstalled }}, whenScaled: Retain}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $qdrant.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $qdrant.persistence.size }}}
  {{- else }}
        - name: data
          emptyDir: {sizeLimit: {{ quote $qdrant.persistence.size }}}
  {{- end }}
{{- end }}
