"""The piece of net for each construct. Each is given where control goes after it, and gives where control enters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from msgspec import structs

from geeg.extensions.workflows import activities as a
from geeg.extensions.workflows.compiler.building import Builder, Draft, Shared, has_function
from geeg.extensions.workflows.compiler.edges import Edge
from geeg.extensions.workflows.compiler.termination import Alarm, Point, Ports
from geeg.extensions.workflows.compiler.tree import Link, Node
from geeg.extensions.workflows.computations import control, messages, scopes
from geeg.extensions.workflows.computations.step import Step
from geeg.extensions.workflows.plan import CALL, REPLY, Template, pack

_Step = TypeVar("_Step", bound=Step)


@dataclass
class _Closing:
    """What a flow's join, or a scope's end, waits for: so many tokens on one place."""

    place: str
    count: int = 0

    def expect(self) -> str:
        self.count += 1
        return self.place


@dataclass(frozen=True)
class Around:
    alarm: Alarm | None = None
    """Where a fault here must be signalled, if something in its scope runs in parallel."""
    alarms: tuple[Alarm, ...] = ()
    """Those that can stop what is here. A handler is left to finish."""
    sparing: tuple[Alarm, ...] = ()
    """Those outside the handler that this is in, which stop it only for an exit."""
    exits: bool = False
    """Whether a standard fault here is an exit."""
    shared: tuple[Shared, ...] = ()
    closing: _Closing | None = None
    flows: dict[Node, _Closing] = field(default_factory=dict)
    arrives: dict[Link, str] = field(default_factory=dict)
    departs: dict[Link, str] = field(default_factory=dict)

    def told(self, link: Link) -> str:
        """Where to tell the link's flow, which will wait for it, that the link has crossed a scope's edge."""
        return self.flows[link.flow].expect()

    def fault(self, then: str) -> str:
        return self.alarm.signal(then) if self.alarm else then


@dataclass
class _Choice:
    """The outputs of a step that takes one of several branches. Every other branch with links gets a dead token."""

    taken: list[list[str]]
    dropped: list[list[str]]

    def take(self, index: int) -> list[str]:
        others = (place for other, places in enumerate(self.dropped) if other != index for place in places)
        return [*self.taken[index], *others]

    def none(self, *places: str) -> list[str]:
        return [*places, *(place for each in self.dropped for place in each)]


_NO_CHOICE = _Choice([], [])


class Patterns:
    def __init__(self, net: Builder, inboxes: dict[str, str], can_exit: bool) -> None:
        self._net, self._inboxes, self._can_exit = net, inboxes, can_exit
        self._invoked: dict[str, str | None] = {}
        """The role of the invoke that starts at each place. A flow just before it joins there, and saves a hop."""

    def activity(self, node: Node, after: Ports, around: Around) -> Ports:
        if node.outgoing:
            after = self._sources(node, after, around)
        return self._join(node, after, around) if node.incoming else self._core(node, after, around)

    def _core(self, node: Node, after: Ports, around: Around) -> Ports:
        match node.activity:
            case a.Sequence():
                for child in reversed(node.children):
                    after = self.activity(child, after, around)
                return after
            case a.Empty():
                entry = self._net.place(node.label, "in")
                self._net.add(node.label, [entry], [[after.live]], None, node.at)
                return Ports(entry, after.dead)
            case a.Flow():
                return self._flow(node, after, around)
            case a.If():
                choice = self._choice(node.children, after, around)
                outcomes = [choice.take(index) for index in range(len(node.children))]
                outcomes += [choice.none(after.live)] * (node.activity.otherwise is None)
                return self._step(node, "", outcomes, after, around, choice)
            case a.While() | a.RepeatUntil():
                return self._loop(node, after, around)
            case a.Pick():
                return self._pick(node, node.activity, after, around)
            case a.Invoke():
                return self._invoke(node, node.activity, after, around)
            case a.Compensate():
                return self._compensate(node, after, around)
            case a.Scope():
                return self._scope(node, after, around)
        # A throw is given a way on too, so that what follows it is still part of a workflow net.
        return self._step(node, "", [[after.live, *[REPLY] * isinstance(node.activity, a.Reply)]], after, around)

    def _add(
        self,
        node: Node,
        part: str,
        inputs: Sequence[str | Template],
        outcomes: Sequence[Sequence[str]],
        around: Around,
        step: Step | None = None,
        role: str | None = None,
        beside: str = "",
    ) -> Draft:
        """A Python function runs at the owner unless the activity says where."""
        step = step or node.steps[part]
        if role is None or has_function(step):
            role = "" if node.at is None and has_function(step) else node.at
        name = f"{node.label}/{part}" if part else node.label
        return self._net.add(name, inputs, outcomes, step, role, shared=around.shared, beside=beside)

    def _step(
        self,
        node: Node,
        part: str,
        outcomes: list[list[str]],
        after: Ports,
        around: Around,
        choice: _Choice = _NO_CHOICE,
        *,
        entry: str = "",
        step: Step | None = None,
        role: str | None = None,
    ) -> Ports:
        """A component that takes control, may fault, and can be cut off."""
        entry, is_wired = entry or self._net.place(node.label, "in"), any(choice.dropped)
        outcomes = [*outcomes, *[choice.none(after.dead)] * is_wired, choice.none(around.fault(after.dead))]
        draft = self._add(node, part, [entry], outcomes, around, step, role)
        self._interruptible(Point(draft, [entry], choice.none(after.dead)), around)
        return Ports(entry, entry if is_wired else after.dead)

    def _interruptible(self, point: Point, around: Around) -> None:
        for alarm in around.alarms:
            alarm.points.append(point)
        for alarm in around.sparing:
            alarm.spared.append(point)

    def _choice(self, branches: Sequence[Node], after: Ports, around: Around) -> _Choice:
        choice = _Choice([], [])
        for branch in branches:
            self._branch(choice, branch, branch.is_wired, after, around, self.activity)
        return choice

    def _branch(
        self,
        choice: _Choice,
        node: Node,
        is_wired: bool,
        after: Ports,
        around: Around,
        build: Callable[[Node, Ports, Around], Ports],
    ) -> None:
        """A dead token in a branch that is not taken may wait for links. Control goes on, and the flow waits."""
        if not is_wired:
            choice.taken.append([build(node, after, around).live])
            choice.dropped.append([])
            return
        assert around.closing
        over, taken, dropped = (self._net.place(node.label, what) for what in ("over", "taken", "dropped"))
        told = around.closing.expect()
        self._add(node, "resume", [over, taken], [[after.live, told], [after.dead, told]], around, control.Resume())
        self._add(node, "drop", [over, dropped], [[told]], around, control.Discard())
        ports = build(node, Ports(over, over), around)
        choice.taken.append([ports.live, taken])
        choice.dropped.append([ports.dead, dropped])

    def _sources(self, node: Node, after: Ports, around: Around) -> Ports:
        entry, links = self._net.place(node.label, "out"), [around.departs[link] for link in node.outgoing]
        places = (after.live, after.dead, around.fault(after.dead))
        self._add(node, "sources", [entry], [[place, *links] for place in places], around)
        return Ports(entry, entry)

    def _join(self, node: Node, after: Ports, around: Around) -> Ports:
        if node.suppresses:
            choice = _Choice([], [])
            self._branch(choice, node, node.is_porous, after, around, self._core)
            outcomes = [choice.take(0), *map(choice.none, (after.live, after.dead, around.fault(after.dead)))]
        else:
            ports = self._core(node, after, around)
            outcomes = [[ports.live], [ports.dead], [around.fault(ports.dead)]]
        entry, links = self._net.place(node.label, "ready"), [around.arrives[link] for link in node.incoming]
        self._add(node, "join", [entry, *links], outcomes, around, role=_partner(node))
        return Ports(entry, entry)

    def _loop(self, node: Node, after: Ports, around: Around) -> Ports:
        test = self._net.place(node.label, "test")
        body = self.activity(node.children[0], Ports(test, after.dead), around)
        is_while = isinstance(node.activity, a.While)
        self._step(node, "", [[body.live], [after.live]][:: 1 if is_while else -1], after, around, entry=test)
        return Ports(test if is_while else body.live, after.dead)

    def _invoke(self, node: Node, invoke: a.Invoke, after: Ports, around: Around) -> Ports:
        net, role = self._net, _partner(node)
        waiting, request, answer = (net.place(node.label, what) for what in ("waiting", "request", "answer"))
        inputs = [waiting, answer]
        if any(node.steps["keep"].touches().intersection(each.slots) for each in around.shared):
            inputs = [net.place(node.label, "answered")]
            net.add(f"{node.label}/answered", [waiting, answer], [inputs], messages.Answered(), role)
        self._add(node, "keep", inputs, [[after.live], [around.fault(after.dead)]], around, role=role)
        call = net.add(node.label, [request], [[answer]], None, role)
        call.computation = CALL, pack({"partner": invoke.partner, "operation": invoke.operation})
        self._interruptible(Point(call, [waiting, request], [after.dead]), around)
        ports = self._step(node, "ask", [[waiting, request]], after, around, role=role)
        self._invoked[ports.live] = net.drafts[-1].role
        return ports

    def _pick(self, node: Node, pick: a.Pick, after: Ports, around: Around) -> Ports:
        net, take = self._net, _of(messages.Take, node, "take")
        choice = self._choice(node.children, after, around)
        outcomes = [choice.take(index) for index in range(len(node.children))] or [[after.live]]
        if take.is_first:
            return self._step(node, "", outcomes, after, around, choice, step=take)
        woken = after.live
        if take.messages or node.children:
            woken, fault = net.place(node.label, "woken"), around.fault(after.dead)
            outcomes += [choice.none(fault, REPLY), choice.none(fault)]
            self._add(node, "take", [woken], outcomes, around)
        waiting, role = net.place(node.label, "waiting"), "" if take.messages else node.at
        drafts = []
        if take.alarms:
            drafts.append(net.add(f"{node.label}/alarm", [Template(waiting, waits=True)], [[woken]], None, role))
        events = (each for each in pick.events if isinstance(each, a.OnMessage))
        for event, taken in reversed(list(zip(events, take.messages, strict=True))):
            inputs, step = [waiting, self._inboxes[event.operation]], messages.Hear(taken.awaited.number)
            drafts.append(net.add(f"{node.label}/hear", inputs, [[woken]], step, role))
        cut = Point(drafts[-1], [waiting], choice.none(after.dead), take.listening(), around.shared)
        self._interruptible(cut, around)
        outcomes = [[waiting], *[[woken]] * pick.start]
        return self._step(node, "", outcomes, after, around, choice, step=node.steps["listen"])

    def _compensate(self, node: Node, after: Ports, around: Around) -> Ports:
        test, failed = self._net.place(node.label, "next"), self._net.place(node.label, "failed")
        slots = list(node.steps[""].writes())
        self._add(node, "abandon", [failed], [[after.dead]], around, scopes.Abandon(slots))
        bodies = [[self.activity(child, Ports(test, failed), around).live] for child in node.children]
        self._step(node, "", [*bodies, [after.live]], Ports(after.live, failed), around, entry=test)
        return Ports(test, after.dead)

    def _flow(self, node: Node, after: Ports, around: Around) -> Ports:
        net, label = self._net, node.label
        entry, closing = net.place(label, "in"), _Closing(net.place(label, "over"))
        links = {link: net.place(label, f"link {name}") for name, link in node.links.items()}
        own = [Shared(net.place(label, "shared", net.signals), node.shares)] if node.shares else []
        alarm = around.alarm or Alarm(net, label, around.exits)
        inner = Around(
            alarm,
            around.alarms if around.alarm else (*around.alarms, alarm),
            around.sparing,
            around.exits,
            (*around.shared, *own),
            closing,
            around.flows | {node: closing},
            around.arrives | links,
            around.departs | links,
        )
        over = Ports(closing.place, closing.place)
        branches = [self.activity(child, over, inner) for child in reversed(node.children)][::-1]
        closing.count += len(branches)

        # A branch is given only the variables that it uses, unless a link could take others out of the flow.
        uses = [sorted(_touched(child) - set(node.shares)) for child in node.children]
        gives: list[list[str] | None] = [None] * len(uses) if node.is_porous else list(uses)
        shared = [each.place for each in own]
        role = "" if own else self._invoked.get(after.live) if node.at is None else node.at
        joined = [*[closing.place] * closing.count, *shared]
        calm, raised = list[str](), list[str]()
        if not around.alarm and alarm.faults:
            place, raised = alarm.wire(joined, after.dead, role, entry)
            calm = [place]
        else:
            gives[0] = None
        net.add(f"{label}/merge", [*joined, *calm], [[after.live], [after.dead]], control.Merge(), role, beside=entry)
        step = control.Fork([*gives, *[node.shares] * len(own), *[None] * len(calm)], node.shares)
        live, dead = ([*places, *shared] for places in zip(*branches, strict=True))
        fork = net.add(label, [entry], [[*live, *calm], *[[*dead, *calm]] * node.is_porous], step, node.at)
        fork.supposed = [[*live, *raised]] if raised else []
        return Ports(entry, entry if node.is_porous else after.dead)

    def _scope(self, node: Node, after: Ports, around: Around) -> Ports:
        ports = (
            self._guarded(node, after, around) if node.is_guarded else self.activity(node.children[0], after, around)
        )
        if "initialise" not in node.steps:
            return ports
        return Ports(self._step(node, "initialise", [[ports.live]], ports, around).live, ports.dead)

    def _guarded(self, node: Node, after: Ports, around: Around) -> Ports:
        net, label, (body, *handlers) = self._net, node.label, node.children
        settle = structs.replace(_of(scopes.Settle, node, "settle"), opened=node.is_porous)
        if handlers and around.alarms:  # A handler is left to finish, but nothing may follow it.
            entry = net.place(label, "left")
            draft = net.add(f"{label}/go on", [entry], [[after.live]], None, node.at)
            self._interruptible(Point(draft, [entry], [after.dead]), around)
            after = Ports(entry, after.dead)
        edge = Edge(net, node)
        arrives = {link: edge.enter(link, around.arrives[link], around.told(link)) for link in node.entering}
        held = node.leaving if handlers else []
        departs = {link: edge.leave(link, around.departs[link], around.told(link)) for link in held}

        leave = structs.replace(_of(scopes.Leave, node, "leave"), opened=node.is_porous, links=len(held))
        leaving, ended = net.place(label, "leaving"), net.place(label, "ended")
        outcomes = [[place, *edge.verdicts] for place in (after.live, after.dead, around.fault(after.dead))]
        self._add(node, "leave", [leaving], outcomes, around, leave, beside=ended)
        inner = replace(around, alarm=None, arrives=around.arrives | arrives, departs=around.departs | departs)
        sparing = (*around.sparing, *around.alarms) if self._can_exit else ()
        choice = self._choice(handlers, Ports(leaving, leaving), replace(inner, alarms=(), sparing=sparing))
        inner = replace(inner, exits=settle.exits)
        outcomes = [*map(choice.take, range(len(handlers))), choice.none(leaving)]
        self._add(node, "settle", [ended], outcomes, around, settle)
        if node.entering:
            return self._gated(node, ended, inner, edge, settle.mode)
        ports = self.activity(body, Ports(ended, ended), inner)
        if not node.is_porous:
            return Ports(ports.live, after.dead)
        entry = net.place(label, "in")
        self._add(node, "", [entry], [[place] for place in ports], around, scopes.Open(settle.mode, 0))
        return Ports(entry, entry)

    def _gated(self, node: Node, ended: str, around: Around, edge: Edge, mode: str) -> Ports:
        """The body of a scope runs in parallel with the links that have yet to enter it."""
        net, label = self._net, node.label
        entry, closing = net.place(label, "in"), _Closing(net.place(label, "over"), 1)
        alarm = Alarm(net, label, around.exits, points=list(edge.gates.values()))
        inner = replace(around, alarm=alarm, alarms=(*around.alarms, alarm), closing=closing)
        ports = self.activity(node.children[0], Ports(closing.place, closing.place), inner)
        joined = [closing.place] * closing.count
        calm, raised = alarm.wire(joined, ended, node.at, entry)
        net.add(f"{label}/merge", [*joined, calm], [[ended]] * 2, control.Merge(), node.at, beside=entry)
        outcomes = [[place, *edge.gates, calm] for place in ports]
        opener = self._add(node, "", [entry], outcomes, around, scopes.Open(mode, len(edge.gates) + 1))
        opener.supposed = [[each for place in opener.outcomes[0] for each in (raised if place == calm else [place])]]
        return Ports(entry, entry)


def _partner(node: Node) -> str | None:
    activity = node.activity
    return (activity.partner if activity.at is None else activity.at) if isinstance(activity, a.Invoke) else None


def _of(kind: type[_Step], node: Node, part: str) -> _Step:
    step = node.steps[part]
    assert isinstance(step, kind)
    return step


def _touched(node: Node) -> set[str]:
    return {slot for each in node.subtree() for step in each.steps.values() for slot in step.touches()}
