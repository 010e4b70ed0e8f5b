"""`min`, `max` and `sorted`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Kind, Op
from geeg.refine.ir.statements import Fold
from geeg.refine.lift import calls, operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.independence import determines
from geeg.refine.lift.memory import fresh, merged, read
from geeg.refine.lift.values import Ref, Static, Stream, Value
from geeg.spec.language import types as t


def extreme(fold: Fold, b: Builder, /, *values: Value, default: Value | None = None, key: Value = e.NONE) -> Value:
    if not values or (len(values) > 1 and default is not None):
        b.fail("TypeError: min and max take one iterable, or several values and no default")
    stream = streams.of(b, values[0] if len(values) == 1 else values)
    if stream.items:
        return _among(b, fold, stream.items, key)
    options = streams.collect(b, frozenset, stream) if key is e.NONE else _candidates(b, stream, key)

    def pick() -> Value:
        if key is e.NONE:
            return streams.Gathered(b, fold, streams.of(b, options), partial(_ordered, b)).var
        builtin, sign = (Static(min), 1) if fold is Fold.MIN else (Static(max), -1)
        if isinstance(options, Stream):
            return calls.recipe(b, "only_extreme", builtin, options, key)
        return calls.recipe(b, "first_extreme", builtin, e.integer(sign), options, key)

    result: Value = b.branch(
        operators.truth(b, options), pick, lambda: b.fail("ValueError") if default is None else default
    )
    return result


def _among(b: Builder, fold: Fold, options: tuple[Value, ...], key: Value) -> Value:
    best: Any = None
    for option in options:
        other = (option, option if key is e.NONE else calls.call(b, key, [option], {}))
        if best is None:
            best = other
        else:
            ranks = (other[1], best[1]) if fold is Fold.MIN else (best[1], other[1])
            better = operators.precedes(b, *ranks, strictly=True)
            winner = merged(b, better, option, best[0])
            best = (winner, winner if key is e.NONE else merged(b, better, other[1], best[1]))
    result: Value = best[0]
    return result


def _candidates(b: Builder, stream: Stream, key: Value) -> Value:
    """What is to be ranked by a key. The first of a tie wins, so the items of a set or dict must not tie."""

    def has_no_tie(item: Value) -> None:
        if not determines([read(b, calls.call(b, key, [item], {}))], read(b, item)):
            hint = "Break ties with the item itself, as in key=lambda x: (score[x], x), or rank the scores alone."
            b.refuse("two items may have the same key, and then the order of a set or dict decides", hint)

    options = streams.collect(b, tuple, stream)
    if isinstance(options, Stream):
        b.aside(lambda: options.each(has_no_tie))
    return options


def _ordered(b: Builder, kind: t.Type) -> t.Type:
    is_record = t.is_tuple(kind) or operators.is_ordered_dataclass(kind)
    if not (is_record or kind in (t.INT, t.BOOL, t.NEVER) or (isinstance(kind, t.Identifier) and kind.cls.ordered)):
        hint = "Only integers, sorts with ordered=True and tuples of them do."
        b.refuse(f"values of type {kind} have no order", hint)
    for inner in kind.parts:
        _ordered(b, inner)
    return kind


def sorted_(b: Builder, source: Value, /, *, key: Value = e.NONE, reverse: Value = e.FALSE) -> Value:
    stream, backwards = streams.of(b, source), operators.truth(b, reverse)
    if key is not e.NONE:
        options = _candidates(b, stream, key)
        name = "sorted_without_ties" if isinstance(options, Stream) else "sorted_stably"
        return calls.recipe(b, name, options, key, backwards)
    got = streams.Gathered(b, Fold.SORTED, stream, lambda kind: t.Seq(list, _ordered(b, kind), None))
    result = fresh(b, e.choice(backwards, Op(Kind.REVERSED, got.var.type, got.var), got.var))
    assert isinstance(result, Ref)
    result.distinct = got.distinct
    return result


MODELS: dict[Any, Callable[..., Any]] = {
    max: partial(extreme, Fold.MAX),
    min: partial(extreme, Fold.MIN),
    sorted: sorted_,
}
