apiVersion: batch/v1
kind: CronJob
metadata: {name: digest}
spec:
  schedule: "0 6 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: support-bot}
        spec:
          restartPolicy: Never
          containers:
            - name: digest
              image: shop/digest:1
              ports: [{containerPort: 8787}]
              envFrom:
                - configMapRef: {name: settings}
                - secretRef: {name: keys}
              env:
                - {name: OPENAI_BASE_URL, value: "https://api.openai.com/v1/"}
                - {name: HTTPS_PROXY, value: "http://proxy.corp.example:3128"}
                - {name: SSL_CERT_FILE, value: /tls/ca.crt}
              volumeMounts: [{name: tls, mountPath: /tls}]
          volumes:
            - name: tls
              secret: {secretName: digest-tls, defaultMode: 0444}
