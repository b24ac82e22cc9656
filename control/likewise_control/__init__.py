"""The control plane: policy stream, invalidation log, collections and sweeping."""
