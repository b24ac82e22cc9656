"""The embedded index: the calls of Qdrant's gRPC API that the store makes, answered by Qdrant Edge."""
