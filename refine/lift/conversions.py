"""Moves values between types: to compare two, to merge two, or to store one where another type is declared."""

from collections import Counter
from functools import cache

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr, Kind, Op
from geeg.refine.ir.statements import Fold
from geeg.refine.lift.builder import Builder, Mixed
from geeg.refine.lift.loops import loop
from geeg.spec.language import types as t
from geeg.spec.language.annotations import kind_of


@cache
def erased(kind: t.Type) -> t.Type:
    """A type without its ranges and search limits."""
    if isinstance(kind, t.Texts):
        return t.Atom(kind.cls)
    return t.INT if isinstance(kind, t.Int) else rebuilt(kind, tuple(map(erased, kind.parts)))


def rebuilt(kind: t.Type, parts: tuple[t.Type, ...]) -> t.Type:
    """The same kind of type, made of other parts."""
    match kind:
        case t.Record():
            return type(kind)(kind.cls, kind.names, parts)
        case t.Union():
            return t.union_of(parts)
        case t.Seq():
            return t.Seq(kind.cls, parts[0], None)
        case t.Set() | t.Map() | t.Ring():
            return type(kind)(kind.cls, *parts)
    return kind


def _may_equal(a: t.Type, b: t.Type) -> bool:
    kinds = kind_of(a), kind_of(b)
    return bool(kinds[0] == kinds[1] or (tuple in kinds and (t.is_tuple(a) or t.is_tuple(b))))


def are_confusable(a: t.Type, b: t.Type) -> bool:
    """Whether one variant is a StrEnum or a NamedTuple, and can equal the other though that is of another class."""
    return a.cls is not b.cls and _may_equal(a, b) and issubclass(a.cls, str | tuple)


def _alike(a: t.Type, b: t.Type) -> bool:
    """Whether a value of one variant can equal a value of the other. No one type holds two that are confusable."""
    if are_confusable(a, b):
        own = (b if a.cls in (str, tuple) else a).cls.__name__
        ways = f"`.value` or {own}(text)" if issubclass(a.cls, str) else f"tuple(...) or {own}(*items)"
        hint = f"Use {own} throughout, or convert with {ways}."
        raise Mixed(f"{a} and {b} are mixed here, and Python can take one for the other", None, hint)
    return _may_equal(a, b)


@cache
def joined(a: t.Type, b: t.Type) -> t.Type:
    """The least type that holds the values of both."""
    merged: list[t.Type] = []
    for variant in (*t.variants(a), *t.variants(b)):
        for other in [other for other in merged if _alike(variant, other)]:
            merged.remove(other)
            variant = _joined_alike(other, variant)
        merged.append(variant)
    return t.union_of(merged)


def _joined_alike(a: t.Type, b: t.Type) -> t.Type:
    if a is b:
        return a
    if kind_of(a) is int:
        return t.INT
    if type(a) is not type(b):
        return t.Seq(tuple, joined_all([*a.parts, *b.parts]), None)
    return rebuilt(b if b.cls is frozenset else a, tuple(map(joined, a.parts, b.parts)))


def common(b: Builder, kinds: list[t.Type]) -> t.Type:
    """The type for the items of one container. Each must keep its class."""
    result = joined_all(kinds)
    if not all(is_storable(kind, result) for kind in kinds):
        b.refuse("a set and a frozenset, or a dict and a Counter, are mixed here", "Convert one of them.")
    return result


def joined_all(kinds: list[t.Type]) -> t.Type:
    result: t.Type = t.NEVER
    for kind in kinds:
        result = joined(result, kind)
    return result


@cache
def may_fit(source: t.Type, target: t.Type) -> bool:
    """Whether some value of `source` is a value of `target`."""
    return source is t.NEVER or any(_target_for(variant, target) for variant in t.variants(source))


def _target_for(variant: t.Type, target: t.Type) -> t.Type | None:
    for option in t.variants(target):
        if option is variant:
            return option
        if _alike(variant, option):
            if isinstance(option, t.Record):
                fits = isinstance(variant, t.Record) and all(map(may_fit, variant.parts, option.parts))
                return option if fits else None
            return option
    return None


def converted(b: Builder, expr: Expr, target: t.Type) -> tuple[Expr, Expr]:
    """Whether a value equals some value of `target`, and that value."""
    if expr.type is target:
        return e.TRUE, expr
    if not isinstance(expr.type, t.Union):
        option = _target_for(expr.type, target)
        if option is None:
            if isinstance(expr.type, t.Seq) and any(_alike(expr.type, other) for other in t.variants(target)):
                b.refuse(f"a {expr.type} of unknown length is used as a {target}", "Build it from its items.")
            return e.FALSE, e.default(target)
        fits, value = _converted_alike(b, expr, option)
        return fits, e.inject(value, target)
    expr = b.bind(expr)
    fitting, result = [], None
    for variant in reversed(expr.type.parts):
        fits, value = converted(b, e.as_variant(expr, variant), target)
        fitting.append((e.is_variant(expr, variant), fits))
        if fits is not e.FALSE:
            result = value if result is None else e.choice(e.is_variant(expr, variant), value, result)
    always = all(fits is e.TRUE for _, fits in fitting)
    return e.TRUE if always else e.disjunction(*(e.conjunction(*pair) for pair in fitting)), result or e.default(target)


def _converted_alike(b: Builder, expr: Expr, target: t.Type) -> tuple[Expr, Expr]:
    source = expr.type
    if source is target:
        return e.TRUE, expr
    if target is t.INT:
        b.bool_as_int = b.bool_as_int or b.span()
        return e.TRUE, e.choice(expr, e.integer(1), e.integer(0))
    if target is t.BOOL:
        one = e.equal(expr, e.integer(1))
        return e.disjunction(one, e.equal(expr, e.integer(0))), one
    if isinstance(source, t.Record):
        expr = b.bind(expr)
        kinds = target.parts if isinstance(target, t.Record) else target.parts * len(source.parts)
        pairs = [converted(b, e.get(expr, index), kind) for index, kind in enumerate(kinds)]
        made = Op(Kind.MAKE if isinstance(target, t.Record) else Kind.LITERAL, target, *(value for _, value in pairs))
        return e.conjunction(*(fits for fits, _ in pairs)), made
    if (source.cls is Counter) != (target.cls is Counter):
        b.refuse("a Counter and a dict treat zeros differently", "Use the same kind on both sides.")
    if source.parts[0] is t.NEVER:
        return e.TRUE, e.default(target)
    if source.parts == target.parts:
        return e.TRUE, Op(Kind.CAST, target, expr)
    if isinstance(expr, Op) and expr.kind is Kind.LITERAL:
        pairs = [converted(b, arg, target.parts[0]) for arg in expr.args]
        return e.conjunction(*(fits for fits, _ in pairs)), Op(Kind.LITERAL, target, *(value for _, value in pairs))
    return _converted_items(b, b.bind(expr), target)


def _converted_items(b: Builder, expr: Expr, target: t.Type) -> tuple[Expr, Expr]:
    is_map = isinstance(target, t.Map)
    wanted = t.tuple_of(target.parts) if is_map else target.parts[0]

    def convert(key: Expr) -> tuple[Expr, Expr]:
        entry = Op(Kind.MAKE, t.tuple_of(expr.type.parts), key, e.item(expr, key)) if is_map else key
        return converted(b, entry, wanted)

    fold = Fold.MAP if is_map else Fold.SET if isinstance(target, t.Set) else Fold.SEQ
    value = b.gather(fold, lambda give: loop(b, expr, lambda key: give(convert(key)[1])), lambda: target)
    if all(joined(mine, theirs) is theirs for mine, theirs in zip(expr.type.parts, target.parts, strict=True)):
        return e.TRUE, value
    return b.all(lambda give: loop(b, expr, lambda key: give(convert(key)[0]))), value


def widened(b: Builder, expr: Expr, target: t.Type) -> Expr:
    """A value as one of a type that is known to hold it."""
    return converted(b, expr, target)[1]


def coerced(b: Builder, expr: Expr, target: t.Type) -> Expr:
    """A value as one of a declared type. If only some of its variants belong there, that is checked."""
    if not is_storable(expr.type, target):
        b.refuse(f"a value of type {expr.type} is used where the type is {target}", "Convert it, or change the type.")
    fits, value = converted(b, expr, target)
    if fits is not e.TRUE:
        b.check(fits, f"TypeError: the value is not of type {target}")
    return value


@cache
def is_storable(source: t.Type, target: t.Type) -> bool:
    """Equal is not enough for a store: a frozenset is not a set, and 1 is not True."""
    pairs = [(variant, _target_for(variant, target)) for variant in t.variants(source)]
    kept = [(variant, option) for variant, option in pairs if option is not None]
    for variant, option in kept:
        if variant.cls is not option.cls and option is not t.INT:
            return False
        kinds = option.parts if type(variant) is type(option) else option.parts * len(variant.parts)
        if not all(map(is_storable, variant.parts, kinds)):
            return False
    return bool(kept) or source is t.NEVER
