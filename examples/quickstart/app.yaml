# The app. Nothing here mentions the cache.
apiVersion: apps/v1
kind: Deployment
metadata: {name: bot}
spec:
  replicas: 2
  selector:
    matchLabels: {app: bot}
  template:
    metadata:
      labels: {app: bot}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bot
          image: localhost/likewise-example:0.2.0
          command: [python, bot.py]
          env:
            - {name: OPENAI_BASE_URL, value: "http://llm:8000/v1"}
            - {name: OPENAI_API_KEY, value: any}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 2}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
# The stand-in for a provider.
apiVersion: apps/v1
kind: Deployment
metadata: {name: llm}
spec:
  replicas: 1
  selector:
    matchLabels: {app: llm}
  template:
    metadata:
      labels: {app: llm}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: llm
          image: localhost/likewise-example:0.2.0
          command: [python, llm.py]
          readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 2}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata: {name: llm}
spec:
  selector: {app: llm}
  ports:
    - {name: http, port: 8000}
