"""From activities to a tree of nodes, each with the steps that it computes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Final

from geeg.extensions.workflows import activities as a
from geeg.extensions.workflows.activities import ProcessError, constructs_in, listed, pairs
from geeg.extensions.workflows.compiler import links
from geeg.extensions.workflows.compiler.links import refuse
from geeg.extensions.workflows.compiler.names import Coder, Frame, Undoable
from geeg.extensions.workflows.compiler.races import dependants_among, share_what_races, upstream_of
from geeg.extensions.workflows.compiler.tree import Node
from geeg.extensions.workflows.computations import control, messages, scopes
from geeg.extensions.workflows.expressions import MESSAGE, Code, Expression

MAX_DEPTH: Final = 100
MAX_ACTIVITIES: Final = 10_000
MAX_CORRELATIONS: Final = 8


@dataclass(frozen=True)
class _Around:
    frame: Frame
    undoable: list[Undoable] | None = None
    """Where a scope here installs its compensation handler, if anything can call it."""
    targets: list[Undoable] | None = None
    """In a handler, what `Compensate` undoes."""
    names: tuple[str, ...] = ()
    """In a handler, the names of all the scopes directly inside its scope."""
    caught: str = ""
    exits: bool = False


@dataclass(frozen=True)
class Receiver:
    event: a.OnMessage
    awaited: messages.Awaited
    check: Code | None
    starts: bool
    waits: bool


class Resolver:
    def __init__(self, name: str, root: a.Scope) -> None:
        self.coder, self.frame = Coder(name), Frame("", None)
        self.nodes: list[Node] = []
        self.receivers: list[Receiver] = []
        self._labels: Counter[str] = Counter(["start", "end"])
        self._written: set[str] = set()
        constructs = list(constructs_in(root))
        self._heard = Counter(each.operation for each in constructs if isinstance(each, a.OnMessage))
        self._answered = {each.operation for each in constructs if isinstance(each, a.Reply)}
        self._starts = sum(isinstance(each, a.Pick) and each.start for each in constructs)
        self.root = self._node(root, None, _Around(self.frame))
        if not self._starts:
            refuse(
                self.root, "SA00015: nothing starts the process: it needs a receive or a pick that creates instances"
            )
        for slot, (node, variable) in self.coder.read.items():
            if slot not in self._written:
                refuse(node, f"{node.label} reads {variable!r}, but nothing sets a variable of that name")
        share_what_races(self.nodes)
        self._order_compensation()

    def replies(self, event: a.OnMessage) -> bool:
        return event.operation in self._answered if event.replies is None else event.replies

    def _order_compensation(self) -> None:
        undos = [step for node in self.nodes if isinstance(step := node.steps.get(""), scopes.Undo)]
        installs = {
            step.done: node for node in self.nodes if isinstance(step := node.steps.get("settle"), scopes.Settle)
        }
        upstream = upstream_of(self.nodes) if undos else []
        for undo in undos:
            undo.dependants = dependants_among({done: installs[done] for done in undo.scopes}, upstream)

    def _node(self, activity: a.Activity, parent: Node | None, around: _Around, part: str = "") -> Node:
        node = self._new(activity, parent, part)
        links.connect(node)
        if node.incoming:
            node.steps["join"] = self._join(node, around)
        elif activity.join is not None:
            refuse(node, f"{node.label} has a join condition, but is the target of no link")
        if node.outgoing:
            conditions = [self._code(each, node, around) for _, each in pairs(activity.sources, alone=True)]
            node.steps["sources"] = control.Sources(conditions)
        self._fill(node, around)
        self._written.update(slot for step in node.steps.values() for slot in step.writes())
        return node

    def _new(self, activity: a.Activity, parent: Node | None, part: str) -> Node:
        if not isinstance(activity, a.Activity):
            assert parent
            refuse(parent, f"{parent.label} holds {activity!r}, which is not an activity")
        _check_names(activity)
        if len(self.nodes) >= MAX_ACTIVITIES:
            raise ProcessError(f"the process has more than {MAX_ACTIVITIES:,} activities", activity.where)
        label = first = activity.name or (
            f"{activity.partner}.{activity.operation}"
            if isinstance(activity, a.Invoke)
            else type(activity).__name__.lower()
        )
        while self._labels[label]:
            self._labels[first] += 1
            label = f"{first} {self._labels[first]}"
        self._labels[label] += 1
        suppresses = activity.suppress_join_failure
        node = Node(
            activity,
            parent,
            len(self.nodes),
            label,
            parent.at if parent and activity.at is None else activity.at,
            bool(parent and parent.suppresses) if suppresses is None else suppresses,
            part,
        )
        if sum(1 for _ in node.ancestors()) > MAX_DEPTH:
            refuse(node, f"activities are nested more than {MAX_DEPTH} deep")
        self.nodes.append(node)
        if parent:
            parent.children.append(node)
        return node

    def _code(self, expression: Expression, node: Node, around: _Around, *given: str) -> Code:
        return self.coder.code(expression, node, around.frame, given)

    def _join(self, node: Node, around: _Around) -> control.Join:
        names, condition = [link.name for link in node.incoming], None
        if node.activity.join is not None:
            condition = self._code(node.activity.join, node, around, *names)
            for name in condition.slots.keys() - names:
                refuse(node, f"SA00073: the join of {node.label} reads {name!r}, which is not a link to it")
        return control.Join(names, condition, node.suppresses, bool(node.outgoing))

    def _fill(self, node: Node, around: _Around) -> None:
        activity, steps = node.activity, node.steps
        inner: Iterable[a.Activity] = ()
        match activity:
            case a.Assign():
                steps[""] = control.Assign(self._stores(activity.stores, node, around))
            case a.Sequence() | a.Flow():
                inner = activity.activities or [a.Empty(where=activity.where)]
            case a.If():
                conditions, bodies = zip((activity.condition, activity.then), *activity.elseif, strict=True)
                steps[""] = control.Choose([self._code(each, node, around) for each in conditions])
                inner = [*bodies, *filter(None, [activity.otherwise])]
            case a.While() | a.RepeatUntil():
                steps[""], inner = control.Choose([self._code(activity.condition, node, around)]), [activity.body]
            case a.Pick():
                self._pick(node, activity, around)
            case a.Reply():
                if not self._heard[activity.operation]:
                    refuse(node, f"{node.label} answers {activity.operation!r}, which nothing receives")
                steps[""] = messages.Reply(
                    self._code(activity.value, node, around),
                    self._matches(activity.correlations, node, around),
                    around.frame.request(activity.operation, activity.exchange),
                    activity.fault,
                )
            case a.Invoke():
                request = self._code(activity.request, node, around)
                steps["ask"] = messages.Ask(request, self._matches(activity.correlations, node, around))
                steps["keep"] = messages.Keep(
                    self._into(activity.into, node, around),
                    self._matches(activity.answer_correlations, node, around),
                    activity.typed and self._code(activity.typed, node, around, MESSAGE),
                )
            case a.Throw():
                typed = activity.typed and self._code(activity.typed, node, around)
                steps[""] = scopes.Throw(activity.fault, self._code(activity.value, node, around), typed)
            case a.Rethrow():
                if not around.caught:
                    refuse(node, "SA00006: a rethrow must be in a fault handler")
                steps[""] = scopes.Rethrow(around.caught)
            case a.Exit():
                steps[""] = scopes.Exit()
            case a.Compensate():
                self._compensate(node, activity, around)
            case a.Scope():
                self._scope(node, activity, around)
            case a.Empty():
                pass
            case _:
                refuse(node, f"{type(activity).__name__} is not an activity that can be compiled")
        for each in inner:
            self._node(each, node, around)
        links.close(node)

    def _stores(self, stores: a.Stores, node: Node, around: _Around, *given: str) -> list[control.Store]:
        return [
            control.Store(around.frame.slot("variable", name), self._code(value, node, around, *given))
            for name, value in pairs(stores)
        ]

    def _into(self, into: str | a.Stores, node: Node, around: _Around) -> list[control.Store]:
        return self._stores({into: MESSAGE} if isinstance(into, str) else into, node, around, MESSAGE)

    def _matches(self, correlations: Iterable[a.Correlation], node: Node, around: _Around) -> list[messages.Match]:
        matches = []
        for each in listed(correlations):
            value = self._code(each.value, node, around, MESSAGE)
            if each.initiate not in ("yes", "no", "join"):
                refuse(node, f"initiate is {each.initiate!r}, and must be 'yes', 'no' or 'join'")
            if any(value.slots.values()):
                refuse(node, f"the correlation {each.name!r} must be a function of `{MESSAGE}` alone")
            matches.append(messages.Match(around.frame.slot("correlation", each.name), value, each.initiate))
        if len(matches) > MAX_CORRELATIONS:
            refuse(node, f"{node.label} has more than {MAX_CORRELATIONS} correlations on one message")
        return matches

    def _pick(self, node: Node, pick: a.Pick, around: _Around) -> None:
        heard = [each for each in pick.events if isinstance(each, a.OnMessage)]
        alarms = [each for each in pick.events if isinstance(each, a.OnAlarm)]
        if not pick.events or len(heard) + len(alarms) != len(pick.events):
            refuse(node, f"{node.label} takes OnMessage and OnAlarm, and at least one")
        if pick.start and alarms:
            refuse(node, f"SA00062: {node.label} creates instances, so it can have no alarm")
        if any((each.seconds is None) == (each.until is None) for each in alarms):
            refuse(node, f"an alarm of {node.label} needs either a duration or a deadline")
        is_first = pick.start and self._starts == 1
        is_first &= not any(isinstance(each.activity, a.While | a.RepeatUntil) for each in node.ancestors())
        taken = []
        for event in heard:
            listening = f"#listening {event.operation!r}" if self._heard[event.operation] > 1 and not is_first else ""
            matches = self._matches(event.correlations, node, around)
            awaited = messages.Awaited(str(len(self.receivers)), matches, listening)
            check = event.check and self._code(event.check, node, around, MESSAGE)
            if check and any(check.slots.values()):
                refuse(node, f"the check of {node.label} must be a function of `{MESSAGE}` alone")
            self.receivers.append(Receiver(event, awaited, check, pick.start, not is_first))
            request = around.frame.request(event.operation, event.exchange) if self.replies(event) else ""
            taken.append(messages.Taken(awaited, self._into(event.into, node, around), request))
        node.steps["take"] = messages.Take(taken, len(alarms), is_first)
        if not is_first:
            times = [(each.seconds if each.until is None else each.until, each.until is not None) for each in alarms]
            timers = [messages.Alarm(self._code(value, node, around), is_deadline) for value, is_deadline in times]
            node.steps["listen"] = messages.Listen(timers, [each.awaited for each in taken], pick.start)
        if len(pick.events) > 1 or pick.events[0].body:
            for body in [*(each.body for each in heard), *(each.body for each in alarms)]:
                self._node(body or a.Empty(where=pick.where), node, around)

    def _compensate(self, node: Node, activity: a.Compensate, around: _Around) -> None:
        if around.targets is None:
            rule = "SA00008" if activity.scope is None else "SA00007"
            refuse(node, f"{rule}: {node.label} must be in a fault, compensation or termination handler")
        if activity.scope is not None and around.names.count(activity.scope) != 1:
            rule, many = ("SA00092", "several scopes") if activity.scope in around.names else ("SA00077", "no scope")
            refuse(node, f"{rule}: {many} directly inside the handler's scope can be {activity.scope!r}")
        targets = [each for each in around.targets if activity.scope in (None, each.name)]
        node.steps[""] = scopes.Undo({each.done: each.own for each in targets})
        for each in targets:
            at, suppresses = node.at, node.suppresses
            node.at, node.suppresses = each.node.at, each.node.suppresses
            self._node(each.handler, node, self._handling(each.node, each.frame, each.inner), "compensation")
            node.at, node.suppresses = at, suppresses

    def _handling(self, scope: Node, frame: Frame, inner: list[Undoable], caught: str = "") -> _Around:
        """What is around a handler of a scope."""
        names, waiting = [], [scope.children[0]]
        while waiting:
            node = waiting.pop()
            if isinstance(node.activity, a.Scope | a.Invoke):
                names.append(node.activity.name)
            else:
                waiting += node.children
        scopes_around = (each.activity for each in (scope, *scope.ancestors()) if isinstance(each.activity, a.Scope))
        settings = (each.exit_on_standard_fault for each in scopes_around)
        return _Around(frame, None, inner, tuple(names), caught, next((e for e in settings if e is not None), False))

    def _scope(self, node: Node, scope: a.Scope, around: _Around) -> None:
        frame = Frame(node.label, around.frame) if node.parent else around.frame
        variables = list(pairs(scope.variables, alone=...))
        frame.declared |= {("variable", name) for name, _ in variables}
        frame.declared |= {("correlation", name) for name in listed(scope.correlations)}
        frame.declared |= {("exchange", name) for name in listed(scope.exchanges)}
        exits = around.exits if scope.exit_on_standard_fault is None else scope.exit_on_standard_fault
        inner: list[Undoable] = []
        within = replace(around, frame=frame, undoable=inner, exits=exits)
        if stores := self._stores([each for each in variables if each[1] is not ...], node, within):
            node.steps["initialise"] = control.Assign(stores, initialises=True)
        self._node(scope.body, node, within)

        caught, catches, where = f"#caught {node.label}", [], scope.where
        handling = self._handling(node, frame, inner, caught)
        for index, catch in enumerate(listed(scope.catch)):
            own = Frame(f"{node.label} {index}", frame, {("variable", catch.into)})
            catches.append(scopes.Handler(catch.fault, catch.type, catch.into and own.slot("variable", catch.into)))
            if (catch.fault, catch.type) in [(each.fault, each.type) for each in catches[:-1]]:
                refuse(node, f"SA00093: {node.label} has two catches for {catch.fault or 'any fault'}")
            self._node(catch.body, node, replace(handling, frame=own), "catch")
        undo = a.Compensate(name=f"{node.label} default", where=where)
        if has_default := bool(inner) and not any((each.fault, each.type) == (None, "") for each in catches):
            self._node(a.Sequence(undo, a.Rethrow(where=where), where=where), node, handling, "catch")
        termination = scope.termination or (undo if inner and _can_be_terminated(node) else None)
        if termination:
            self._node(termination, node, replace(handling, caught=""), "termination")

        if scope.compensation:
            self._try_out(scope.compensation, node, replace(handling, caught=""))

        own_slots = [*frame.own_slots(), *(each.done for each in inner)]
        done = f"#done {node.label}" if around.undoable is not None and (scope.compensation or inner) else ""
        if done and around.undoable is not None:
            around.undoable.append(
                Undoable(scope.name, done, own_slots, scope.compensation or undo, frame, node, inner)
            )
        if scope.compensation and not done:
            refuse(node, f"SA00079: nothing could call the compensation handler of {node.label}")
        if len(node.children) > 1 or done or exits or (node.parent and frame.declared):
            mode, requests = f"#mode {node.label}", frame.requests
            node.steps["settle"] = scopes.Settle(
                mode, False, catches, caught, has_default, bool(termination), exits, requests, own_slots, done
            )
            cleared = [*own_slots, caught, *(each.slot for each in catches if each.slot)]
            node.steps["leave"] = scopes.Leave(mode, False, requests if node.parent else [], cleared)

    def _try_out(self, handler: a.Activity, scope: Node, around: _Around) -> None:
        """Refuse a wrong compensation handler where it is written, whether or not anything calls it."""
        nodes, receivers, labels = len(self.nodes), len(self.receivers), self._labels
        self._labels = Counter()
        self._node(handler, scope, around, "compensation")
        del self.nodes[nodes:], self.receivers[receivers:], scope.children[-1]
        self._labels = labels


def _check_names(activity: a.Activity) -> None:
    for each in (activity, *getattr(activity, "events", ()), *listed(getattr(activity, "catch", ()))):
        for option in ("name", "at", "partner", "operation", "exchange", "fault", "scope"):
            if not isinstance(given := getattr(each, option, None), str | None):
                raise ProcessError(f"the {option} of {type(each).__name__} is a string, not {given!r}", activity.where)


def _can_be_terminated(scope: Node) -> bool:
    return any(isinstance(each.activity, a.Flow) for each in scope.ancestors())
