"""Runs extensions beside the protocol's nodes, and holds them to their contract."""
