"""Spokes: each adapts one member to an application's own protocol. `geeg serve` runs them."""
