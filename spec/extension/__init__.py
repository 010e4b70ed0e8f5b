"""The contract between an extension and the gateway: what its hooks are given, and what they may do."""
