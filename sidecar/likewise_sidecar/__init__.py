"""The proxy that sits between an app and its LLM provider."""
