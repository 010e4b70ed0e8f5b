"""A message reaches exactly the queues whose bindings match, however exchanges, queues and bindings have changed."""

from typing import TypeVar

from geeg.extensions import Member
from geeg.extensions.exchanges.extension import Exchanges
from geeg.extensions.exchanges.spec import Routing
from geeg.extensions.exchanges.table import Fallback, Rule
from geeg.extensions.exchanges.terms import Binding, Exchange, Kind
from geeg.spec.language import Refinement, invariant, view

AnyExchanges = TypeVar("AnyExchanges", bound=Exchanges)


class RoutesByBindings(Refinement[Routing, AnyExchanges]):
    @view
    def declared(self) -> dict[str, Exchange]:
        return self.concrete.declared

    @view
    def consumers(self) -> set[Member]:
        return self.concrete.consumers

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


class ExchangesRouteByBindings(RoutesByBindings[Exchanges]):
    """Every run of `Exchanges` is a run of `Routing`, with the same answers."""
