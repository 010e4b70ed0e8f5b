"""Tests of the prover: its encoding against CPython, its verdicts, and its processes."""
