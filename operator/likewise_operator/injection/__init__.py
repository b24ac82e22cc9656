"""Adds the sidecar to a pod. Pure, so that the webhook and `likewise inject` give the same result."""

from likewise_operator.injection.container import SidecarConfig, has_sidecar, is_routed
from likewise_operator.injection.notes import Note, Reason
from likewise_operator.injection.pod import Result, inject, opted_out

__all__ = ["Note", "Reason", "Result", "SidecarConfig", "has_sidecar", "inject", "is_routed", "opted_out"]
