"""The IR form of guards, and of the primitives from which refinements and networks are composed."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr
from geeg.refine.lift import attributes, calls, operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.conversions import erased
from geeg.refine.lift.memory import fresh, merged, part, read
from geeg.refine.lift.values import Callee, Either, Keywords, Ref, Static, Stream, Value, holds_mutable
from geeg.spec.language import indexes, journal, prelude, primitives
from geeg.spec.language import types as t
from geeg.spec.language.marks import Role, role_of


def require(b: Builder, condition: Value, reason: Value = e.NONE) -> None:
    holds = operators.truth(b, condition)
    if holds is not e.TRUE:
        b.guards.append(b.span())
    for confinement in (each for each in b.confinements if not each.guards):
        b.refuse(f"{confinement.who} cannot have a guard", "Use `if`, and give an answer such as Reject(...).")
    if not b.obligations:
        return b.guard(holds)
    obligation = b.obligations[-1]
    functions = [frame.function for frame in b.frames[obligation.depth :] if frame.function]
    if not any(role_of(function) is Role.ACTION or function.__name__ == "__init__" for function in functions):
        instead = "Use `if`, or `assert`." if obligation.driven else "Use `if` to drop the message, or hold() to wait."
        b.refuse(f"{obligation.who} cannot have a guard of its own", instead)
    b.check(holds, f"{obligation.who} reached a guard that does not hold")


def hold(b: Builder) -> None:
    if b.confinements:
        b.refuse(f"{b.confinements[-1].who} cannot call hold()", "Let `relay` give Hold(...).")
    b.guards.append(b.span())
    if any(obligation.driven for obligation in b.obligations):
        b.fail(f"{b.obligations[-1].who} was held")
    b.guard(e.FALSE)


def copied(b: Builder, value: Value, /) -> Value:
    if isinstance(value, tuple):
        return tuple(copied(b, item) for item in value)
    if isinstance(value, Either):
        return merged(b, value.condition, copied(b, value.then), copied(b, value.otherwise))
    return fresh(b, read(b, value)) if isinstance(value, Ref | Stream) else value


def _snapshot(b: Builder, machine: Value) -> Callee:
    earlier = fresh(b, read(b, machine), frozen="it is an earlier state")
    return Callee(lambda arguments, keywords: earlier)


def _positional(b: Builder, signature: Static, arguments: tuple[Value, ...], keywords: Keywords) -> Value:
    return tuple(calls.bound(b, signature.known, arguments, keywords.items).values())


def _named(b: Builder, names: tuple[Any, ...], arguments: tuple[Value, ...]) -> Keywords:
    return Keywords({name.value: argument for name, argument in zip(names, arguments, strict=True)})


def _every(b: Builder, kind: Static) -> Stream:
    if t.has_range(kind.known):
        b.refuse(f"a range of integers or a Literal cannot stand for {kind.known} here", "Use a Sort or an Enum.")
    return streams.of(b, streams.every(b, kind.known))


def conforms(b: Builder, value: Value, declared: Static) -> Expr:
    kind: t.Type = declared.known
    if not t.has_range(kind) and operators.type_of(b, value) is erased(kind):
        return e.TRUE

    def any_variant(one: Value) -> Expr:
        return e.disjunction(*(_conforms(b, one, variant) for variant in t.variants(kind)))

    result: Expr = operators.split(b, value, any_variant)
    return result


def _accepts(b: Builder, value: Value, declared: Static) -> Expr:
    wanted = t.variants(erased(declared.known))
    actual = operators.type_of(b, value) or read(b, value).type
    others = [kind for kind in t.variants(actual) if kind not in wanted]
    is_shared = any(t.is_mutable(part) for kind in wanted for part in t.within(kind))
    b.passes_oddities |= is_shared or any(_is_kind_of(other, kind) for other in others for kind in wanted)
    return conforms(b, value, declared)


def _is_kind_of(actual: t.Type, kind: t.Type) -> bool:
    return issubclass(actual.cls, kind.cls) or (isinstance(kind, t.Set) and isinstance(actual, t.Set))


def _conforms(b: Builder, value: Value, kind: t.Type) -> Expr:
    expr = read(b, value) if isinstance(value, Ref) else b.bind(read(b, value))
    actual = expr.type
    if not _is_kind_of(actual, kind):
        return e.FALSE
    if isinstance(kind, t.Int):
        n = b.bind(operators.number(b, expr))
        too_low = e.FALSE if kind.low is None else e.less(n, e.integer(kind.low))
        return e.negation(e.disjunction(too_low, e.FALSE if kind.high is None else e.less(e.integer(kind.high), n)))
    if isinstance(kind, t.Texts):
        return e.disjunction(*(operators.equals(b, expr, e.Const(erased(kind), text)) for text in kind.values))
    if isinstance(kind, t.Record):
        if not isinstance(actual, t.Record):
            b.refuse(f"a {actual} of unknown length is used as a {kind}", "Build it from its items.")
        if actual.names[: len(kind.names)] != kind.names or (kind.cls is tuple and actual.names != kind.names):
            return e.FALSE
        fields = [(part(b, value, e.get(expr, index)), Static(inner)) for index, inner in enumerate(kind.parts)]
        return e.conjunction(*(conforms(b, *field) for field in fields))
    if not isinstance(kind, t.Set | t.Seq | t.Map):
        return e.TRUE
    is_map, saw = isinstance(kind, t.Map), b.sees_zero_counts
    wanted = Static(t.tuple_of(kind.parts) if is_map else kind.parts[0])
    stream = streams.view(b, value, "items") if is_map else streams.of(b, value)
    holds = b.all(lambda give: stream.each(lambda item: give(conforms(b, item, wanted))))
    b.sees_zero_counts = saw or (actual.cls is Counter and t.has_range(kind))
    return holds


def _matching(b: Builder, items: Value, predicate: Value, /, *arguments: Value) -> Value:
    return calls.call(b, Static(indexes.scan), [items, predicate, *arguments], {})


def _keys_matching(b: Builder, entries: Value, predicate: Value, /, *arguments: Value) -> Value:
    kind = operators.type_of(b, entries)
    if not isinstance(kind, t.Map) or holds_mutable(kind.value):
        b.refuse("keys_matching needs a dict of immutable values", "Use a comprehension.")
    return calls.call(b, Static(indexes.scan_values), [entries, predicate, *arguments], {})


MODELS: dict[Any, Callable[..., Any]] = {
    prelude.require: require,
    prelude.refuse: lambda b, reason=e.NONE: require(b, e.FALSE),
    prelude.hold: hold,
    indexes.matching: _matching,
    indexes.keys_matching: _keys_matching,
    journal.snapshot: _snapshot,
    primitives.lend: lambda b, machine, name, value: attributes.lend(b, machine, name.value, value),
    primitives.is_inside: lambda b, machine: attributes.is_inside(b, machine),
    primitives.took: lambda b, machine, action: attributes.took(b, machine, action),
    primitives.copied: copied,
    primitives.positional: _positional,
    primitives.named: _named,
    primitives.every: _every,
    primitives.conforms: conforms,
    primitives.accepts: _accepts,
}
