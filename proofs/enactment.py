"""Sites that fire on their own tokens, and pass tokens to each other, keep the firing rule of the whole net.

It holds for any net, any placement, any choice among rivals, any computations and any order of arrival.
"""

from typing import Annotated, Generic, TypeVar

from geeg.extensions import Member
from geeg.extensions.workflows.site import Move, Site
from geeg.extensions.workflows.spec import Arc, Binding, FiringRule, Mark, Transition
from geeg.spec.language import Explore, Network, Packet, Refinement, Sort, Unordered, action, invariant, step


class Data(Sort, size=1): ...


S = TypeVar("S", bound=Site[Data], covariant=True)


class Sites(Network, Generic[S]):
    sites: dict[Member, S]
    wire: Annotated[Unordered[Member, Move[Data]], Explore(0, 1)]


N = TypeVar("N", bound=Sites[Site[Data]])


class Enacts(Refinement[FiringRule[Data], N]):
    """The claim: the marking is the tokens at the sites and on the wire, and each of them is in just one place."""

    holder: dict[Mark, Member]
    """The site that has each token, or that it is going to."""
    sender: dict[Mark, Member]
    """Of each token that is on the wire."""

    @step(Site.host)
    def host(self, me: Member, transition: Transition) -> None:
        self.abstract.add(transition)
        assert transition in self.concrete.sites[me].transitions

    @step(Site.fire)
    def fire(self, me: Member, transition: Transition, taken: Binding, made: dict[Arc, Data]) -> None:
        number = self.before.sites[me].fired
        self.abstract.fire(transition, taken, made, me, number)
        for arc in made:
            self.holder[me, number, arc] = me

    @step(Site.send)
    def send(self, me: Member, mark: Mark, to: Member) -> None:
        self.sender[mark], self.holder[mark] = me, to

    @step(Site.arrive)
    def arrive(self, me: Member, source: Member, move: Move[Data]) -> None:
        self.sender.pop(move.mark, None)

    @invariant
    def a_site_has_just_the_tokens_that_rest_there(self, me: Member, mark: Mark) -> bool:
        rests = self.holder.get(mark) == me and mark not in self.sender
        return self.concrete.sites[me].tokens.get(mark) == (self.abstract.marking.get(mark) if rests else None)

    @invariant
    def the_wire_has_each_other_token_once(self, source: Member, to: Member, move: Move[Data]) -> bool:
        is_sent = self.sender.get(move.mark) == source and self.holder.get(move.mark) == to
        is_moving = is_sent and self.abstract.marking.get(move.mark) == move.colour
        return self.concrete.wire.packets[Packet(source, to, move)] == (1 if is_moving else 0)

    @invariant
    def every_token_is_somewhere(self) -> bool:
        return self.sender.keys() <= self.abstract.marking.keys() <= self.holder.keys()


class Reasons(Enacts[N]):
    @invariant
    def sites_host_only_the_nets_transitions(self, me: Member) -> bool:
        return self.concrete.sites[me].transitions <= self.abstract.net

    @invariant
    def marks_are_of_past_firings(self) -> bool:
        return all(number < self.concrete.sites[by].fired for by, number, _ in self.abstract.marking)


class Willing(Site[Data]):
    """The same site, except that it is a violation to refuse a firing that its tokens allow."""

    @action
    def fire(self, transition: Transition, taken: Binding, made: dict[Arc, Data]) -> None:
        if transition in self.transitions and all(mark in self.tokens for mark in taken):
            assert self.allows(transition, taken)
        super().fire(transition, taken, made)


class SitesKeepTheFiringRule(Reasons[Sites[Willing]]):
    survivors = {
        "Site.fire: 1 -> 2": "A firing's number need only be new.",
    }
