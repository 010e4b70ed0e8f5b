"""A place where extensions are enabled: a channel, a member or the administrator."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from geeg.core.runtime.extend.plain import imported
from geeg.core.runtime.extend.running import LOG, Failed, Running
from geeg.spec.extension.contract import Contract
from geeg.spec.extension.values import Request
from geeg.spec.gateway import Member, Reject
from geeg.spec.language import Refused, refuse, require
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

Kind = type[Contract[Any]]


class Site:
    """Its changes take effect at once. `place` is what its extensions' constructors take besides a configuration."""

    takes: ClassVar[Kind]
    where: ClassVar[str]
    preposition, label = "", cast(str | None, None)
    """How an error names it."""

    def __init__(self, host: "Host", enabler: Member | None, *place: Any) -> None:
        self.host, self.enabler, self._place = host, enabler, place
        self.stack: list[Running] = []
        self.kept: dict[Kind, Running] = {}
        """Those that are disabled and keep their state."""
        self.having: dict[str, list[Running]] = _Having(self.stack)
        """For each hook, those that have it, in order."""
        self._renewing: dict[Running, None] = {}

    def find(self, cls: Kind) -> Running | None:
        return next((running for running in self.stack if running.cls is cls), None) or self.kept.get(cls)

    def hears(self, caller: Member | None) -> bool:
        """Whether a member may use the commands that take a caller."""
        return True

    def checked(self, cls: Kind, config: Any) -> Any:
        kind = model_of(cls).fields["config"].type
        if config is None and hasattr(kind.cls, "__dataclass_fields__"):
            config = {}
        return cls.fresh(self._valid(cls, imported(config, kind, "config", self.host.limits)))

    def _valid(self, cls: Kind, config: Any) -> Any:
        try:
            cls.check(config)
        except ValueError as error:
            refuse(f"the configuration is bad: {error}")
        return config

    def prepare(self, cls: Kind, config: Any, before: Kind | None) -> Running:
        """The extension, built and not yet on."""
        if not issubclass(cls, self.takes):
            raise TypeError(f"{cls.__name__} is not an extension for {self.where}")
        require(all(running.cls is not cls for running in self.stack), "it is already enabled")
        if before is not None and all(running.cls is not before for running in self.stack):
            refuse(f"{before.__name__} is not enabled there")
        config = self.checked(cls, config)
        if running := self.kept.get(cls):
            running.configure(config, trial=True)
        running = running or Running(cls, config, self._place, self.host.clock, self.host.wake)
        running.wanted = config
        return running

    async def enable(self, cls: Kind, config: Any, before: Kind | None) -> Running:
        self.insert(running := self.prepare(cls, config, before), before)
        return running

    async def configure(self, running: Running, config: Any) -> None:
        running.configure(self.checked(running.cls, config))

    async def disable(self, running: Running) -> None:
        self.remove(running)

    def position(self, before: Kind | None) -> int:
        """Where in the stack an extension goes: ahead of `before`, or last if that is not on."""
        return next((at for at, each in enumerate(self.stack) if each.cls is before), len(self.stack))

    def insert(self, running: Running, before: Kind | None) -> None:
        self.stack.insert(self.position(before), running)
        running.on_change = self.changed
        running.switch(on=True)
        if self.kept.pop(running.cls, None):
            self.impose(running, running.wanted)
        self.catch_up(running)
        self.rearranged()

    def impose(self, running: Running, config: Any) -> None:
        """A configuration that has passed its trial, and that others may already rely on."""
        running.tell("configured", first=lambda: running.machine._configure(config))

    def remove(self, running: Running) -> None:
        self.stack.remove(running)
        running.switch(on=False)
        if running.cls.keeps_state:
            self.kept[running.cls] = running
        self.rearranged()

    def close(self) -> None:
        for running in list(self.stack):
            self.remove(running)

    def catch_up(self, running: Running) -> None:
        """Tell a newly enabled extension how things stand."""

    def rearranged(self) -> None:
        self.having.clear()

    def changed(self, running: Running, is_configured: bool) -> None:
        if "renewed" in running.hooks and not is_configured:  # Or else it could renew itself for ever.
            self._renewing[running] = None
            self.host.post.later(self.renew)

    def can_renew(self, running: Running) -> bool:
        return True

    def renew(self) -> None:
        for running in list(self._renewing):
            if not self.can_renew(running):
                continue
            del self._renewing[running]
            try:
                running.advance(self.host.clock.now())
                config = running.ask("renewed") if running.is_on else None
                if config is not None and config != running.machine.config:
                    self.start_configuring(running, self._valid(running.cls, config))
            except Refused as refusal:
                LOG.error("%s could not renew its configuration: %s", running.name, refusal)

    def start_configuring(self, running: Running, config: Any) -> None:
        running.configure(config)


class _Having(dict[str, list[Running]]):
    def __init__(self, stack: list[Running]) -> None:
        self._stack = stack

    def __missing__(self, hook: str) -> list[Running]:
        return self.setdefault(hook, [running for running in self._stack if hook in running.hooks])


class Gate(Site):
    """A site whose extensions see members come and go."""

    def members(self) -> Iterable[Member]:
        raise NotImplementedError

    def catch_up(self, running: Running) -> None:
        present = dict.fromkeys(self.members())
        for member in [member for member in running.machine.members if member not in present]:
            self.left(member, [running])
        for member in [member for member in present if member not in running.machine.members]:
            self.joined(member, [running])

    def verdict(self, request: Request) -> Reject | None:
        for running in self.having["admit"]:
            running.advance(self.host.clock.now())
            try:
                rejection: Reject | None = running.ask("admit", request)
            except Failed as failure:
                rejection = Reject(str(failure))
            running.commit()
            if rejection:
                return rejection
        return None

    def joined(self, member: Member, told: list[Running] | None = None) -> None:
        for running in told or self.stack:
            running.tell("joined", member, first=partial(running.machine._join, member))

    def left(self, member: Member, told: list[Running] | None = None) -> None:
        for running in told or self.stack:
            running.tell("left", member, first=partial(running.machine._leave, member))
