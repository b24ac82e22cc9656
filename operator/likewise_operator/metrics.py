"""What /metrics shows."""

from prometheus_client import Counter, Gauge

leader = Gauge("likewise_operator_leader", "1 while this replica holds the Lease.")
current = Gauge("likewise_operator_current", "1 while the API server confirms what this replica streams.")
sidecars = Gauge("likewise_operator_sidecars", "Streams that are open on this replica.")
policies = Gauge("likewise_operator_policies", "Policies in force.")
certificate_expiry = Gauge(
    "likewise_operator_certificate_expiry_timestamp_seconds", "When the operator's certificate runs out."
)
admissions = Counter("likewise_operator_admissions", "Pods seen by the webhook.", ["outcome"])
invalidations = Counter("likewise_operator_invalidations", "Events that this replica recorded.", ["source"])
