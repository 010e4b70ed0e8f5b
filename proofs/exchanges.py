"""A message reaches exactly the queues whose bindings match, however exchanges, queues and bindings have changed."""

from typing import TypeVar

from geeg.extensions import Channel, Member, Message
from geeg.extensions.draws import draw_with
from geeg.extensions.exchanges.extension import Exchanges
from geeg.extensions.exchanges.own import Copy
from geeg.extensions.exchanges.samples import DRAWS
from geeg.extensions.exchanges.spec import Routing
from geeg.extensions.exchanges.table import Fallback, Rule
from geeg.extensions.exchanges.terms import Binding, Exchange, Kind
from geeg.spec.language import Port, Refinement, invariant, view
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model
from geeg.spec.language.primitives import lend


class Tapped(Exchanges):
    """It keeps the notes of its latest distribution, which a refinement would not see."""

    copies: set[tuple[Member, Copy]]

    def distributed(self, message: Message) -> None:
        self.copies.clear()
        lend(self, "out", Port(self, self.channel))
        super().distributed(message)

    def send(self, source: Member | Channel, to: Member, note: Copy) -> None:
        self.copies.add((to, note))

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        super()._compose(model, methods)
        draw_with(DRAWS, model)


AnyExchanges = TypeVar("AnyExchanges", bound=Tapped)


class RoutesByBindings(Refinement[Routing, AnyExchanges]):
    @view
    def declared(self) -> dict[str, Exchange]:
        return self.concrete.declared

    @view
    def consumers(self) -> set[Member]:
        return self.concrete.consumers

    @view
    def declarer(self) -> dict[str, Member]:
        return self.concrete.declarer

    @view
    def copies(self) -> set[tuple[Member, Copy]]:
        return self.concrete.copies

    @invariant
    def nobody_is_denied_a_right(self, caller: Member, source: str, destination: Member | str) -> bool:
        """A refinement alone would let it refuse more than its spec."""
        return self.concrete.may_bind(caller, source, destination) == self.abstract.may_bind(
            caller, source, destination
        )

    @invariant
    def each_binding_has_a_rule_of_its_sources_kind(self, binding: Binding, kind: Kind) -> bool:
        declared = self.concrete.declared
        is_due = binding in self.abstract.bound and binding.source in declared and declared[binding.source].kind is kind
        return (Rule(binding, kind) in self.concrete.table) == is_due

    @invariant
    def each_alternate_has_a_fallback(self, name: str, alternate: str) -> bool:
        declared = self.concrete.declared
        is_due = name in declared and declared[name].alternate == alternate
        return (Fallback(name, alternate) in self.concrete.table) == is_due


class ExchangesRouteByBindings(RoutesByBindings[Tapped]):
    """Every run of `Exchanges` is a run of `Routing`, with the same answers."""

    survivors = {
        "Exchanges.relay: drop and isinstance(row, Rule)": "Only a rule is ever taken. The test is for mypy.",
        "Exchanges.distributed: if message.sender in self.consumers -> True": (
            "Only a queue is ever a recipient. The test spares any other sender a second routing."
        ),
    }
