"""A machine's state as a table, with what has changed marked. A refinement has its two sides next to each other."""

from itertools import islice
from typing import Any

from geeg.refine.engines.facts import REMOVED, Facts, changes, glimpse, nested, notable
from geeg.spec.language import Refinement
from geeg.spec.language.model import ISSUED
from geeg.spec.language.state import State, state_of
from geeg.spec.nets.machine import TokenGame
from geeg.views.gateway import gateway_view, layout_of
from geeg.views.markup import Content, cells, clipped, folded, note, table, tag, wrapping
from geeg.views.nets import game_view
from geeg.views.steps import ROWS, marked

_FEW = 12
"""In a state with more facts than this, empty entries are only counted."""


def state_view(machine: State, before: Any = None) -> Content:
    """`before` is the machine one step earlier."""
    if isinstance(machine, TokenGame):
        return game_view(machine)
    if isinstance(machine, Refinement):
        sides = [
            tag(
                "div",
                tag("p", tag("b", name), ": ", type(side).__name__),
                state_view(side, getattr(before, name, None)),
            )
            for name, side in (("abstract", machine.abstract), ("concrete", machine.concrete))
        ]
        own = _own(machine)
        return tag("div", sides, class_="pair"), _table(own, before and _own(before)) if own else None
    facts, earlier = glimpse(machine), None if before is None else glimpse(before)
    if (layout := layout_of(machine)) is None:
        return _table(facts, earlier)
    changed = changes(earlier, facts) if earlier else {}
    rows = [_row(path, facts, earlier or {}, changed) for path in islice(changed, ROWS)]
    return gateway_view(layout), table(None, rows) if rows else None, folded("All its fields", _table(facts, earlier))


def state_text(machine: State) -> str:
    facts = notable(glimpse(machine))
    lines = [f"  {path} = {clipped(text, 200)}" for path, text in islice(facts.items(), ROWS)]
    return "\n".join([type(machine).__name__, *lines, *["  …"] * (len(facts) > ROWS)])


def _own(machine: State) -> Facts:
    own = {name: value for name, value in state_of(machine).items() if name not in ("abstract", "concrete", ISSUED)}
    return {path: text for name, value in own.items() for path, text in glimpse(value, name).items()}


def _table(facts: Facts, before: Facts | None) -> Content:
    if facts.keys() <= {""}:
        return note("It has no fields.")
    changed = {} if before is None else changes(before, facts)
    full = notable(facts) if len(facts) > _FEW else facts
    paths = [path for path in facts | changed if path in full or path in changed or "[" not in path]
    kept = set(sorted(paths, key=lambda path: path not in changed)[:ROWS])
    rows = (_row(path, facts, before or {}, changed) for path in paths if path in kept)
    counts = {"empty": len(facts | changed) - len(paths), "more": len(paths) - len(kept)}
    omissions = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return table(None, rows), note(f"Entries not shown: {omissions}.") if omissions else None


def _row(path: str, facts: Facts, before: Facts, changed: Facts) -> Content:
    if path not in changed:
        return cells(wrapping(path), wrapping(facts[path]))
    entries = [f"{each.removeprefix(path)} = {text}" for each, text in before.items() if nested(each, path)]
    was = before.get(path, ", ".join(entries))
    old = [tag("del", wrapping(was, 80)), " "] if was else None
    return cells(tag("b", wrapping(path)), [old, "removed" if changed[path] == REMOVED else marked(changed[path])])
