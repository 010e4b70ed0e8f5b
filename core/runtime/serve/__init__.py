"""What `geeg serve` does: read a TOML file, and make the gateway match it."""
