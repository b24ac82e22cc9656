"""Trains the adapters that ship with Likewise, or one on a team's own pairs."""
