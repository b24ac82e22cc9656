apiVersion: likewise.dev/v1alpha1
kind: SemanticCachePolicy
metadata:
  name: support
  namespace: shop
spec:
  selector:
    matchLabels: {app: support-bot}
  upstreams:
    - {name: openai, api: OpenAI, url: "https://api.openai.com/v1", env: [OPENAI_BASE_URL, OPENAI_API_BASE]}
  ttl: 1h
  tenant: {from: Header, key: x-tenant, allowed: [north, south]}
  scope:
    varyBy: [x-locale]
  rules:
    - {name: code, when: {model: "*-codex"}, ttl: 24h, match: {strategy: Exact}}
    - {name: brainstorm, when: {header: {x-task: ideas}}, mode: Disabled}
    - {name: helpdesk, when: {header: {x-task: it}}, tags: [runbooks]}
