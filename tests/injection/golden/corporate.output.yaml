apiVersion: batch/v1
kind: CronJob
metadata:
  name: digest
spec:
  schedule: 0 6 * * *
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app: support-bot
          annotations:
            likewise.dev/policy: support
        spec:
          restartPolicy: Never
          containers:
          - name: digest
            image: shop/digest:1
            ports:
            - containerPort: 8787
            envFrom:
            - configMapRef:
                name: settings
            - secretRef:
                name: keys
            env:
            - name: OPENAI_BASE_URL
              value: http://127.0.0.1:8797/openai
            - name: HTTPS_PROXY
              value: http://proxy.corp.example:3128
            - name: SSL_CERT_FILE
              value: /tls/ca.crt
            - name: NO_PROXY
              value: $(NO_PROXY),$(no_proxy),127.0.0.1
            - name: no_proxy
              value: $(NO_PROXY),$(no_proxy),127.0.0.1
            volumeMounts:
            - name: tls
              mountPath: /tls
          volumes:
          - name: tls
            secret:
              secretName: digest-tls
              defaultMode: 292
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
            - '8797'
            - --admin-port
            - '8788'
            - --grpc-port
            - '8789'
            - --drain-seconds
            - '25'
            env:
            - name: https_proxy
              valueFrom:
                secretKeyRef:
                  name: keys
                  key: https_proxy
                  optional: true
            - name: HTTP_PROXY
              valueFrom:
                secretKeyRef:
                  name: keys
                  key: HTTP_PROXY
                  optional: true
            - name: http_proxy
              valueFrom:
                secretKeyRef:
                  name: keys
                  key: http_proxy
                  optional: true
            - name: NO_PROXY
              valueFrom:
                secretKeyRef:
                  name: keys
                  key: NO_PROXY
                  optional: true
            - name: no_proxy
              valueFrom:
                secretKeyRef:
                  name: keys
                  key: no_proxy
                  optional: true
            - name: HTTPS_PROXY
              value: http://proxy.corp.example:3128
            - name: SSL_CERT_FILE
              value: /etc/likewise/upstream-ca.pem
            ports:
            - name: likewise-admin
              containerPort: 8788
              protocol: TCP
            resources: {}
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
            - name: tls
              mountPath: /etc/likewise/upstream-ca.pem
              readOnly: true
              subPath: ca.crt
