"""Sends messages through random kills, and checks what the applications saw. `python -m tests.faults --help`."""
