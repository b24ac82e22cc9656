"""Metrics, traces and their export, shared by the three services."""
