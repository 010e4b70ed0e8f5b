"""A trace as JSON data, and back. docs/ci.md describes the format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from inspect import Parameter as Formal
from typing import Any

from geeg.refine.engines.data import Misfit, from_data, to_data
from geeg.refine.engines.looping import promise_named
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Call, Loop
from geeg.spec.language import ModelError, Sort
from geeg.spec.language import types as t
from geeg.spec.language.model import Model, Parameter
from geeg.spec.language.state import State
from geeg.traces.recording import KINDS, STALE, Recording

FORMAT, VERSION = "geeg-trace", 1

_SHAPES: dict[str, Any] = {
    "machine": (str, type(None)),
    "kind": (str,),
    "claim": (str,),
    "sizes": (dict,),
    "bound": (int, type(None)),
    "values": (list,),
    "literals": (list,),
    "sampled": (bool,),
    "seed": (int,),
    "start": (dict,),
    "calls": (list,),
}
_LITERAL = t.union_of([t.INT, t.STR, t.BYTES])


def encoded(trace: Recording, machine: str | None, message: str) -> dict[str, Any]:
    scope, start = trace.scope, trace.start
    parameters = () if trace.kind == "law" else trace.model.parameters
    data = {
        "format": FORMAT,
        "version": VERSION,
        "machine": machine,
        "message": message,
        "kind": trace.kind,
        "claim": trace.claim,
        "sizes": {sort.__name__: size for sort, size in scope.sizes.items()},
        "bound": scope.bound,
        "values": sorted(map(to_data, scope.given), key=repr),
        "literals": sorted(map(to_data, scope.values - scope.given), key=repr),
        "sampled": isinstance(scope, Sampled),
        "seed": trace.seed,
        "start": {"state": to_data(start)} if isinstance(start, State) else {"arguments": _named(parameters, start)},
        "calls": [
            {"action": call.action, "arguments": _named(trace.parameters(call), call.arguments)} for call in trace.calls
        ],
    }
    if trace.loop:
        given = _named(_claimed(trace.model, trace.claim), trace.loop.arguments)
        data["loop"] = {"start": trace.loop.start, "arguments": given}
    return data


def _claimed(model: Model, name: str) -> Sequence[Parameter]:
    if (promise := promise_named(model, name)) is None:
        raise ModelError(f"{model.name} no longer has the progress claim `{name}`", None, STALE)
    return promise.goal.parameters


def check_shape(data: Any) -> None:
    """Refuse whatever is not a trace that this version can read."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ModelError("this is not a trace", None, "Save one with --traces FOLDER.")
    if data.get("version") != VERSION:
        message = f"the trace is of version {data.get('version')!r:.20}, and this geeg reads version {VERSION}"
        raise ModelError(message, None, "Upgrade geeg.")
    if key := next(_damaged(data), None):
        raise ModelError(f"the trace's `{key}` is missing or damaged", None, STALE)


def _damaged(data: dict[str, Any]) -> Iterator[str]:
    """Only the first key counts: each test relies on those before it."""
    yield from (key for key, classes in _SHAPES.items() if type(data.get(key, ...)) not in classes)
    if data["kind"] not in KINDS:
        yield "kind"
    yield from ("sizes" for size in data["sizes"].values() if type(size) is not int)
    if not isinstance(data["start"].get("state", data["start"].get("arguments")), dict):
        yield "start"
    for call in data["calls"]:
        if not (isinstance(call, dict) and type(call.get("action")) is str and type(call.get("arguments")) is dict):
            yield "calls"
    if "state" in data["start"] and len(data["calls"]) != 1:
        yield "calls"
    if data["kind"] == "progress":
        loop = data["loop"] if isinstance(data.get("loop"), dict) and "state" not in data["start"] else {}
        is_placed = type(loop.get("start")) is int and 0 <= loop["start"] <= len(data["calls"])
        if not is_placed or type(loop.get("arguments")) is not dict:
            yield "loop"


def _is_within(data: Any, sizes: dict[str, int]) -> bool:
    """Whether each value of a sort is one that claims range over."""
    if isinstance(data, dict) and data.keys() == {"sort", "value"} and type(data["sort"]) is str:
        size = sizes.get(data["sort"].rpartition(".")[2])
        if size is not None:
            return type(data["value"]) is int and 0 <= data["value"] < size
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return all(_is_within(part, sizes) for part in parts)


def decoded(data: dict[str, Any], model: Model) -> Recording:
    """Raises `ModelError` if the model no longer has something that the trace names."""
    actions, calls = {action.name: action for action in model.actions}, []
    start: State | tuple[Any, ...] = ()
    if "state" in data["start"]:  # A subclass, or the class under a new name, can take the same fields.
        state = data["start"]["state"] | {"machine": model.cls.__qualname__.rpartition("<locals>.")[2]}
        start = _value(state, model.type, "the first state")
    elif data["kind"] != "law":
        start = _arguments(data["start"]["arguments"], model.parameters, "`__init__`")
    for number, call in enumerate(data["calls"], 1):
        name = call["action"]
        if name not in actions:
            hint = f"Its actions are: {', '.join(actions) or 'none'}. {STALE}"
            raise ModelError(f"{model.name} no longer has the action `{name}`, which step {number} takes", None, hint)
        calls.append(Call(name, _arguments(call["arguments"], actions[name].parameters, f"step {number}, `{name}`")))
    kind, claim, loop = data["kind"], data["claim"], None
    if kind == "progress":
        given = _arguments(data["loop"]["arguments"], _claimed(model, claim), f"`{claim}`")
        loop = Loop(data["loop"]["start"], 0, given, ())
    scope = _scope(data, model)
    sizes = {sort.__name__: size for sort, size in scope.sizes.items()}
    for key in (key for key in ("start", "calls", "loop") if not _is_within(data.get(key), sizes)):
        raise ModelError(f"the trace's `{key}` has a value outside its sizes, {scope!r}", None, STALE)
    return Recording(model, scope, data["seed"], kind, claim, start, tuple(calls), loop)


def _named(parameters: Sequence[Parameter], arguments: Sequence[Any]) -> dict[str, Any]:
    return {parameter.name: to_data(value) for parameter, value in zip(parameters, arguments, strict=True)}


def _arguments(given: dict[str, Any], parameters: Sequence[Parameter], who: str) -> tuple[Any, ...]:
    names = [parameter.name for parameter in parameters]
    if set(given) - set(names) or any(p.name not in given and p.default is Formal.empty for p in parameters):
        raise ModelError(f"{who}: it took ({', '.join(given)}), and now takes ({', '.join(names)})", None, STALE)
    return tuple(_value(given[p.name], p.type, who) if p.name in given else p.default for p in parameters)


def _value(data: Any, kind: t.Type, who: str) -> Any:
    try:
        return from_data(data, kind)
    except Misfit as misfit:
        raise ModelError(f"{who}: {misfit}", None, STALE) from None


def _scope(data: dict[str, Any], model: Model) -> Scope:
    values, literals = ([_value(item, _LITERAL, f"`{key}`") for item in data[key]] for key in ("values", "literals"))
    sorts: Iterable[type[Sort]] = ()
    if data["sizes"].keys() - {sort.__name__ for sort in Scope.of(model).sizes}:  # Only the code mentions some.
        from geeg.refine.lift import lift

        with suppress(ModelError):
            sorts = lift(model.cls).sorts
    scope = Scope.of(model, data["sizes"], data["bound"], sorts, values).trying(literals)
    return Sampled(scope, seed=data["seed"]) if data["sampled"] else scope
