"""One package per extension, each with its spec and its implementation."""
