"""The gRPC interfaces and their channels. `make protos` writes the generated code."""
