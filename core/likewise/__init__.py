"""Every decision of the cache, with no I/O and no clock of its own."""
