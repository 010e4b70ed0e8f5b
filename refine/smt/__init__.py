"""Lowers the IR to first-order logic, and asks Z3. `docs/prover.md` gives the encoding and a reading route."""
