"""What an application holds of an extension."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from geeg.core.runtime.errors import Call
from geeg.core.runtime.extend.plain import exported, imported
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.extend.site import Kind, Site
from geeg.core.runtime.seat import Seat
from geeg.spec.gateway import Member
from geeg.spec.language import refuse, require
from geeg.spec.language.model import Action
from geeg.spec.language.state import model_of


class Handle:
    """Its other attributes are the extension's commands and queries, which are awaited."""

    def __init__(self, site: Site, running: Running, seat: Seat | None) -> None:
        self._site, self._running, self._seat = site, running, seat
        self._caller = seat.node.me if seat else None
        self._calls = {each.name: each for each in model_of(running.cls).actions if each.name in _own(running)}

    def __repr__(self) -> str:
        return f"<{self._running.name}, {'enabled' if self._running.is_on else 'disabled'}>"

    def __dir__(self) -> list[str]:
        return ["configure", "delete", "disable", *self._calls]

    async def configure(self, config: Any = None) -> None:
        """Give it another configuration. It keeps its state."""
        with self._call("configure"):
            self._begin(is_private=True)
            await self._site.configure(self._running, config)
        self._site.host.post.run()

    async def disable(self) -> None:
        with self._call("disable"):
            self._begin(is_private=True)
            await self._site.disable(self._running)
        self._site.host.post.run()

    async def delete(self) -> None:
        """Drop the state that a disabled extension has kept."""
        with self._call("delete"):
            self._begin(is_private=True, may_be_off=True)
            require(not self._running.is_on and not self._running.is_switching, "it is still enabled")
            del self._site.kept[self._running.cls]

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        if name.startswith("_") or name not in self._calls:
            raise AttributeError(
                f"{self._running.name} has no command or query {name!r}; it has: {', '.join(dir(self))}"
            )

        async def call(*arguments: Any, **keywords: Any) -> Any:
            with self._call(f"call {name} of"):
                return self._ask(self._calls[name], arguments, keywords)

        return call

    def _ask(self, action: Action, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        running, host = self._running, self._site.host
        is_open = (
            bool(action.parameters)
            and action.parameters[0][:1] == ("caller",)
            and action.parameters[0].type.cls is Member
        )
        self._begin(is_private=not is_open, may_be_off=running.cls._terms[action.name].fixed is None)
        if is_open:
            require(self._caller is not None, "only a member can call it")
            require(self._site.hears(self._caller), "the member is not subscribed to the channel")
        bound = inspect.signature(action.origin).bind(None, *[self._caller] * is_open, *arguments, **keywords)
        bound.apply_defaults()
        given = [imported(bound.arguments[each.name], each.type, each.name, host.limits) for each in action.parameters]
        try:
            running.advance(host.clock.now())
            result = exported(running.ask(action.name, *given))
            running.commit()
        finally:
            running.undo()
            host.post.run()
        return result

    def _begin(self, *, is_private: bool, may_be_off: bool = False) -> None:
        self._site.host.check()
        if self._seat:
            self._seat.check()
        require(not is_private or self._caller is self._site.enabler, "only whoever enabled it can do that")
        is_there = self._site.find(self._running.cls) is self._running
        require(is_there and (self._running.is_on or may_be_off), "it is not enabled")

    def _call(self, verb: str) -> Call:
        return Call(
            f"{verb} {self._running.name}{self._site.preposition}",
            self._seat.name if self._seat else None,
            self._site.label,
        )


def handle_on(cls: Kind, sites: Iterable[Site | None], seat: Seat | None) -> Handle:
    """On the extension at the first of some sites that has it."""
    for site in sites:
        if site and (running := site.find(cls)):
            return Handle(site, running, seat)
    refuse("it is not enabled")


def _own(running: Running) -> set[str]:
    return {name for name, terms in running.cls._terms.items() if terms.answer is None}
