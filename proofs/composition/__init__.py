"""Composites deliver once per path and in order, and their routes close no cycle.

Those are `paths.py` and `cycles.py`. The other suites each take one part alone, and say what it must do.
"""
