apiVersion: likewise.dev/v1alpha1
kind: CacheInvalidation
metadata:
  name: runbooks-rewritten
  namespace: shop
spec:
  policy: support
  tenant: north
  tags: [runbooks]
