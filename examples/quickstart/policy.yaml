# This comes first: a ConfigMap that appears after its policy counts as a change.
apiVersion: v1
kind: ConfigMap
metadata: {name: handbook}
data:
  passwords: Passwords are reset on the settings page.
---
apiVersion: likewise.dev/v1alpha1
kind: SemanticCachePolicy
metadata: {name: bot}
spec:
  selector:
    matchLabels: {app: bot}
  upstreams:
    - {name: openai, api: OpenAI, url: "http://llm:8000/v1", env: [OPENAI_BASE_URL, OPENAI_API_BASE]}
  tenant: {from: Header, key: x-tenant, allowed: [north, south]}
  invalidateOn:
    - {configMap: handbook}
