"""Writes terms as SMT-LIB. Every name is made up here, so nothing that a user wrote can be read as a command."""

import re
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.terms import BOOL, INT, Sort, Symbol, Term

_LONG = 240
"""A term whose text is longer gets a name, so that the text grows no faster than the term."""


class Writer:
    """`known` holds the text of each sort, symbol and term. What they need declared is collected for `flush`."""

    def __init__(self) -> None:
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
                free, name = m.in_order(term.free), self._name("t")
                self._commands.append(f"(define-fun {name} ({self._binders(free)}) {self.sort(term.sort)} {text})")
                text = f"({name} {' '.join(map(self.term, free))})" if free else name
            self.known[term] = text
        return text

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
            return f"(forall ({self._binders(args[0].value)}) {self.term(m.neg(args[0].args[0]))})"
        elif op == "exists":
            return f"(exists ({self._binders(term.value)}) {self.term(args[0])})"
        elif isinstance(op, Symbol):
            if op not in self.known:
                signature = f"({' '.join(self.sort(arg.sort) for arg in args)}) {self.sort(op.sort)}"
                self.known[op] = "f" + self._name(op.name)
                self._commands.append(f"(declare-fun {self.known[op]} {signature})")
            op = self.known[op]
        return f"({op} {' '.join([self.term(arg) for arg in args])})" if args else op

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
