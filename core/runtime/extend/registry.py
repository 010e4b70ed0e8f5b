"""The operator's extensions, which run at the administrator."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from geeg.core.protocol.signals import ADMINISTRATOR, Address, Create, Register, Release, Signal, Unregister
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.extend.site import Gate
from geeg.core.runtime.post import Handle
from geeg.spec.extension.kinds import GatewayExtension
from geeg.spec.extension.values import Request
from geeg.spec.gateway import Channel, Member

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host


class Registry(Gate):
    takes, where = GatewayExtension, "a gateway"

    def __init__(self, host: "Host") -> None:
        self._node = host.administrator
        super().__init__(host, ("registry",), None)

    def members(self) -> Iterable[Member]:
        return self._node.members

    def arrange(self) -> None:
        super().arrange()
        self.host.post.desks.pop(ADMINISTRATOR, None)
        if self.stack:
            self.host.post.desks[ADMINISTRATOR] = self.handle

    def catch_up(self, running: Running) -> None:
        for channel, owner in list(running.machine.owners.items()):
            if self._node.owner.get(channel) is not owner:
                self._released(channel, [running])
        super().catch_up(running)
        for channel in [channel for channel in self._node.owner if channel not in running.machine.owners]:
            self._created(channel, [running])

    def handle(self, source: Address, signal: Signal, core: Handle) -> None:
        node = self._node
        assert source is not None
        if isinstance(signal, Register):
            request = Request(source, None, self.host.papers.headers)
            node.on_register(source, signal, lambda member: self.verdict(request))  # type: ignore[arg-type]
            if source in node.members:
                self.joined(source)
            return
        is_new = isinstance(signal, Create) and signal.channel not in node.owner
        core(node, source, signal)
        if isinstance(signal, Unregister):
            self.left(source)
        elif isinstance(signal, Release):
            self._released(signal.channel, self.stack)
        elif isinstance(signal, Create) and is_new:
            self._created(signal.channel, self.stack)

    def _created(self, channel: Channel, told: list[Running]) -> None:
        for running in told:
            running.tell("created", channel, first=partial(running.machine._create, channel, self._node.owner[channel]))

    def _released(self, channel: Channel, told: list[Running]) -> None:
        for running in told:
            running.tell("released", channel, first=partial(running.machine._release, channel))
