"""Parameters of a stack whose values a search could not guess or list. Each becomes the number of an example.

An opaque function gives the example, so to the prover each number may stand for any value.
"""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import ismethod
from typing import Annotated, Any

from geeg.spec.extension.contract import Config, Contract
from geeg.spec.language import Explore, ModelError, opaque, require
from geeg.spec.language import types as t
from geeg.spec.language.annotations import bindings_of, function_annotations, type_of
from geeg.spec.language.errors import span_of_class
from geeg.spec.language.model import Action, Function
from geeg.spec.language.node import handlers_of
from geeg.spec.language.primitives import conforms, every, record
from geeg.spec.language.state import model_of

Choice = tuple[t.Type, Function]
"""The type of a parameter, and the function that gives what it stands for."""


@cache
def config_choice(field: str, cls: Any) -> Choice:
    kind = model_of(cls).fields["config"].type
    if kind is t.NONE or not ismethod(getattr(cls, "examples", None)):
        return kind, _itself
    if not (examples := cls.examples()) or not all(conforms(each, kind) for each in examples):
        message = f"`examples` of {cls.__name__} must give some values of {kind}"
        raise ModelError(message, span_of_class(cls), "Give a list of configurations.")
    return _numbered(f"{field}_example", bindings_of(cls)[Contract][Config], kind, cls.examples)


def with_examples(field: str, cls: Any, action: Action) -> Action:
    """Numbers a configuration that has examples, and a note that holds a set of records, which has too many values."""
    act, is_handler = action.function, any(each.action.name == action.name for each in handlers_of(cls))
    if action.name == "configured":
        kind, choose = config_choice(field, cls)
        parameter = action.parameters[0]._replace(type=kind)
        return action._replace(function=lambda machine, config: act(machine, choose(config)), parameters=(parameter,))
    if not (is_handler and any(map(_is_set_of_records, t.within(action.parameters[1].type)))):
        return action
    source, note = action.parameters
    annotation = function_annotations(action.origin, {})[note.name]
    kind, choose = _numbered(f"{field}_{action.name}_example", annotation, note.type, lambda: [_simplest(note.type)])
    return action._replace(
        function=lambda machine, source, number: act(machine, source, choose(number)),
        parameters=(source, note._replace(type=kind)),
    )


def _numbered(name: str, annotation: Any, kind: t.Type, examples: Callable[[], Sequence[Any]]) -> Choice:
    def example(number: int) -> Any:
        known = examples()  # They may range over a sort, whose size depends on the search.
        return known[number % len(known)]

    example.__name__ = example.__qualname__ = name
    example.__annotations__["return"] = annotation
    opaque(example)

    def choose(number: int) -> Any:
        config = example(number)
        require(conforms(config, kind))
        return config

    return type_of(Annotated[int, Explore(0, len(examples()) - 1)]), choose


def _itself(config: Any) -> Any:
    return config


def _is_set_of_records(kind: t.Type) -> bool:
    return isinstance(kind, t.Set) and any(isinstance(each, t.Record) for each in t.variants(kind.parts[0]))


def _simplest(kind: t.Type) -> Any:
    match kind:
        case t.Record():
            return record(kind, tuple(map(_simplest, kind.types)))
        case t.Union():
            return _simplest(kind.variants[0])
        case t.Int():
            return next((bound for bound in (kind.low, kind.high) if bound is not None), 0)
        case t.Set() | t.Seq():
            return kind.cls()
    return kind.cls() if kind in (t.STR, t.BYTES) else next(every(kind))
