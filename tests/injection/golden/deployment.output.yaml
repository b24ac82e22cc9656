# The shop's assistant.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: support-bot
spec:
  replicas: 2
  selector:
    matchLabels:
      app: support-bot
  template:
    metadata:
      labels:
        app: support-bot
      annotations:
        team.example.com/since: '2026-03-01'
        likewise.dev/policy: support
    spec:
      terminationGracePeriodSeconds: 60
      initContainers:
      - name: likewise
        image: likewise-sidecar
        imagePullPolicy: IfNotPresent
        restartPolicy: Always
        args:
        - sidecar
        - --policy
        - support
        - --upstream
        - '{"name":"openai","api":"OpenAI","url":"https://api.openai.com/v1"}'
        - --control
        - likewise-operator.likewise.svc:9444
        - --token-file
        - /var/run/secrets/kubernetes.io/serviceaccount/token
        - --admin-host
        - ''
        - --port
        - '8787'
        - --admin-port
        - '8788'
        - --grpc-port
        - '8789'
        - --drain-seconds
        - '55'
        env: []
        ports:
        - name: likewise-admin
          containerPort: 8788
          protocol: TCP
        resources:
          requests:
            cpu: 50m
            memory: 192Mi
          limits:
            cpu: '2'
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        startupProbe:
          exec:
            command:
            - python
            - -ISc
            - import socket; s = socket.create_connection(('127.0.0.1', 8788), 4); s.sendall(b'GET /healthz HTTP/1.0\r\n\r\n'); assert b' 200 ' in s.recv(64)
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        volumeMounts:
        - name: likewise-token
          mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          readOnly: true
      - name: warm-up
        image: shop/bot:1
        env:
        - name: OPENAI_BASE_URL
          value: http://127.0.0.1:8787/openai
      containers:
      - name: bot
        image: shop/bot:1
        resources:
          requests:
            cpu: 500m
        env:
        - name: OPENAI_API_KEY
          valueFrom:
            secretKeyRef:
              name: openai
              key: key
        - name: CLOSES
          value: '22:30'
        - name: VERBOSE
          value: 'y'
        - name: LIMIT
          value: '1e3'
        - name: GREETING
          value: Xin chào
        - name: OPENAI_BASE_URL
          value: http://127.0.0.1:8787/openai
      volumes:
      - name: likewise-token
        projected:
          sources:
          - serviceAccountToken:
              audience: likewise.dev
              expirationSeconds: 3600
              path: token
          - downwardAPI:
              items:
              - path: metrics-token
                fieldRef:
                  fieldPath: metadata.annotations['likewise.dev/metrics-token']
---
apiVersion: v1
kind: Service
metadata: {name: support-bot}   # This comment stays.
spec:
  selector: {app: support-bot}
  ports: [{port: 80}]
