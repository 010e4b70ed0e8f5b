"""Asks which of some assumptions a proof needs. Each is asserted behind a switch, which is a Boolean constant."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from geeg.refine.smt.solvers import OPTIONS

T = TypeVar("T")

WITH_CORES = f"(reset)(set-option :produce-unsat-cores true){OPTIONS}"
"""What a conversation about cores begins with."""


def core_of(ask: Callable[[str], str], switches: Mapping[str, T]) -> tuple[str, set[T] | None]:
    """The answer with these switches on, and if that is `unsat`, what those that it took stand for."""
    answer = ask(f"(check-sat-assuming ({' '.join(switches)}))")
    if answer != "unsat":
        return answer, None
    used = ask("(get-unsat-core)") if switches else "()"
    return answer, {switches[name] for name in used.strip("()").split()} if used.startswith("(") else None
