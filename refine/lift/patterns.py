"""Lifts the patterns of a `match`."""

import ast
from collections.abc import Callable, Sequence
from functools import partial

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr
from geeg.refine.lift import attributes, blocks, operators, streams, terms
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.memory import constant, read
from geeg.refine.lift.values import Static, Value
from geeg.spec.language import types as t

Captures = dict[str, Value]


def matches(b: Builder, pattern: ast.pattern, value: Value) -> Expr:
    """Whether a value matches. As in CPython, names are bound only once the whole pattern has."""

    def capture(captures: Captures) -> Expr:
        for name, captured in captures.items():
            blocks.bind(b, name, captured)
        return e.TRUE

    return _all(b, [(pattern, value)], {}, capture)


def _all(
    b: Builder, pending: Sequence[tuple[ast.pattern, Value]], captures: Captures, done: Callable[[Captures], Expr]
) -> Expr:
    if not pending:
        return done(captures)
    (pattern, value), rest = pending[0], pending[1:]
    b.frame.node = pattern

    def provided(condition: Expr, more: Callable[[], Sequence[tuple[ast.pattern, Value]]] = tuple) -> Expr:
        return read(b, b.branch(condition, lambda: _all(b, [*more(), *rest], captures, done), lambda: e.FALSE))

    match pattern:
        case ast.MatchValue():
            return provided(operators.equals(b, value, terms.evaluate(b, pattern.value)))
        case ast.MatchSingleton():
            return provided(operators.identical(b, value, constant(b, pattern.value)))
        case ast.MatchAs() | ast.MatchStar():
            nested = [(pattern.pattern, value)] if isinstance(pattern, ast.MatchAs) and pattern.pattern else []
            return _all(b, [*nested, *rest], captures | ({pattern.name: value} if pattern.name else {}), done)
        case ast.MatchOr(patterns=[first, *others]):
            taken = _all(b, [(first, value)], {}, lambda _: e.TRUE)
            later = others[0] if len(others) == 1 else ast.copy_location(ast.MatchOr(others), pattern)
            sides = (partial(_all, b, [(side, value), *rest], captures, done) for side in (first, later))
            return read(b, b.branch(taken, *sides))
        case ast.MatchClass():
            cls = terms.evaluate(b, pattern.cls)

            def of_class(one: Value) -> Expr:
                return provided(operators.is_instance(b, one, cls), lambda: _fields(b, pattern, cls, one))

            return read(b, operators.split(b, value, of_class))
        case ast.MatchSequence(patterns=inner):
            star = next((at for at, each in enumerate(inner) if isinstance(each, ast.MatchStar)), None)

            def of_sequence(one: Value) -> Expr:
                return provided(
                    _has_length(b, one, len(inner), is_open=star is not None),
                    lambda: list(zip(inner, streams.unpacked(b, one, len(inner), star), strict=True)),
                )

            return read(b, operators.split(b, value, of_sequence))
    b.refuse("this kind of pattern is not in the language", "Test the container with `if`.")


def _fields(b: Builder, pattern: ast.MatchClass, cls: Value, value: Value) -> list[tuple[ast.pattern, Value]]:
    assert isinstance(cls, Static)
    if cls.known.__module__ == "builtins" and len(pattern.patterns) == 1 and not pattern.kwd_attrs:
        return [(pattern.patterns[0], value)]
    names = [*getattr(cls.known, "__match_args__", ())[: len(pattern.patterns)], *pattern.kwd_attrs]
    inner = [*pattern.patterns, *pattern.kwd_patterns]
    fields = getattr(read(b, value).type, "names", ())
    if len(set(names)) != len(inner) or not all(name in fields or hasattr(cls.known, name) for name in names):
        b.refuse(f"this pattern does not fit the fields of {cls.known.__name__}", "Name each field once.")
    return [(each, attributes.attribute(b, value, name)) for each, name in zip(inner, names, strict=True)]


def _has_length(b: Builder, value: Value, count: int, *, is_open: bool) -> Expr:
    kind = read(b, value).type
    if not isinstance(kind, t.Seq) and not t.is_tuple(kind):
        return e.FALSE
    size = streams.size(b, value) if isinstance(kind, t.Seq) else e.integer(len(kind.parts))
    return e.less(e.integer(count - 2), size) if is_open else e.equal(size, e.integer(count))
