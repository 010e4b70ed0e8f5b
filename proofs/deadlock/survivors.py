"""The mutants that this proof need not catch, and why. None of them is in the protocol's own code."""

SURVIVORS = {
    "CoreCannotDeadlock.__init__: *": "The head start only shortens a search.",
    "Waits.waits: *": "It is what the claim means by waiting, so a mutant of it is another claim.",
    **dict.fromkeys(["Arrivals.*", "prompt.*", "Nodes.*"], "It is part of the claim, which has to wrap each handler."),
}
