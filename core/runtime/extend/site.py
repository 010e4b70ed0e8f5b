"""A place where extensions are enabled: a channel, a member or the administrator."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from geeg.core.runtime.codec import Misfit, Packed
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.migration import edition_of, loaded, migrations_of
from geeg.core.runtime.extend.plain import imported
from geeg.core.runtime.extend.records import Shelf
from geeg.core.runtime.extend.running import LOG, Failed, Running
from geeg.core.runtime.store.cells import Name
from geeg.spec.extension.values import Request
from geeg.spec.gateway import Channel, Member, Reject
from geeg.spec.language import Refused, refuse, require
from geeg.spec.language.state import model_of
from geeg.spec.language.types import Type, names_of

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

ALREADY_ENABLED = "it is already enabled"


def config_type(cls: Kind) -> Type:
    return model_of(cls).fields["config"].type


class Site:
    """Its changes take effect at once. `place` is what its extensions' constructors take besides a configuration."""

    takes: ClassVar[Kind]
    where: ClassVar[str]
    channel: Channel | None = None

    def __init__(self, host: "Host", name: Name, enabler: Member | None, *place: Any) -> None:
        self.host, self.name, self.enabler, self._place = host, name, enabler, place
        self.shelf = shelf = host.store.machine(name, Shelf)
        if not shelf.serial:
            shelf.serial = next(host.store.numbers)
        self.serial = shelf.serial
        self.all = {n: loaded(self, n, host.catalogue.stored(cls)) for n, cls in shelf.classes.items()}
        """By serial: also those that are being enabled, and those that an unread message still needs."""
        self.stack = [self.all[serial] for serial in shelf.stack]
        self.kept = {self.all[serial].cls: self.all[serial] for serial in shelf.kept}
        """Those that are disabled and keep their state."""
        self.having: dict[str, list[Running]] = _Having(self.stack)
        """For each hook, those that have it, in order."""
        for running in self.stack:
            running.on_change = self.changed
            running.switch(on=True)
        self.arrange()

    def enabled(self, cls: Kind) -> Running | None:
        return next((running for running in self.stack if running.cls is cls), None)

    def find(self, cls: Kind) -> Running | None:
        """One that is enabled, or else kept."""
        return self.enabled(cls) or self.kept.get(cls)

    def hears(self, caller: Member | None) -> bool:
        """Whether a member may use the commands that take a caller."""
        return True

    def shuts_out(self, member: Member) -> bool:
        return False

    def checked(self, cls: Kind, config: Any) -> Any:
        kind = config_type(cls)
        if config is None and isinstance(kind.cls, type) and names_of(kind.cls) is not None:
            config = {}
        config = cls.fresh(self._valid(cls, imported(config, kind, "config", self.host.limits)))
        self.packed(cls, config)
        return config

    def _valid(self, cls: Kind, config: Any) -> Any:
        try:
            cls.check(config)
        except ValueError as error:
            refuse(f"the configuration is bad: {error}")
        return config

    def packed(self, cls: Kind, config: Any) -> Packed:
        try:
            return self.host.store.packed(config, config_type(cls))
        except Misfit as misfit:
            refuse(f"the configuration cannot be stored: {misfit}")

    def prepare(self, cls: Kind, config: Any, before: Kind | None) -> tuple[Running, Any]:
        """The extension, built and not yet on, and the configuration that it is to have."""
        if not issubclass(cls, self.takes):
            raise TypeError(f"{cls.__name__} is not an extension for {self.where}")
        require(not self.enabled(cls), ALREADY_ENABLED)
        if before is not None and not self.enabled(before):
            refuse(f"{before.__name__} is not enabled there")
        config = self.checked(cls, config)
        self.host.catalogue.name(cls)
        migrations_of(cls)
        if running := self.kept.get(cls):
            running.configure(config, trial=True)
        return running or Running(self.host, cls, next(self.host.store.numbers), (config, *self._place)), config

    def enable(self, cls: Kind, config: Any, before: Kind | None) -> Running:
        running, config = self.prepare(cls, config, before)
        self.insert(running, config, before)
        return running

    def configure(self, running: Running, config: Any) -> None:
        self.start_configuring(running, self.checked(running.cls, config))

    def disable(self, running: Running) -> None:
        self.remove(running)

    def delete(self, running: Running) -> None:
        require(not running.is_on, "it is still enabled")
        del self.kept[running.cls]
        self.rearranged()

    def position(self, before: Kind | None) -> int:
        """Where in the stack an extension goes: ahead of `before`, or last if that is not on."""
        return next((at for at, each in enumerate(self.stack) if each.cls is before), len(self.stack))

    def adopt(self, running: Running) -> None:
        running.store()
        self.all[running.serial] = running
        self.shelf.classes[running.serial] = self.host.catalogue.name(running.cls)
        if self.host.store.is_durable:
            self.shelf.editions[running.serial] = edition_of(running.cls)

    def insert(self, running: Running, config: Any, before: Kind | None) -> None:
        self.adopt(running)
        self.stack.insert(self.position(before), running)
        running.on_change = self.changed
        running.switch(on=True)
        running.start()
        if self.kept.pop(running.cls, None):
            running.impose(config)
        self.catch_up(running)
        self.rearranged()

    def remove(self, running: Running) -> None:
        running.tell("disabled")
        self.stack.remove(running)
        running.switch(on=False)
        if running.cls.keeps_state:
            self.kept[running.cls] = running
        self.rearranged()

    def stop(self) -> None:
        """Silence its alarms, and change nothing."""
        for running in self.stack:
            running.stop()

    def forget(self) -> None:
        """Drop it from the store, with all that it has."""
        for running in self.stack:
            running.tell("disabled")
        self.stop()
        for running in self.all.values():
            running.is_on = False
            running.forget()
        self.all.clear()
        self.host.store.drop(self.name)

    def catch_up(self, running: Running) -> None:
        """Tell a newly enabled extension how things stand."""

    def rearranged(self) -> None:
        self.shelf.stack = tuple(running.serial for running in self.stack)
        self.shelf.kept = frozenset(running.serial for running in self.kept.values())
        self.sweep()
        self.arrange()

    def arrange(self) -> None:
        """Work out whatever follows from the stack."""
        self.having.clear()

    def needed(self) -> set[int]:
        return {*self.shelf.stack, *self.shelf.kept}

    def sweep(self) -> None:
        for serial in self.all.keys() - self.needed():
            self.all.pop(serial).forget()
            del self.shelf.classes[serial]
            self.shelf.editions.pop(serial, None)
            self.shelf.renewing.discard(serial)

    def changed(self, running: Running, is_configured: bool) -> None:
        if "renewed" in running.hooks and not is_configured:  # Or else it could renew itself for ever.
            self.shelf.renewing.add(running.serial)
            self.host.post.later(self.renew)

    def can_renew(self, running: Running) -> bool:
        return True

    def renew(self) -> None:
        for serial in sorted(self.shelf.renewing):
            if not (running := self.all.get(serial)) or not self.can_renew(running):
                continue
            self.shelf.renewing.remove(serial)
            try:
                running.advance(self.host.clock.now())
                config = running.ask("renewed") if running.is_on else None
                if config is not None and config != running.machine.config:
                    self.packed(running.cls, config)
                    self.start_configuring(running, self._valid(running.cls, config))
            except Refused as refusal:
                LOG.error("%s could not renew its configuration: %s", running.name, refusal)

    def start_configuring(self, running: Running, config: Any) -> None:
        running.configure(config)

    # For migrations: what is stored of an extension outside its machine.

    def replace_configs(self, serial: int, convert: Callable[[Packed], Packed]) -> None:
        pass

    def notices(self, serial: int, cls: Kind) -> list[Packed]:
        return []

    def replace_notices(self, serial: int, cls: Kind, notices: list[Packed]) -> None:
        pass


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
