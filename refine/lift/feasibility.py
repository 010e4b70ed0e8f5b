"""Tells when the conditions on the way to some code contradict each other, so that it never runs."""

from collections.abc import Iterable
from typing import Any

from geeg.refine.ir.expressions import Const, Expr, Kind, Op, resolved
from geeg.spec.language import types as t


def is_impossible(conditions: Iterable[Expr]) -> bool:
    """Whether they cannot all hold, as far as their connectives and their tests of variants show."""
    facts = _Facts()
    for condition in conditions:
        facts.learn(condition, True)
    return not all(facts.variants.values()) or any(facts.judge(expr) is (not truth) for expr, truth in facts.claims)


class _Facts:
    def __init__(self) -> None:
        self.claims: list[tuple[Expr, bool]] = []
        self._atoms: dict[Expr, bool] = {}
        self.variants: dict[Any, set[t.Type]] = {}
        self._judged: dict[Expr, bool | None] = {}

    def learn(self, expr: Expr, truth: bool) -> None:
        expr = resolved(expr)
        self.claims.append((expr, truth))
        if expr in self._atoms:
            return
        self._atoms[expr] = truth
        match expr:
            case Op(kind=Kind.NOT):
                self.learn(expr.args[0], not truth)
            case Op(kind=Kind.AND | Kind.OR) if truth is (expr.kind is Kind.AND):
                for arg in expr.args:
                    self.learn(arg, truth)
            case Op(kind=Kind.IS):
                options = self._options(expr.args[0])
                options &= {expr.detail} if truth else options - {expr.detail}

    def _options(self, union: Expr) -> set[t.Type]:
        return self.variants.setdefault(_identity(union), set(t.variants(union.type)))

    def judge(self, expr: Expr) -> bool | None:
        """What follows for an expression from its parts, or else what was claimed of it."""
        expr = resolved(expr)
        if expr not in self._judged:
            derived = self._derive(expr)
            self._judged[expr] = self._atoms.get(expr) if derived is None else derived
        return self._judged[expr]

    def _derive(self, expr: Expr) -> bool | None:
        match expr:
            case Const():
                return bool(expr.value)
            case Op(kind=Kind.NOT):
                return None if (inner := self.judge(expr.args[0])) is None else not inner
            case Op(kind=Kind.AND | Kind.OR):
                decisive, parts = expr.kind is Kind.OR, set(map(self.judge, expr.args))
                return decisive if decisive in parts else None if None in parts else not decisive
            case Op(kind=Kind.IF):
                condition, then, otherwise = map(self.judge, expr.args)
                return (then if then is otherwise else None) if condition is None else then if condition else otherwise
            case Op(kind=Kind.IS):
                options = self._options(expr.args[0])
                return None if len(options) > 1 and expr.detail in options else expr.detail in options
        return None


def _identity(expr: Expr) -> Any:
    """Equal for two readings of one part of one value."""
    expr = resolved(expr)
    if isinstance(expr, Op) and expr.kind in (Kind.GET, Kind.AS):
        return _identity(expr.args[0]), expr.type, expr.detail
    return expr
