"""Gives a draft its claims: clauses that held wherever they were tried, and now and then one that nearly did.

Such claims are true but not trivially, or false only in rare states. Those are the ones on which a fault shows.
"""

import re
from collections import defaultdict
from functools import reduce
from itertools import combinations, product
from operator import or_
from random import Random
from textwrap import indent

from lift.agreement import loaded

from geeg import ModelError
from geeg.refine.lift import lift
from geeg.spec.language.declarations import parameters_of
from geeg.spec.language.state import model_of
from generated import drafts
from generated.code import Unfit
from generated.kinds import module, weighted
from generated.states import World

_SIZES = [{"A": 2, "B": 2}, {"A": 3, "B": 1}]
_GAP = re.compile(r"^( *)#(\d+)$", re.MULTILINE)


def generate(seed):
    """The source of a module whose last class, `Model`, is in the language."""
    rng = Random(seed)
    write = weighted(rng, {drafts.machine: 6, drafts.refinement: 2, drafts.network: 2})
    while True:
        try:
            draft = write(rng)
        except Unfit:
            continue
        with loaded(source := module(draft.text)) as plain:
            try:
                program = lift(plain.Model)
            except ModelError as error:
                if "geeg itself failed" in error.message:
                    return source
                continue
            seen, reachable, moves = _observe(draft, program, rng)
        is_lively = len(set(map(frozenset, reachable))) > 2 and all(seen[gap] for gap in range(len(draft.gaps)))
        if is_lively or rng.random() < 0.05:
            return module(_with_claims(draft, seen, set().union(*reachable), moves, rng))


def _with_claims(draft, seen, rows, moves, rng):
    has_flaw = rng.random() < 0.3

    def assertion(match):
        atoms, rows = draft.gaps[int(match[2])], seen[int(match[2])]
        nearly = has_flaw and rng.random() < 0.3
        found = _clauses(rows, nearly=nearly)
        return f"{match[1]}assert {_spelled(rng.choice(found), atoms)}" if found and rng.random() < 0.7 else ""

    anywhere = rows.union(*(before for before, _ in moves))
    true = _clauses(rows)
    rng.shuffle(true)
    true.sort(key=lambda clause: _holds(clause, anywhere))  # Those that hold in any state at all come last.
    chosen = _inductive(true[:12], moves)[: rng.randint(1, 3)]
    if has_flaw and (doubtful := rng.choice([true, _clauses(rows, nearly=True)])):
        chosen.append(rng.choice(doubtful))
    text = _GAP.sub(assertion, draft.text)
    claims = [("invariant", _spelled(clause, draft.atoms)) for clause in chosen]
    if rows and rng.random() < 0.2:
        row = rng.choice(sorted(rows))
        missed = [(atom, not row[atom]) for atom in rng.sample(range(len(row)), min(len(row), 3))]
        claims.append(("reachable", f"not ({_spelled(missed, draft.atoms)})"))
    for at, (role, claim) in enumerate(claims):
        used = "".join(each for each, name in re.findall(r"(, (p\d+): [^,]+)", draft.signature) if name in claim)
        text += indent(f"\n@{role}\ndef claim{at}(self{used}):\n    return {claim}\n", "    ")
    return text


def _observe(draft, program, rng):
    """The truth of the atoms: at each gap, in each reachable state, and before and after steps from any state."""
    text = _GAP.sub(lambda gap: f"{gap[1]}SEEN[{gap[2]}].add(({', '.join(draft.gaps[int(gap[2])])},))", draft.text)
    probe = f"\n    def probe(self{draft.signature}):\n        return ({', '.join(draft.atoms)},)\n"
    reachable, moves = [], []
    with loaded(module(text + probe)) as probed:
        probed.SEEN = defaultdict(set)
        parameters = parameters_of(probed.Model.probe, {})
        for sizes in _SIZES:
            world = World(program, sizes, rng, model_of(probed.Model))
            world.scope.sizes |= {vars(probed)[name]: size for name, size in sizes.items() if name in vars(probed)}

            def rows(state, world=world):
                try:
                    return {state.probe(*arguments) for arguments in world.scope.arguments(parameters)}
                except (KeyError, TypeError):
                    return set()

            with world.scope.universe():
                states = world.reachable(30)
                reachable += map(rows, states)
                for _ in range(30 if states else 0):
                    states.append(state := world.varied(rng.choice(states)))
                    before = rows(state)
                    moves += [(before, rows(after)) for _, _, after in world.steps(state, 3) if after is not None]
        return probed.SEEN, reachable, moves


def _clauses(rows, *, nearly=False):
    """The shortest clauses that hold in every row, or in all but one. A clause is pairs of an atom and its truth."""
    rows = sorted({tuple(map(bool, row)) for row in rows})
    atoms, found = range(len(rows[0]) if rows else 0), []
    columns = {
        (atom, truth): sum(1 << at for at, row in enumerate(rows) if row[atom] == truth)
        for atom in atoms
        for truth in (False, True)
    }
    for size in (1, 2, 3):
        for chosen, truths in product(combinations(atoms, size), product((False, True), repeat=size)):
            clause = tuple(zip(chosen, truths, strict=True))
            held = reduce(or_, map(columns.get, clause)).bit_count()
            if held == len(rows) - nearly and not any(set(shorter) <= set(clause) for shorter in found):
                found.append(clause)
    return found


def _holds(clause, rows):
    return all(any(bool(row[atom]) == truth for atom, truth in clause) for row in rows)


def _inductive(clauses, moves):
    """Those that no observed step breaks, each taken with the ones that were kept before it."""
    kept = []
    for clause in clauses:
        starts = (after for before, after in moves if all(_holds(each, before) for each in (*kept, clause)))
        kept += [clause] * all(_holds(clause, after) for after in starts)
    return kept


def _spelled(clause, atoms):
    return " or ".join(atoms[atom] if truth else f"not {atoms[atom]}" for atom, truth in clause)
