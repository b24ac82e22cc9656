"""The Kubernetes operator: injection, and the control plane fed from the cluster."""
