"""The gRPC interfaces. `make protos` writes the generated code."""
