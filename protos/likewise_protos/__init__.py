"""The gRPC interfaces, and the channels and certificates that carry them. `make protos` writes the generated code."""
