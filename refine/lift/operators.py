"""Python's operators and truthiness, on lifted values."""

import ast
import inspect
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op
from geeg.refine.ir.statements import Fold, can_raise, can_refuse
from geeg.refine.lift import attributes, calls, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.conversions import are_confusable, converted, joined, widened
from geeg.refine.lift.loops import loop
from geeg.refine.lift.memory import contained, fresh, part, read, shallow
from geeg.refine.lift.values import Callee, Either, Ref, Static, Stream, Unusable, Value, holds_mutable
from geeg.spec.language import types as t
from geeg.spec.language.declarations import is_standard

_STANDARD = ("builtins", "collections", "enum")


def type_of(b: Builder, value: Value) -> t.Type | None:
    """The type of a value that is a single expression or container."""
    return value.type if isinstance(value, Expr) else value.place.type if isinstance(value, Ref) else None


def split(b: Builder, value: Value, lift: Callable[[Value], Any]) -> Any:
    """Lift something once for each kind of thing that a value may be."""
    if isinstance(value, Either):
        return b.branch(value.condition, lambda: split(b, value.then, lift), lambda: split(b, value.otherwise, lift))
    kind = type_of(b, value)
    if not isinstance(kind, t.Union):
        return lift(value)
    if kind is t.NEVER:
        b.fail("this value cannot exist")
    expr = read(b, value) if isinstance(value, Ref) else b.bind(read(b, value))

    def among(variants: tuple[t.Type, ...]) -> Any:
        def first() -> Any:
            return lift(part(b, value, e.as_variant(expr, variants[0])))

        if len(variants) == 1:
            return first()
        return b.branch(e.is_variant(expr, variants[0]), first, lambda: among(variants[1:]))

    return among(kind.variants)


def truth(b: Builder, value: Value) -> Expr:
    if isinstance(value, Expr) and value.type is t.BOOL:
        return value
    result: Expr = split(b, value, lambda one: b.pin(_truth(b, one)))
    return result


def _truth(b: Builder, value: Value) -> Expr:
    if isinstance(value, tuple):
        return e.boolean(bool(value))
    if isinstance(value, Stream) and value.view:
        return b.any(lambda give: value.each(lambda _: give(e.TRUE)))
    expr = read(b, value)
    kind = expr.type
    if isinstance(expr, Const):
        return e.boolean(bool(expr.value))
    if kind is t.BOOL:
        return expr
    if kind in (t.INT, t.STR, t.BYTES):
        return e.negation(e.equal(expr, Const(kind, kind.cls())))
    if isinstance(kind, t.Set | t.Map | t.Seq):
        return e.less(e.integer(0), length(b, expr))
    if is_link(kind):
        return read(b, calls.call(b, Static(kind.cls.__bool__), [value], {}))
    if isinstance(kind, t.Object) and (hasattr(kind.cls, "__bool__") or "__len__" in dir(kind.cls)):
        b.refuse(f"{kind} has a truth value of its own", "Call a method that says what is being tested.")
    return e.boolean(kind is not t.NONE and not (t.is_tuple(kind) and not kind.parts))


def is_link(kind: t.Type | None) -> bool:
    """Whether this is a link, with the truth and the length that the language gives it."""
    return (
        isinstance(kind, t.Object)
        and hasattr(kind.cls, "_in_flight")
        and not _own_method(kind.cls, "__bool__", "__len__")
    )


def length(b: Builder, expr: Expr) -> Expr:
    b.sees_zero_counts = b.sees_zero_counts or expr.type.cls is Counter
    return e.integer(0) if expr.type.parts[0] is t.NEVER else e.size(expr)


def number(b: Builder, value: Value) -> Expr:
    """An operand that has to be an integer."""
    expr = read(b, value)
    if not any(variant in (t.INT, t.BOOL) for variant in t.variants(expr.type)) and expr.type is not t.NONE:
        b.refuse(f"an integer is needed here, not a value of type {expr.type}", "See the language reference.")
    fits, result = converted(b, expr, t.INT)
    if fits is not e.TRUE:
        b.check(fits, "TypeError: the operand is not a number")
    return result


def equals(b: Builder, left: Value, right: Value) -> Expr:
    if isinstance(left, Either) and isinstance(right, Static):
        return read(b, split(b, left, lambda one: equals(b, one, right)))
    if isinstance(left, Static) and isinstance(right, Static) and all(isinstance(v.known, type) for v in (left, right)):
        return e.boolean(left.known is right.known)
    x, y = (
        read(b, as_set(b, v) if isinstance(v, Stream) and v.view in ("keys", "items") else v) for v in (left, right)
    )
    for kind in (x.type, y.type):
        for inner in t.within(kind) if holds_mutable(kind) else ():
            if isinstance(inner, t.Object) and _own_method(inner.cls, "__eq__", "__ne__"):
                b.refuse(f"{inner} has an == of its own", "Compare its fields.")
    if _mix(x.type, y.type):
        return read(b, split(b, x, lambda one: split(b, y, lambda other: _equals_plainly(b, one, other))))
    return _same(b, x, y)


def _mix(a: t.Type, b: t.Type) -> bool:
    """Whether `==` may meet a StrEnum or a NamedTuple and a value of another class that can equal it."""
    return any(
        are_confusable(x, y) or (t.is_tuple(x) and t.is_tuple(y) and any(map(_mix, x.parts, y.parts)))
        for x in t.variants(a)
        for y in t.variants(b)
    )


def _equals_plainly(b: Builder, left: Value, right: Value) -> Expr:
    x, y = _plain(b, left), _plain(b, right)
    if isinstance(x, tuple) and isinstance(y, tuple):
        return e.conjunction(*map(partial(equals, b), x, y)) if len(x) == len(y) else e.FALSE
    return equals(b, x, y)


def _plain(b: Builder, value: Value) -> Value:
    """What a member of a StrEnum, or a NamedTuple, is compared as."""
    kind = type_of(b, value)
    if isinstance(kind, t.Enumeration) and issubclass(kind.cls, str):
        return attributes.of_member(b, b.bind(read(b, value)), str.__str__)
    return streams.of(b, value).items or () if t.is_tuple(kind) else value


def _same(b: Builder, x: Expr, y: Expr) -> Expr:
    if not isinstance(x.type, t.Union) and isinstance(y.type, t.Union):
        x, y = y, x
    if y.type is t.NONE:
        return b.pin(e.is_variant(x, t.NONE) if t.NONE in t.variants(x.type) else e.FALSE)
    kind = joined(x.type, y.type)
    if isinstance(kind, t.Union) and not isinstance(x.type, t.Union):
        return e.FALSE
    return b.pin(e.equal(widened(b, x, kind), widened(b, y, kind)))


def _own_method(cls: type, *names: str) -> str | None:
    """The first of these methods that a user has written for a class."""
    for base in (base for base in cls.__mro__ if not _is_given(base)):
        for name in (name for name in names if name in vars(base)):
            method = inspect.unwrap(vars(base)[name])
            code = getattr(method, "__code__", None)
            is_generated = code is not None and code.co_filename == "<string>"  # As by a dataclass.
            if not (is_generated or _is_given(getattr(method, "__objclass__", method))):
                return name
    return None


def _is_given(definition: Any) -> bool:
    """Whether a class or a function is Python's own, or the language's."""
    module = getattr(definition, "__module__", None) or ""
    return module.startswith("geeg.spec.language") or (module in _STANDARD and is_standard(module))


def show(b: Builder, value: Value) -> None:
    """Turning a value into text does nothing else, unless its class says how."""
    if isinstance(value, tuple | Either):
        for inner in value if isinstance(value, tuple) else (value.then, value.otherwise):
            show(b, inner)
    for kind in t.within(type_of(b, value) or t.NONE):
        if name := _own_method(kind.cls, "__repr__", "__str__", "__format__"):
            b.refuse(f"{kind} has a {name} of its own, which could raise or write", "Show its fields instead.")


def identical(b: Builder, left: Value, right: Value) -> Expr:
    """`is`, where it means the same as `==`."""
    if isinstance(left, Either) or isinstance(right, Either):
        result: Expr = split(b, left, lambda x: split(b, right, lambda y: identical(b, x, y)))
        return result
    if isinstance(left, Static) and isinstance(right, Static):
        return e.boolean(left.known is right.known)
    kinds = [type_of(b, left), type_of(b, right)]
    if t.NONE in kinds and None in kinds:
        read(b, next((v for v in (left, right) if isinstance(v, Unusable)), e.NONE))
        return e.FALSE
    sides = [set(t.variants(read(b, value).type)) for value in (left, right)]
    singletons = [all(v in (t.NONE, t.BOOL) or isinstance(v, t.Enumeration) for v in side) for side in sides]
    if not any(singletons) or any(t.BOOL in x and t.INT in y for x, y in (sides, sides[::-1])):
        b.refuse("`is` compares only None, booleans and enum members", "Use == or !=.")
    return _same(b, read(b, left), read(b, right)) if _are_texts(*sides) else equals(b, left, right)


def _are_texts(*sides: set[t.Type]) -> bool:
    """A member of a StrEnum equals its text, and yet is not it."""
    return all(any(issubclass(variant.cls, str) for variant in side) for side in sides)


def contains(b: Builder, container: Value, value: Value) -> Expr:
    if isinstance(container, Static) and isinstance(container.known, range):
        container = streams.of(b, container)
    if isinstance(container, Stream) and container.view == "keys" and container.source is not None:
        container = container.source
    if isinstance(container, Stream) and container.view == "range" and isinstance(container.source, tuple):
        low, high = (read(b, bound) for bound in container.source)
        fits, n = converted(b, read(b, value), t.INT)
        return b.pin(e.conjunction(fits, e.negation(e.less(n, low)), e.less(n, high)))
    kind = type_of(b, container)
    if isinstance(container, Either) or isinstance(kind, t.Union):
        result: Expr = split(b, container, lambda one: contains(b, one, value))
        return result
    if isinstance(kind, t.Set | t.Map):
        expr = read(b, container)
        b.sees_zero_counts = b.sees_zero_counts or kind.cls is Counter
        fits, key = key_for(b, expr, value)
        return e.FALSE if fits is e.FALSE else b.pin(e.conjunction(fits, e.has(expr, key)))
    if isinstance(container, Static) or (
        kind and "__contains__" in dir(kind.cls) and isinstance(kind, t.Record) and not t.is_tuple(kind)
    ):
        b.refuse("`in` needs a container here", "Use isinstance, or call a method.")
    stream = streams.of(b, container)
    if stream.items is not None:
        return b.pin(e.disjunction(*(equals(b, item, value) for item in stream.items)))
    return b.any(lambda give: stream.each(lambda item: give(equals(b, item, value))))


def key_for(b: Builder, container: Expr, value: Value) -> tuple[Expr, Expr]:
    """Whether a value can be a key of a set or map at all, and that key."""
    fits, key = converted(b, hashable(b, value), container.type.parts[0])
    return b.pin(fits), b.bind(key)


def hashable(b: Builder, value: Value) -> Expr:
    key = contained(b, value)
    if holds_mutable(key.type):
        b.refuse(f"a {key.type} cannot be hashed", "Use a frozenset or a tuple.")
    return key


def as_set(b: Builder, value: Value) -> Value:
    return value if isinstance(type_of(b, value), t.Set) else streams.collect(b, set, streams.of(b, value))


def as_sieve(b: Builder, value: Value) -> Value:
    """The argument of `intersection` or `issubset`, which Python reads only until it has found every item."""
    start, made = len(b.block), as_set(b, value)
    if isinstance(value, Stream) and value.once and (can_raise(b.block[start:]) or can_refuse(b.block[start:])):
        b.refuse("this iterator can raise or be refused, and Python may stop before its end", "Wrap it in set(...).")
    return made


def is_subset(b: Builder, small: Value, large: Value) -> Expr:
    return b.all(lambda give: streams.of(b, small).each(lambda item: give(contains(b, large, item))))


def _is_set(b: Builder, value: Value) -> bool:
    return isinstance(type_of(b, value), t.Set) or (isinstance(value, Stream) and value.view in ("keys", "items"))


def precedes(b: Builder, left: Value, right: Value, *, strictly: bool) -> Expr:
    """`<` or `<=`."""
    result: Expr = split(b, left, lambda x: split(b, right, lambda y: b.pin(_precedes(b, x, y, strictly))))
    return result


def _precedes(b: Builder, left: Value, right: Value, strictly: bool) -> Expr:
    if _is_set(b, left) and _is_set(b, right):
        inside = is_subset(b, left, right)
        return e.conjunction(inside, e.negation(is_subset(b, right, left))) if strictly else inside
    x, y = read(b, left), read(b, right)
    if t.NONE in (x.type, y.type):
        b.fail("TypeError: None has no order")
    if x.type.cls is y.type.cls is Counter:
        within = read(b, _on_counts(b, "counts_are_within", left, right))
        return e.conjunction(within, e.negation(equals(b, left, right))) if strictly else within
    if (t.is_tuple(x.type) and t.is_tuple(y.type)) or (x.type.cls is y.type.cls and is_ordered_dataclass(x.type)):
        return _lexicographic(b, b.bind(x), b.bind(y), 0, strictly)
    if {x.type, y.type} <= {t.INT, t.BOOL}:
        x, y = number(b, x), number(b, y)
    if x.type is not y.type or not (x.type is t.INT or (isinstance(x.type, t.Identifier) and x.type.cls.ordered)):
        hint = "Only integers, sorts with ordered=True, tuples of them and sets have an order."
        b.refuse(f"{x.type} and {y.type} cannot be ordered", hint)
    return e.less(x, y) if strictly else e.negation(e.less(y, x))


def is_ordered_dataclass(kind: t.Type) -> bool:
    return type(kind) is t.Record and getattr(getattr(kind.cls, "__dataclass_params__", None), "order", False)


def _on_counts(b: Builder, recipe: str, *arguments: Value) -> Value:
    """Counters' operators treat a zero as they treat a missing key."""
    saw = b.sees_zero_counts
    result = calls.recipe(b, recipe, *arguments)
    b.sees_zero_counts = saw
    return result


def _lexicographic(b: Builder, x: Expr, y: Expr, index: int, strictly: bool) -> Expr:
    sizes = len(x.type.parts), len(y.type.parts)
    if index == min(sizes):
        return e.boolean(sizes[0] < sizes[1] + (not strictly))
    first, second = e.get(x, index), e.get(y, index)
    result: Expr = b.branch(
        equals(b, first, second),
        lambda: _lexicographic(b, x, y, index + 1, strictly),
        lambda: precedes(b, first, second, strictly=strictly),
    )
    return result


def compare(b: Builder, op: ast.cmpop, left: Value, right: Value) -> Expr:
    match op:
        case ast.Lt() | ast.LtE():
            return precedes(b, left, right, strictly=isinstance(op, ast.Lt))
        case ast.Gt() | ast.GtE():
            return precedes(b, right, left, strictly=isinstance(op, ast.Gt))
        case ast.Eq() | ast.NotEq():
            result = equals(b, left, right)
        case ast.Is() | ast.IsNot():
            result = identical(b, left, right)
        case _:
            result = contains(b, right, left)
    return e.negation(result) if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else result


_ARITHMETIC = {
    ast.Add: Kind.ADD,
    ast.Sub: Kind.SUBTRACT,
    ast.Mult: Kind.MULTIPLY,
    ast.FloorDiv: Kind.DIVIDE,
    ast.Mod: Kind.MODULO,
}
_LARGEST_REPEAT = 64
_POWER_BITS = 10_000


def binary(b: Builder, op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(left, Static) and isinstance(op, ast.BitOr):  # A union of classes, for isinstance.
        return (left, Static(type(None)) if right is e.NONE else right)
    if isinstance(left, tuple) and isinstance(op, ast.BitOr):
        return (*left, Static(type(None)) if right is e.NONE else right)
    result: Value = split(b, left, lambda x: split(b, right, lambda y: _binary(b, op, x, y)))
    return result


def _binary(b: Builder, op: ast.operator, left: Value, right: Value) -> Value:
    if _is_set(b, left) and _is_set(b, right):
        return set_algebra(
            b, op, streams.collect(b, set, streams.of(b, left)) if isinstance(right, Stream) else left, right
        )
    if isinstance(left, tuple) and isinstance(right, tuple) and isinstance(op, ast.Add):
        return left + right
    x, y = read(b, left), read(b, right)
    if t.NONE in (x.type, y.type):
        b.fail("TypeError: None is not a number")
    if isinstance(op, ast.Add) and x.type.cls is y.type.cls and (x.type.cls is tuple or isinstance(x.type, t.Seq)):
        kind = joined(joined(t.Seq(x.type.cls, t.NEVER, None), x.type), y.type)
        return shallow(b, Op(Kind.JOIN, kind, widened(b, x, kind), widened(b, y, kind)))
    if isinstance(op, ast.Mult):
        for items, kind, times in ((left, x.type, y), (right, y.type, x)):
            if times.type in (t.INT, t.BOOL) and (isinstance(kind, t.Seq) or kind.cls is tuple):
                return _repeated(b, items, number(b, times))
    if x.type.cls is y.type.cls is Counter and isinstance(op, ast.Add | ast.Sub | ast.BitOr | ast.BitAnd):
        pick = {ast.BitOr: Static(max), ast.BitAnd: Static(min)}.get(type(op))
        return _on_counts(b, "combined_counts", pick or Callee(lambda pair, _: binary(b, op, *pair)), left, right)
    if isinstance(op, ast.BitOr) and x.type.cls is y.type.cls is dict:
        both = [streams.view(b, side, "items") for side in (left, right)]
        return streams.collect(b, dict, streams.chained(both))
    if x.type is y.type is t.BOOL and isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor):
        return {ast.BitAnd: e.conjunction(x, y), ast.BitOr: e.disjunction(x, y)}.get(
            type(op), e.negation(e.equal(x, y))
        )
    if not {x.type, y.type} <= {t.INT, t.BOOL}:
        b.refuse(f"this operator does not apply to {x.type} and {y.type}", "See the language reference.")
    return _arithmetic(b, op, number(b, x), number(b, y))


def _repeated(b: Builder, items: Value, times: Expr) -> Value:
    expr = b.bind(read(b, items))
    if not isinstance(times, Const) or times.value > _LARGEST_REPEAT:
        return calls.recipe(b, "repeated", Static(expr.type.cls), items, times)
    if not isinstance(expr.type, t.Seq):
        return (streams.of(b, items).items or ()) * int(times.value)
    repeated = e.default(expr.type)
    for _ in range(times.value):
        repeated = Op(Kind.JOIN, expr.type, repeated, expr)
    return shallow(b, repeated)


def signed(b: Builder, value: Value, *, negative: bool) -> Value:
    """`-value` or `+value`."""
    kind = type_of(b, value)
    zero = streams.collect(b, Counter, streams.fixed(())) if kind and kind.cls is Counter else None
    if zero is not None:
        return binary(b, ast.Sub() if negative else ast.Add(), zero, value)
    return e.arithmetic(Kind.SUBTRACT, e.integer(0), number(b, value)) if negative else number(b, value)


def _arithmetic(b: Builder, op: ast.operator, x: Expr, y: Expr) -> Expr:
    if isinstance(op, ast.Pow):
        return _power(b, b.bind(x), y)
    if type(op) not in _ARITHMETIC:
        b.refuse("this operator is not in the language", "Integers have + - * // % and constant powers.")
    if isinstance(op, ast.FloorDiv | ast.Mod):
        y = b.bind(y)
        b.check(e.negation(e.equal(y, e.integer(0))), "ZeroDivisionError")
    return e.arithmetic(_ARITHMETIC[type(op)], x, y)


def _power(b: Builder, base: Expr, exponent: Expr) -> Expr:
    if not isinstance(exponent, Const) or exponent.value < 0:
        b.refuse("an exponent must be a constant that is not negative", "Keep the power in a field, or use @opaque.")
    if isinstance(base, Const):
        is_near = (abs(base.value).bit_length() - 1) * exponent.value < _POWER_BITS
        if not is_near or (power := base.value**exponent.value).bit_length() > _POWER_BITS:
            b.refuse(f"this power has more than {_POWER_BITS:,} bits", "Use a smaller one.")
        return e.integer(power)
    if exponent.value > _LARGEST_REPEAT:
        b.refuse(f"a variable's exponent can be at most {_LARGEST_REPEAT}", "Wrap the power in an @opaque function.")
    result: Expr = e.integer(1)
    for index in range(exponent.value):
        result = e.arithmetic(Kind.MULTIPLY, result, base) if index else base
    return result


def set_algebra(b: Builder, op: ast.operator, left: Value, right: Value) -> Value:
    if not isinstance(op, ast.BitOr | ast.BitAnd | ast.Sub | ast.BitXor):
        b.refuse("this operator does not apply to sets", "Sets have | & - and ^.")
    mine = type_of(b, left)
    left, right = as_set(b, left), (as_sieve if isinstance(op, ast.BitAnd) else as_set)(b, right)
    x, y = read(b, left), read(b, right)
    both = isinstance(op, ast.BitOr | ast.BitXor)
    item = joined(x.type.parts[0], y.type.parts[0]) if both else x.type.parts[0]

    def side(give: Callable[[Expr], None], source: Expr, other: Value) -> None:
        def keep(each: Expr) -> None:
            wanted: Expr = e.TRUE if isinstance(op, ast.BitOr) else contains(b, other, each)
            b.branch(
                e.negation(wanted) if isinstance(op, ast.Sub | ast.BitXor) else wanted,
                lambda: give(widened(b, each, item)),
            )

        loop(b, source, keep)

    def produce(give: Callable[[Expr], None]) -> None:
        side(give, x, right)
        if both:
            side(give, y, left)

    return fresh(b, b.gather(Fold.SET, produce, lambda: t.Set(mine.cls if mine else set, item)))


def is_instance(b: Builder, value: Value, classes: Value) -> Expr:
    wanted = tuple(_classes(b, classes))
    if isinstance(value, Either):
        result: Expr = split(b, value, lambda one: is_instance(b, one, classes))
        return result
    if isinstance(value, Static):
        return e.boolean(isinstance(value.known, wanted))
    expr = read(b, value)
    variants = t.variants(expr.type)
    if bool in wanted and int not in wanted and t.INT in variants:
        b.refuse("an int may or may not be a bool", "Compare it with == instead.")
    matching = [variant for variant in variants if issubclass(variant.cls, wanted)]
    if len(matching) == len(variants):
        return e.TRUE
    return b.pin(e.disjunction(*(e.is_variant(expr, variant) for variant in matching)))


def _classes(b: Builder, value: Value) -> list[Any]:
    if isinstance(value, tuple):
        return [cls for item in value for cls in _classes(b, item)]
    known = value.known if isinstance(value, Static) else None
    options = getattr(known, "__args__", ()) if "Union" in type(known).__name__ else (known,)
    if not all(inspect.isclass(option) and not getattr(option, "_is_protocol", False) for option in options):
        b.refuse("isinstance needs classes that are known in advance", "Name the classes here.")
    return list(options)
