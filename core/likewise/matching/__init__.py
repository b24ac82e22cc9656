"""When a different wording may reuse an answer."""
