"""The engines: each takes a machine class and returns a `Result`."""
