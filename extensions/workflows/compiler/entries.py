"""Where requests come in and instances end.

A request for an operation that some activity waits for is given keys, and lies in an inbox until one of them takes it.
If it could start an instance as well, it does, unless a running one has claimed its correlation values.
"""

from geeg.extensions.workflows.activities import ProcessError
from geeg.extensions.workflows.compiler.building import Builder
from geeg.extensions.workflows.compiler.resolving import Receiver, Resolver
from geeg.extensions.workflows.computations import instances
from geeg.extensions.workflows.computations.instances import HELD, NEW
from geeg.extensions.workflows.computations.messages import Take
from geeg.extensions.workflows.plan import END, REPLY, Entry, Template


class Entries:
    def __init__(self, net: Builder, process: Resolver) -> None:
        self._net, self._process = net, process
        self._receivers: dict[str, list[Receiver]] = {}
        for each in process.receivers:
            self._receivers.setdefault(each.event.operation, []).append(each)
        self.inboxes = {
            operation: net.place(operation, "inbox", net.outside)
            for operation, receivers in self._receivers.items()
            if any(each.waits for each in receivers)
        }
        self._claimed = {
            match.slot
            for each in process.receivers
            for match in each.awaited.matches
            if each.starts and match.initiate != "no"
        }
        self._claims = {
            operation: list(
                {m.slot: m for e in each if e.waits for m in e.awaited.matches if m.slot in self._claimed}.values()
            )
            for operation, each in self._receivers.items()
            if any(receiver.starts for receiver in each)
        }
        self._claim = [net.place("instance", "claim", net.outside)] if any(self._claims.values()) else []
        self.starting: set[str] = set()
        """The components that start an instance."""

    def end(self) -> str:
        """The place where control goes last."""
        net, over = self._net, END
        if self._claim:
            freeing, over = net.place("instance", "freeing"), net.place("instance", "over")
            net.add("instance/end", [freeing], [[END]], None, "", rank=2)
            for operation in (operation for operation, claims in self._claims.items() if claims):
                inbox = self.inboxes[operation]
                net.add(
                    f"{operation}/free", [freeing, Template(inbox, (HELD,))], [[freeing, inbox]], instances.Unhold(), ""
                )
            net.add("instance/unclaim", [over, *self._claim], [[freeing]], instances.Unclaim(), "")
        takes = (node.steps.get("take") for node in self._process.nodes)
        requests = sorted({e.request for take in takes if isinstance(take, Take) for e in take.messages if e.request})
        first = [e.awaited.number for e in self._process.receivers if e.starts and self._process.replies(e.event)]
        last, outcomes = net.place("instance", "last"), [[over, *[REPLY] * n] for n in range(len(requests) + 2)]
        net.add("instance/finish", [last], outcomes, instances.Finish(requests, first), "")
        return last

    def start(self, first: str) -> tuple[Entry, ...]:
        return tuple(self._entry(operation, receivers, first) for operation, receivers in self._receivers.items())

    def _entry(self, operation: str, receivers: list[Receiver], first: str) -> Entry:
        net, replies = self._net, self._process.replies(receivers[0].event)
        for each in receivers:
            if self._process.replies(each.event) != replies:
                raise ProcessError(
                    f"only some requests for {operation!r} expect a reply", self._process.root.activity.where
                )
        place, refused = net.place(operation, "requests", net.outside), [END, *[REPLY] * replies]
        new, check = Template(place), next((each.check for each in receivers if each.check), None)
        if inbox := self.inboxes.get(operation):
            claims, new = self._claims.get(operation, []), Template(inbox, (NEW,))
            route = instances.Route(check, replies, [each.awaited for each in receivers if each.waits], claims)
            net.add(f"{operation}/route", [place], [[inbox], refused], route, "")
            if claims:
                net.add(f"{operation}/hold", [new, *self._claim], [[inbox, *self._claim]], instances.Hold(), "", rank=1)
        if starter := next((each for each in receivers if each.starts), None):
            matches = [match for match in starter.awaited.matches if match.initiate != "no"]
            begin = instances.Begin(None if inbox else check, replies, starter.awaited.number, matches, starter.waits)
            draft = net.add(f"{operation}/start", [new], [[first, *self._claim], refused], begin, "", rank=2)
            self.starting.add(draft.name)
        return Entry(operation, place, replies)
