"""A member's space, and its takes from any space. A tuple never leaves its home: it is lent, and then kept or not."""

from dataclasses import dataclass
from typing import TypeAlias

from geeg.extensions import Member
from geeg.extensions.spaces.spec import Number, Numbered
from geeg.spec.language import Node, Port, action, handler, require

Claim: TypeAlias = tuple[Member, Number]
"""Who asks, and with which ticket."""


@dataclass(frozen=True, slots=True)
class Ask:
    ticket: Number
    wish: bytes


@dataclass(frozen=True, slots=True)
class Offer:
    ticket: Number
    tuples: Numbered


@dataclass(frozen=True, slots=True)
class Close:
    ticket: Number
    is_kept: bool


class Keeper(Node[Member]):
    tuples: dict[Number, bytes]
    written: Number = 0
    waiting: dict[Claim, bytes]
    loans: dict[Claim, frozenset[Number]]
    lent: dict[Number, Claim]

    asked: dict[Number, Member]
    """The home to which each open ticket went."""
    last_ticket: Number = 0
    offers: dict[Number, Numbered]

    out: Port[Member, Ask | Offer | Close]

    # As a home

    @action
    def write(self, fields: bytes) -> None:
        self.tuples[self.written] = fields
        self.written += 1

    @handler
    def on_ask(self, source: Member, ask: Ask) -> None:
        self.waiting[source, ask.ticket] = ask.wish

    @action
    def lend(self, claim: Claim, numbers: frozenset[Number]) -> None:
        require(claim in self.waiting and all(each in self.tuples and each not in self.lent for each in numbers))
        del self.waiting[claim]
        self.loans[claim] = numbers
        for number in numbers:
            self.lent[number] = claim
        self.out.send(claim[0], Offer(claim[1], frozenset((number, self.tuples[number]) for number in numbers)))

    @action
    def dismiss(self, claim: Claim) -> None:
        """It has been answered in a way that takes nothing."""
        require(claim in self.waiting)
        del self.waiting[claim]

    @handler
    def on_close(self, source: Member, close: Close) -> None:
        self.waiting.pop((source, close.ticket), None)
        for number in self.loans.pop((source, close.ticket), frozenset()):
            del self.lent[number]
            if close.is_kept:
                del self.tuples[number]

    # As a taker

    @action
    def ask(self, ticket: Number, home: Member, wish: bytes) -> None:
        require(ticket > self.last_ticket)
        self.last_ticket, self.asked[ticket] = ticket, home
        self.out.send(home, Ask(ticket, wish))

    @handler
    def on_offer(self, source: Member, offer: Offer) -> None:
        if self.asked.get(offer.ticket) == source:
            self.offers[offer.ticket] = offer.tuples

    @action
    def keep(self, ticket: Number) -> Numbered:
        require(ticket in self.offers)
        self.out.send(self.asked.pop(ticket), Close(ticket, is_kept=True))
        return self.offers.pop(ticket)

    @action
    def cancel(self, ticket: Number) -> None:
        require(ticket in self.asked)
        self.offers.pop(ticket, None)
        self.out.send(self.asked.pop(ticket), Close(ticket, is_kept=False))
