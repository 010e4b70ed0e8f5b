"""geeg: one model in plain Python, which is run, tested, explored and proved."""

from geeg.spec.language import *  # noqa: F403
