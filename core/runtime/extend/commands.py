"""One call of a command or a query, where its extension runs."""

from collections.abc import Callable
from functools import cache
from inspect import Signature, signature
from typing import Any, NamedTuple, TypeVar

from geeg.core.protocol.member import NOT_SUBSCRIBED
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.extend.site import Site
from geeg.spec.gateway import Member
from geeg.spec.language import Refused, refuse, require
from geeg.spec.language import types as t
from geeg.spec.language.annotations import bindings_of, function_annotations, type_of
from geeg.spec.language.model import Action, Parameter
from geeg.spec.language.state import model_of

T = TypeVar("T")

NOT_ENABLED = "it is not enabled"
NOT_YOURS = "only whoever enabled it can do that"


class Unready(Refused):
    """The call is to wait until a container, or one key of it, is written."""

    def __init__(self, container: Any, key: Any) -> None:
        super().__init__("it would have to wait, which only a call in the extension's own organisation can")
        self.container, self.key = container, key


class Command(NamedTuple):
    action: Action
    is_open: bool
    """Whether its first parameter is the caller, so that others may call it."""
    writes: bool
    given: tuple[Parameter, ...]
    """The parameters that a caller gives. The gateway fills in the caller and the fresh ones."""
    signature: Signature
    """Of those."""
    positional: int | None
    """How many they are, if all can be given by position."""

    @property
    def arguments(self) -> t.Type:
        """Of those that the caller gives, as a tuple."""
        return t.tuple_of(each.type for each in self.given)

    @property
    def result(self) -> t.Type:
        origin, bindings = self.action.origin, bindings_of(self.action.owner)
        base = next(base for base in self.action.owner.__mro__ if self.action.name in vars(base))
        return type_of(function_annotations(origin, bindings.get(base, {})).get("return"))


@cache
def commands_of(cls: Kind) -> dict[str, Command]:
    found = {}
    for action in model_of(cls).actions:
        if (terms := cls._terms.get(action.name)) and terms.answer is None:
            is_open = any(first.name == "caller" and first.type.cls is Member for first in action.parameters[:1])
            given = tuple(each for each in action.parameters[is_open:] if not each.fresh)
            formals = signature(action.origin).parameters
            called = Signature([formals[each.name] for each in given])
            count = None if any(each.keyword for each in given) else len(given)
            found[action.name] = Command(action, is_open, terms.fixed is not None, given, called, count)
    return found


def check(site: Site, running: Running, caller: Member | None, command: Command) -> None:
    require(command.is_open or caller is site.enabler, NOT_YOURS)
    require(running.is_on or not command.writes, NOT_ENABLED)
    if command.is_open:
        if caller is None:
            refuse("only a member can call it")
        require(site.hears(caller), NOT_SUBSCRIBED)
        require(caller is site.enabler or not site.shuts_out(caller), "the channel has shut the member out")


def perform(
    site: Site, running: Running, caller: Member | None, command: Command, given: Any, copy: Callable[[Any], T]
) -> T:
    """Gives a copy of the result. If that fails, the call has had no effect."""
    try:
        running.advance(site.host.clock.now())
        site.host.post.run()  # So that nothing is left to run between a call's finding that it must wait and its wait.
        rest, ids = iter([*[caller] * command.is_open, *given]), site.host.ids
        arguments = [each.type.cls(next(ids)) if each.fresh else next(rest) for each in command.action.parameters]
        result = copy(running.ask(command.action.name, *arguments))
        running.commit()
    except Refused:
        if awaited := vars(running.machine).pop("_awaited", None):
            raise Unready(*awaited) from None
        raise
    finally:
        running.undo()
        site.host.post.run()
    return result
