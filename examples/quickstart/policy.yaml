apiVersion: likewise.dev/v1alpha1
kind: SemanticCachePolicy
metadata: {name: bot}
spec:
  selector:
    matchLabels: {app: bot}
  upstreams:
    - {name: openai, api: OpenAI, url: "http://llm:8000/v1"}
  tenant: {from: Header, key: x-tenant, allowed: [north, south]}
  invalidateOn:
    - {configMap: handbook}
