apiVersion: likewise.dev/v1alpha1
kind: SemanticCachePolicy
metadata: {name: support, namespace: shop}
spec:
  selector: {matchLabels: {app: support-bot}}
  upstreams:
    - {name: openai, api: OpenAI, url: "https://api.openai.com/v1", env: [OPENAI_BASE_URL]}
