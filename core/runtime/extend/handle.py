"""What an application holds of an extension, and the calls that switch one."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from geeg.core.protocol.signals import Address
from geeg.core.runtime.errors import Call
from geeg.core.runtime.extend import commands
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.channel import ChannelSite
from geeg.core.runtime.extend.commands import NOT_ENABLED, NOT_YOURS, Command, Unready, commands_of
from geeg.core.runtime.extend.plain import exported, imported
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.extend.site import Site
from geeg.core.runtime.seat import Seat
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Refused, refuse, require

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

T = TypeVar("T")

NOT_OPEN = "the channel is not open"


class Place(NamedTuple):
    """How to find a site again after any wait, since a failed write replaces every one."""

    host: "Host"
    at: Address
    channel: Channel | None
    serial: int | None
    """None for a site in another organisation."""

    def open(self) -> Site:
        self.host.check()
        site = self.host.site(self.at, self.channel)
        if site is None or site.serial != self.serial or (isinstance(site, ChannelSite) and not site.is_open):
            refuse(NOT_OPEN if self.channel else "the member is not registered")
        return site

    def epoch(self) -> object:
        """The one that is being switched to."""
        return site.board.next if isinstance(site := self.open(), ChannelSite) else None

    async def turn(self, cls: Kind) -> Site:
        """Once such an extension can be switched."""
        while isinstance(site := self.open(), ChannelSite) and site.is_busy(cls):
            await self.host.news()
        return site

    async def switch(self, step: Callable[[], T]) -> T:
        """Take a step, and wait for any switch that it begins."""
        earlier, result = self.epoch(), step()
        begun = self.epoch()
        self.host.post.run()
        await self.host.store.saved()
        if begun is not None and begun is not earlier:
            await self.host.until(lambda: self.epoch() is not begun)
        return result


class Handle:
    """Its other attributes are the extension's commands and queries, which are awaited."""

    def __init__(self, place: Place, seat: Seat | None, cls: Kind, serial: int | None) -> None:
        self._place, self._seat, self._cls, self._serial = place, seat, cls, serial
        self._caller = seat.me if seat else None

    def __repr__(self) -> str:
        try:
            state = "elsewhere" if self._serial is None else "enabled" if self._running.is_on else "disabled"
        except Refused:
            state = "disabled"
        return f"<{self._cls.__name__}, {state}>"

    def __dir__(self) -> list[str]:
        return ["configure", "delete", "disable", *commands_of(self._cls)]

    async def configure(self, config: Any = None) -> None:
        """Give it another configuration. It keeps its state."""
        with self._call("configure"):
            await self._switch(lambda site, running: site.configure(running, config))

    async def disable(self) -> None:
        with self._call("disable"):
            await self._switch(lambda site, running: site.disable(running))

    async def delete(self) -> None:
        """Drop the state that a disabled extension has kept."""
        with self._call("delete"):
            self._check_enabler()
            self._site.delete(self._running)
            self._place.host.post.run()
            await self._place.host.store.saved()

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        if name.startswith("_") or name not in commands_of(self._cls):
            raise AttributeError(
                f"{self._cls.__name__} has no command or query {name!r}; it has: {', '.join(dir(self))}"
            )

        async def call(*arguments: Any, **keywords: Any) -> Any:
            with self._call(f"call {name} of"):
                return await self._ask(commands_of(self._cls)[name], arguments, keywords)

        return call

    @property
    def _site(self) -> Site:
        """A state that is kept can be reached after its channel has gone, until it is enabled again."""
        host, at, channel, serial = self._place
        site = host.site(at, channel)
        return site if site and (site.serial == serial or self._cls in site.kept) else refuse(NOT_ENABLED)

    @property
    def _running(self) -> Running:
        running = self._site.find(self._cls)
        return running if running and running.serial == self._serial else refuse(NOT_ENABLED)

    async def _switch(self, step: Callable[[Site, Running], None]) -> None:
        self._check_enabler()
        require(self._running.is_on, NOT_ENABLED)
        site = await self._place.turn(self._cls)
        require(self._running.is_on, NOT_ENABLED)
        await self._place.switch(lambda: step(site, self._running))

    async def _ask(self, command: Command, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        host, _, channel, serial = self._place
        self._check_caller()
        require(command.is_open or self._is_enabler(), NOT_YOURS)
        if serial is None:
            assert host.border and self._caller
            given = self._given(command, arguments, keywords)
            return exported(await host.border.calls.ask(self._caller, channel, self._cls, command, given))
        while True:
            site, running = self._site, self._running
            commands.check(site, running, self._caller, command)
            given = self._given(command, arguments, keywords)
            try:
                result = commands.perform(site, running, self._caller, command, given, exported)
            except Unready as unready:
                require(running.is_on, NOT_ENABLED)
                await running.watchers.wait(unready.container, unready.key)
                self._check_caller()
            else:
                await host.store.saved()
                return result

    def _given(self, command: Command, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        limits = self._place.host.limits
        if keywords or len(arguments) != command.positional:
            bound = command.signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        pairs = zip(arguments, command.given, strict=True)
        return tuple(imported(value, each.type, each.name, limits) for value, each in pairs)

    def _check_caller(self) -> None:
        self._place.host.check()
        if self._seat:
            self._seat.check()

    def _is_enabler(self) -> bool:
        return self._caller is self._place.at

    def _check_enabler(self) -> None:
        self._check_caller()
        require(self._is_enabler(), NOT_YOURS)

    def _call(self, verb: str) -> Call:
        channel = self._place.channel
        name = f"{verb} {self._cls.__name__}{' on' if channel else ''}"
        return Call(name, self._seat.name if self._seat else None, channel.value if channel else None)


async def enabled(site: Site, seat: Seat | None, cls: Kind, config: Any, before: Kind | None) -> Handle:
    place, asked = Place(site.host, site.enabler, site.channel, site.serial), set[Member]()
    while True:
        site = await place.turn(cls)
        if not (isinstance(site, ChannelSite) and (border := site.host.border) and getattr(cls, "edge", None)):
            break
        if not (unasked := {member for member in site.members() if site.is_abroad(member)} - asked):
            break
        site.prepare(cls, config, before)  # So that a refusal waits for nobody.
        await border.calls.probe(site.owner.me, site.channel, unasked, cls)
        asked |= unasked
    running = await place.switch(lambda: site.enable(cls, config, before))
    return Handle(place, seat, cls, running.serial)


def handle_on(host: "Host", seat: Seat | None, cls: Kind, nodes: list[Address], channel: Channel | None) -> Handle:
    """On the extension at the first of some nodes that has it. Another organisation is asked only by a call."""
    for at in nodes:
        if seat and host.border and at is not seat.me and host.border.is_abroad(seat.me, channel):
            return Handle(Place(host, at, channel, None), seat, cls, None)
        if (site := host.site(at, channel)) and (running := site.find(cls)):
            return Handle(Place(host, at, channel, site.serial), seat, cls, running.serial)
    refuse(NOT_ENABLED)
