"""A process as its owner has seen it at one time, which a notebook draws."""

from dataclasses import dataclass
from typing import NamedTuple

from geeg.extensions.workflows.plan import Plan, Token


class Placed(NamedTuple):
    place: str
    token: Token


@dataclass(frozen=True, repr=False)
class Snapshot:
    owner: str
    plan: Plan
    placement: dict[str, str]
    """Each component's member."""
    tokens: dict[str, list[Placed]]
    """By member."""

    def __repr__(self) -> str:
        counts = [f"{len(found):,} at {member}" for member, found in self.tokens.items() if found]
        return f"<Snapshot of {self.plan.name!r}; tokens: {', '.join(counts) or 'none'}>"
