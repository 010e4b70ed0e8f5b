"""Between any members, and whenever takes are cancelled, a tuple is taken at most once and is never lost."""

from typing import Annotated, Generic, TypeVar

from geeg.extensions import Member
from geeg.extensions.spaces.keeper import Ask, Claim, Close, Keeper, Offer
from geeg.extensions.spaces.spec import Number, Numbered, TupleSpaces
from geeg.spec.language import Explore, Fifo, Network, Refinement, action, invariant, step
from geeg.spec.language.primitives import obliged

K = TypeVar("K", bound=Keeper, covariant=True)


class Keepers(Network, Generic[K]):
    keepers: dict[Member, K]
    wire: Annotated[Fifo[Member, Ask | Offer | Close], Explore(0, 2)]


N = TypeVar("N", bound=Keepers[Keeper])


class Keeps(Refinement[TupleSpaces, N]):
    """The claim. A take happens when the taker keeps what it was lent."""

    kept: set[Claim]
    dismissed: set[Claim]

    @step(Keeper.write)
    def write(self, me: Member, fields: bytes) -> None:
        self.abstract.write(me, self.before.keepers[me].written, fields)

    @step(Keeper.keep)
    def keep(self, me: Member, ticket: Number, *, result: Numbered) -> None:
        self.abstract.take(self.before.keepers[me].asked[ticket], result)
        self.kept.add((me, ticket))

    @step(Keeper.dismiss)
    def dismiss(self, me: Member, claim: Claim) -> None:
        assert claim not in self.concrete.keepers[me].waiting, "it is answered once"
        self.dismissed.add(claim)

    @step(Keeper.cancel)
    def cancel(self, me: Member, ticket: Number) -> None:
        assert ticket not in self.concrete.keepers[me].asked, "a take that is cancelled is over"

    @invariant
    def a_home_has_each_tuple_that_is_not_taken(self, home: Member, number: Number) -> bool:
        keeper = self.concrete.keepers[home]
        is_taken = number in keeper.lent and keeper.lent[number] in self.kept
        return self.abstract.tuples.get((home, number)) == (None if is_taken else keeper.tuples.get(number))

    @invariant
    def no_loan_is_forgotten(self, home: Member, claim: Claim) -> bool:
        """A tuple that was lent for ever would be as good as lost."""
        return claim not in self.concrete.keepers[home].loans or self.will_close(home, claim)

    @invariant
    def no_take_is_forgotten(self, home: Member, claim: Claim) -> bool:
        """One that is open is on its way to the home, waits there, or has been answered."""
        (taker, ticket), keepers, lanes = claim, self.concrete.keepers, self.concrete.wire.lanes
        return (
            not self.is_open(home, claim)
            or any(isinstance(note, Ask) and note.ticket == ticket for note in lanes[taker, home, None])
            or claim in keepers[home].waiting
            or claim in self.dismissed
            or any(isinstance(note, Offer) and note.ticket == ticket for note in lanes[home, taker, None])
            or ticket in keepers[taker].offers
        )

    def will_close(self, home: Member, claim: Claim) -> bool:
        taker, ticket = claim
        lane = self.concrete.wire.lanes[taker, home, None]
        return self.is_open(home, claim) or any(isinstance(note, Close) and note.ticket == ticket for note in lane)

    def is_open(self, home: Member, claim: Claim) -> bool:
        return self.concrete.keepers[claim[0]].asked.get(claim[1]) == home


class Reasons(Keeps[N]):
    """Why it holds."""

    @invariant
    def numbers_are_used_once(self, home: Member, number: Number) -> bool:
        keeper = self.concrete.keepers[home]
        return number < keeper.written or (number not in keeper.tuples and (home, number) not in self.abstract.used)

    @invariant
    def a_tuple_is_in_one_loan(self, home: Member, claim: Claim, number: Number) -> bool:
        keeper = self.concrete.keepers[home]
        is_lent = keeper.lent.get(number) == claim
        return is_lent == (number in keeper.loans.get(claim, frozenset())) and (not is_lent or number in keeper.tuples)

    @invariant
    def tickets_are_used_once(self, taker: Member, ticket: Number) -> bool:
        keeper = self.concrete.keepers[taker]
        is_open, is_kept = ticket in keeper.asked, (taker, ticket) in self.kept
        return not (is_open and is_kept) and (ticket <= keeper.last_ticket or not (is_open or is_kept))

    @invariant
    def a_claim_waits_until_it_is_lent(self, home: Member, claim: Claim) -> bool:
        keeper = self.concrete.keepers[home]
        if claim in keeper.waiting:
            return claim not in keeper.loans and self.will_close(home, claim) and self.is_unkept(claim)
        return claim not in keeper.loans or claim[1] <= self.concrete.keepers[claim[0]].last_ticket

    @invariant
    def an_offer_in_hand_is_the_loan(self, taker: Member, ticket: Number) -> bool:
        keeper = self.concrete.keepers[taker]
        return ticket not in keeper.offers or (
            ticket in keeper.asked and self.is_loan(keeper.asked[ticket], (taker, ticket), keeper.offers[ticket])
        )

    @invariant
    def each_note_is_true(self) -> bool:
        return all(self.is_true(packet.source, packet.to, packet.message) for packet in self.concrete.wire)

    @invariant
    def an_ask_comes_first(self) -> bool:
        return all(
            isinstance(first.message, Offer) or first.message.ticket != second.message.ticket
            for first, second in self.concrete.wire.in_order()
            if isinstance(second.message, Ask)
        )

    def is_true(self, source: Member, to: Member, note: Ask | Offer | Close) -> bool:
        keepers = self.concrete.keepers
        if isinstance(note, Offer):
            is_current = not self.is_open(source, (to, note.ticket))
            return note.ticket <= keepers[to].last_ticket and (
                is_current or self.is_loan(source, (to, note.ticket), note.tuples)
            )
        claim = source, note.ticket
        if isinstance(note, Ask):
            is_new = claim not in keepers[to].waiting and claim not in keepers[to].loans
            return is_new and self.will_close(to, claim) and self.is_unkept(claim)
        is_closed = note.ticket <= keepers[source].last_ticket and note.ticket not in keepers[source].asked
        return is_closed and note.is_kept == (claim in self.kept)

    def is_unkept(self, claim: Claim) -> bool:
        return claim[1] <= self.concrete.keepers[claim[0]].last_ticket and claim not in self.kept

    def is_loan(self, home: Member, claim: Claim, offered: Numbered) -> bool:
        keeper = self.concrete.keepers[home]
        return claim in keeper.loans and offered == {(each, keeper.tuples[each]) for each in keeper.loans[claim]}


class Willing(Keeper):
    """The same keeper, except that it is a violation to refuse a waiting take the tuples that are free."""

    @action
    def lend(self, claim: Claim, numbers: frozenset[Number]) -> None:
        if claim in self.waiting and numbers <= self.tuples.keys() - self.lent.keys():
            with obliged("a loan of free tuples"):
                super().lend(claim, numbers)
        else:
            super().lend(claim, numbers)


class SpacesLoseNothing(Reasons[Keepers[Willing]]):
    survivors = {
        "Keeper.write: 1 -> 2": "A tuple's number need only be new.",
        "Willing.*": "It is part of the claim, and never runs.",
    }
