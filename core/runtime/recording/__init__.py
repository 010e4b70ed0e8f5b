"""A gateway's log of the steps that it has taken, in the terms of the channel level. docs/conform.md has the format."""
