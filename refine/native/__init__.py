"""The second back end: compiles the IR to machine code, for searches and random walks at finite sizes."""
