"""Entries in Qdrant, and the embedded index that stands in for a Qdrant server."""
