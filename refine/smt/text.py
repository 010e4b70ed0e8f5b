"""Writes terms as SMT-LIB. Every name is made up here, so nothing that a user wrote can be read as a command."""

import re
from collections.abc import Sequence
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.terms import BOOL, INT, Pools, Sort, Symbol, Term

_LONG = 240
"""A term whose text is longer gets a name, so that the text grows no faster than the term."""


class Writer:
    """`known` holds the text of each sort, symbol and term. What they need declared is collected for `flush`."""

    def __init__(self, pools: Pools | None = None) -> None:
        self.pools = pools
        """If given, quantifiers are written out over these, and the solver expands them."""
        self.known: dict[Any, str] = {}
        self.texts: dict[Term, None] = {}
        """The literals of `str` and `bytes`."""
        self._commands: list[str] = []

    def flush(self) -> str:
        text, self._commands = "".join(self._commands), []
        return text

    def state(self, formula: Term) -> None:
        text = self.term(formula)
        self._commands.append(f"(assert {text})")

    def _name(self, hint: str) -> str:
        return f"{re.sub('[^A-Za-z0-9]', '_', hint.removeprefix('self.')).lstrip('0123456789')}.{len(self.known)}"

    def sort(self, sort: Sort) -> str:
        if sort is BOOL or sort is INT:
            return sort.name
        if sort not in self.known:
            name = self.known[sort] = "S" + self._name(sort.name)
            values = "".join(f"({name}.{index})" for index in range(sort.size or 0))
            self._commands.append(f"(declare-datatype {name} ({values}))" if values else f"(declare-sort {name} 0)")
        return self.known[sort]

    def term(self, term: Term) -> str:
        text = self.known.get(term)
        if text is None:
            text = self._text(term)
            if len(text) > _LONG:
                free = m.in_order(term.free)
                text = self._call(self._define(free, term.sort, text), free)
            self.known[term] = text
        return text

    def _define(self, parameters: m.Terms, sort: Sort, text: str) -> str:
        head = f"({self._binders(parameters)}) {self.sort(sort)}"
        name = self.known[object()] = self._name("t")
        self._commands.append(f"(define-fun {name} {head} {text})")
        return name

    def _call(self, name: str, args: Sequence[Term]) -> str:
        return f"({name} {' '.join([self.term(arg) for arg in args])})" if args else name

    def _forall(self, variables: m.Terms, body: Term) -> str:
        text, free = self.term(body), m.in_order(body.free)
        for v in variables if self.pools else ():
            if self.pools and v.sort is not INT:
                name, values = self._define(free, BOOL, text), v.sort.literals() if v.sort.size else self.pools(v.sort)
                text = f"(and {' '.join(self._call(name, [x if u is v else u for u in free]) for x in values)})"
                free = tuple(u for u in free if u is not v)
        left = tuple(v for v in variables if v in free)
        return f"(forall ({self._binders(left)}) {text})" if left else text

    def _binders(self, variables: m.Terms) -> str:
        return "".join([f"({self.term(v)} {self.sort(v.sort)})" for v in variables])

    def _text(self, term: Term) -> str:
        op, args = term.op, term.args
        if op == "literal":
            return self.literal(term)
        if op == "variable":
            return "v" + self._name(term.value)
        if op == "not" and args[0].op == "and":
            op, args = "or", tuple(map(m.neg, args[0].args))
        elif op == "not" and args[0].op == "exists":
            return self._forall(args[0].value, m.neg(args[0].args[0]))
        elif op == "exists":
            return f"(not {self.term(m.neg(term))})"
        elif isinstance(op, Symbol):
            if op not in self.known:
                signature = f"({' '.join(self.sort(arg.sort) for arg in args)}) {self.sort(op.sort)}"
                self.known[op] = "f" + self._name(op.name)
                self._commands.append(f"(declare-fun {self.known[op]} {signature})")
            op = self.known[op]
        return self._call(op, args)

    def literal(self, term: Term) -> str:
        if term.sort is BOOL:
            return str(term.value).lower()
        if term.sort is INT:
            return f"(- {-term.value})" if term.value < 0 else str(term.value)
        sort = self.sort(term.sort)
        if term.sort.size is not None:
            return f"{sort}.{term.value}"
        others = [other for other in self.texts if other.sort is term.sort]
        if same := [other for other in others if other.value == term.value]:
            return self.known[same[0]]
        name, self.texts[term] = self._name("text"), None
        self._commands.append(f"(declare-const {name} {sort})")
        self._commands += [f"(assert (distinct {name} {self.known[other]}))" for other in others]
        return name
