"""Random well-typed models, on which CPython, the IR, the explorer and the prover must agree."""
