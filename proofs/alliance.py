"""The agent and the circle, joined as the core joins them, do what `Representation` says."""

from typing import TypeVar

from geeg.extensions import Channel, Id, Member
from geeg.extensions.alliance.routing import Outbound, route_of, ticket_for
from geeg.extensions.alliance.spec import Representation, Spoken
from geeg.extensions.alliance.whole import Allied, as_spoken
from geeg.spec.language import Refinement, invariant, step, view

AnyAllied = TypeVar("AnyAllied", bound=Allied)


class Represents(Refinement[Representation, AnyAllied]):
    @view
    def invited(self) -> set[Member]:
        return self.concrete.circle.invited

    @view
    def present(self) -> set[Member]:
        return self.concrete.circle.members - {self.concrete.agent.me}

    @view
    def spoken(self) -> dict[Id, Spoken]:
        return {id: as_spoken(send) for id, send in self.concrete.outside.items()}

    @step(Allied.join)
    def join(self, member: Member) -> None:
        self.abstract.join(member)

    @invariant
    def a_ticket_is_its_authors(self, id: Id) -> bool:
        outside, key, author = self.concrete.outside, self.concrete.circle.config.key, self.abstract.author
        return id not in outside or (
            id in author and route_of(outside[id].headers) == Outbound(ticket_for(key, id, author[id]))
        )


class AllianceRepresents(Represents[Allied]):
    """Every run of the two parts is a run of `Representation`, with the same results."""

    example_sizes = {Channel: 2, Member: 3, Id: 1}

    survivors = {"Allied.*": "It stands for the core, and never runs."}
