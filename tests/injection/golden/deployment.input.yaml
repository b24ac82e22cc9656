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
        team.example.com/since: 2026-03-01
    spec:
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: warm-up
          image: shop/bot:1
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
              value: 22:30
            - name: VERBOSE
              value: "y"
            - name: LIMIT
              value: "1e3"
            - name: GREETING
              value: Xin chào
---
apiVersion: v1
kind: Service
metadata: {name: support-bot}   # This comment stays.
spec:
  selector: {app: support-bot}
  ports: [{port: 80}]
