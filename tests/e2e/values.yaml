# Fits one node of two cores that pulls nothing and has no storage class. `make e2e VALUES=FILE` overrides.
operator:
  resources:
    requests: {cpu: 50m}
embedder:
  replicas: 1
  resources:
    requests: {cpu: 100m}
qdrant:
  embedded: true
  persistence: {enabled: false}
  resources:
    requests: {cpu: 50m, memory: 128Mi}
