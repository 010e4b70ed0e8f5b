"""Verifies each ordered pair of the bundled extensions. `python -m geeg.pairs` writes the table that the runtime reads.

A row has a digest of the lifted machine and its verdict, so only the pairs that have changed are verified again.
"""

import argparse
import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import permutations
from json import dumps
from pathlib import Path
from typing import Any

from geeg.core.runtime.extend import pairs as table
from geeg.extensions import Extension, GatewayExtension, Headers, Id, Member, Received, Stack
from geeg.refine.cache import digest
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.verify import verify
from geeg.refine.ir.listing import listing
from geeg.refine.lift import lift
from geeg.refine.results import Verdict
from geeg.report import as_text
from geeg.spec.extension.outcomes import guarantees_of
from geeg.spec.language.state import model_of

BUNDLED = {
    "alliance": ["Circle"],
    "audit": ["Audit"],
    "authentication": ["Authentication"],
    "composition": ["Composition"],
    "discovery": ["Discovery"],
    "encryption": ["Encryption"],
    "order": ["Order"],
    "punctuality": ["Punctuality"],
    "tracking": ["Tracking"],
    "transformation": ["Transformation"],
    "validation": ["InputValidation", "Validation"],
}
"""Each package's classes for a channel, or if it has none, its class for the administrator."""

APART = "apart"

_PATIENCE = 600.0
"""Seconds for finding the run that breaks a guarantee."""

_tested: set[object] = set()

Pair = tuple[str, str]
Row = tuple[str, str, str]
"""The verdict, the claim that is broken if any, and the digest."""


class Unsettled(Exception):
    """A pair is neither proved nor shown to break a guarantee."""


def classes() -> dict[str, Any]:
    modules = {package: import_module(f"geeg.extensions.{package}") for package in BUNDLED}
    return {name: getattr(modules[package], name) for package, names in BUNDLED.items() for name in names}


def stack_of(pair: Pair) -> Any:
    return Stack[tuple(map(classes().__getitem__, pair))]  # type: ignore[misc]


def is_apart(pair: Pair) -> bool:
    """Whether one runs at the administrator and one at a channel's owner, so that neither hears the other's answers."""
    kinds = [classes()[name] for name in pair]
    return all(any(issubclass(cls, kind) for cls in kinds) for kind in (Extension, GatewayExtension))


def row_of(pair: Pair, known: Row | None = None) -> Row:
    """`known` is kept if the machine is still the one that got that verdict."""
    if is_apart(pair):
        return APART, "", ""
    stack = stack_of(pair)
    machine = listing(lift(stack))
    if known is None or known[2] != _digest(machine, *known[:2]):
        result = prove_for_engine(stack, jobs=1, hasty=True, tested=_tested)
        result = result if result.verdict is Verdict.PROVED else verify(stack, jobs=1, timeout=_PATIENCE)
        claim = result.counterexample.failure.claim if result.counterexample else ""
        if not (result.verdict is Verdict.PROVED or (result.verdict is Verdict.VIOLATED and _reason(pair, claim))):
            raise Unsettled(as_text(result))
        known = result.verdict.value, claim, _digest(machine, result.verdict.value, claim)
    if known[0] == Verdict.PROVED and not _delivers(stack):
        raise Unsettled(f"{stack.__name__} is proved, but no message was seen to get through it")
    return known


def _digest(*parts: Any) -> str:
    return digest(*parts).hex()[:16]


def _delivers(stack: Any) -> bool:
    """Whether a plain run, under some example configurations, delivers a message and asks each one's guarantees."""
    model, id, body = model_of(stack), Id(0), b"{}"
    scope = Scope.of(model)
    with scope.universe():
        for start in scope.arguments(model.parameters):
            machine = stack(*start)
            owner, other = start[0], next(member for member in Member if member != start[0])
            machine.join(owner)
            machine.join(other)
            if hasattr(machine, "circle"):
                machine.circle_invite(other)
            outcome = machine.send(id, owner, body, Headers(1), other)
            if hasattr(machine, "order"):
                machine.order_hears(id)
                outcome = machine.retry(id, other)
            if isinstance(outcome, Received) and all(claim.function(machine) for claim in model.reachables):
                return True
    return False


def _reason(pair: Pair, claim: str) -> str | None:
    """None unless the claim is a guarantee."""
    field, _, name = claim.partition(".")
    for owner in pair:
        cls = classes()[owner]
        if (held := model_of(stack_of(pair)).fields.get(field)) and held.type.cls is cls and name in guarantees_of(cls):
            return f"the guarantee `{name}` of {owner}. {' '.join((inspect.getdoc(getattr(cls, name)) or '').split())}"
    return None


def source_of(rows: dict[Pair, Row]) -> str:
    def lines(entries: dict[Pair, Any]) -> Iterator[str]:
        for pair, value in entries.items():
            text = dumps(value) if isinstance(value, str) else f"({dumps(value)[1:-1]})"
            yield f"    ({dumps(pair)[1:-1]}): {text},"

    conflicts = {
        pair: _reason(pair, claim) for pair, (verdict, claim, _) in rows.items() if verdict == Verdict.VIOLATED
    }
    return "\n".join([
        '"""Each ordered pair of the bundled extensions on one channel. `python -m geeg.pairs` writes this file."""',
        "",
        "# fmt: off",
        "# ruff: noqa: E501",
        "CONFLICTS: dict[tuple[str, str], str] = {", *lines(conflicts), "}",
        "",
        "VERDICTS: dict[tuple[str, str], tuple[str, str, str]] = {", *lines(rows), "}",
        '"""The verdict, the claim that is broken if any, and a digest of those and of the lifted machine."""',
        "",
    ])  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="verify the pairs that have not changed too")
    known = {} if parser.parse_args().all else table.VERDICTS
    rows, pairs = {}, list(permutations(sorted(classes()), 2))
    for pair in pairs:
        try:
            rows[pair] = row_of(pair, known.get(pair))
            print(*pair, *rows[pair][:2], flush=True)
        except Unsettled as report:
            print(report, file=sys.stderr)
    if len(rows) < len(pairs):
        print("The table is unchanged, since some pairs are not settled.", file=sys.stderr)
        return 1
    Path(table.__file__).write_text(source_of(rows), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
