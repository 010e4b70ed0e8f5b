"""Says why an obligation was neither proved nor broken, and which lines to look at."""

from geeg.refine.results import Result, Verdict
from geeg.refine.smt.attempts import Obligation
from geeg.refine.smt.claims import Fact
from geeg.refine.smt.terms import Sort
from geeg.spec.language.model import Model


def undecided(model: Model, obligation: Obligation) -> Result:
    goal, answer = obligation.goal, obligation.answer
    what = f"`{goal.name}` " + (f"after `{obligation.step.routine.name}`" if obligation.step.state else "at the start")
    result = Result(model.name, Verdict.UNKNOWN, f"the solver could not decide {what}", goal.span)
    if obligation.is_spurious:
        result.message = f"the solver's counterexample to {what} did not replay on the Python classes"
        result.hint = "It may need a @law about an opaque function, or an invariant that rules that state out."
    elif answer.startswith("crashed"):
        result.message = f"the solver {answer}, on {what}"
    elif answer == "sat":
        result.message = f"{what} does not follow from the invariants as the solver sees them, but holds at small sizes"
        result.hint = "It may fail only at a larger size, or rest on counting. State the missing step as an invariant."
    elif obligation.edges:
        result.notes = _cycle(obligation)
        result.hint = (
            "Its quantifiers form a cycle of sorts. Keep a witness in a field, or use a view, to drop an `any`."
        )
    elif obligation.arithmetic:
        result.notes = [f"{_named(obligation.arithmetic)} multiplies variables or ranges over integers"]
    return result


def _cycle(obligation: Obligation) -> list[str]:
    import networkx

    edges = obligation.edges or {}
    graph: networkx.DiGraph[Sort] = networkx.DiGraph(
        [*edges, *((a, b) for edge in edges for a in edge for b in a.fields)]
    )
    cycle = min(networkx.simple_cycles(graph), key=len, default=[])
    steps = zip(cycle, [*cycle[1:], *cycle[:1]], strict=True)
    return [f"for each {a.name} there is a {b.name}, by {_named(edges.get((a, b)))}" for a, b in steps]


def _named(source: Fact | None) -> str:
    if source is None:
        return "the items of a queue"
    return f"`{source.name}`" + (f" at {span}" if (span := source.span) else "")
