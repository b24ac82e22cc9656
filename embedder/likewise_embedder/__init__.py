"""The batched ONNX server for the embedding model and the verifier."""
