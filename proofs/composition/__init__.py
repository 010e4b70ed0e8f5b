"""Composites deliver once per path and in order, and their routes close no cycle."""
