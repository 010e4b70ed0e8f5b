"""The members whom an `Only` rules out, without listing them."""

from collections.abc import Set
from dataclasses import dataclass

from geeg.spec.gateway import Member


@dataclass(slots=True)
class AllBut:
    """It stands for a frozenset in what the owner does with exclusions: adding them up, and taking them away."""

    spared: frozenset[Member]

    def __or__(self, excluded: "Set[Member] | AllBut") -> "AllBut":
        if isinstance(excluded, AllBut):
            return AllBut(self.spared & excluded.spared)
        return AllBut(self.spared - excluded) if excluded else self

    __ror__ = __or__

    def __rsub__(self, members: Set[Member]) -> frozenset[Member]:
        return self.spared & members
