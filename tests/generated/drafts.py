"""Random machines, refinements and networks, with gaps where their claims will go."""

from textwrap import indent
from typing import NamedTuple

from generated import kinds
from generated.code import ASSIGN, CHANGE, READ, Code, Name, Unfit
from generated.kinds import BOOL, FIELDS, INT, MESSAGE, PING, RING, A, Kind

ATOMS = 9


class Draft(NamedTuple):
    """The last class is the model. A line `#<n>` in its text stands for assertions about `gaps[n]`."""

    text: str
    gaps: list[list[str]]
    atoms: list[str]
    """Conditions from which to build the invariants."""
    signature: str
    """The parameters that those conditions use."""


class _Method(NamedTuple):
    name: str
    signature: str
    guards: list[str]
    body: list[str]
    role: str = "@action"

    def __str__(self):
        lines = "\n".join([*self.guards, *self.body]) or "pass"
        return f"{self.role}\ndef {self.name}(self{self.signature}):\n{indent(lines, '    ')}".lstrip()


def _class(header, fields, methods):
    body = "\n\n".join(filter(None, ["\n".join(fields), *map(str, methods)]))
    return f"class {header}:\n{indent(body or 'pass', '    ')}\n"


class _Author:
    def __init__(self, rng):
        self.rng, self.gaps = rng, []
        self.risk = rng.choice([0, 0, 0, 0.3])

    def fields(self, prefix, most, **options):
        """Later fields tend to hold what earlier ones do, so that code can move values between them."""
        found = [kinds.field(self.rng, **options)]
        for _ in range(self.rng.randrange(most)):
            related = self.rng.choice([found[0], *found[0].parts])
            found.append(related if self.rng.random() < 0.4 else kinds.field(self.rng, **options))
        return [Name(f"self.{prefix}{at}", kind, ASSIGN) for at, kind in enumerate(found)]

    def start(self, fields, code):
        """The statements of `__init__` for some fields. Most containers start empty."""
        is_set = [not f.kind.is_mutable or f.kind.head == "total" or self.rng.random() < 0.1 for f in fields]
        return [
            f"{f.text} = {code.of(f.kind, 0, new=True)}" for f, wanted in zip(fields, is_set, strict=True) if wanted
        ]

    def action(self, name, code, *, guarded=True, gap=True):
        rng, olds = self.rng, []
        guards = [f"require({code.condition()})" for _ in range(rng.choice([0, 0, 1, 1, 2]) * guarded)]
        state = [each for each in code.names if each.access]
        for each in rng.sample(state, 1) if gap and state[0].kind.is_flat else ():
            if each.kind.is_flat and each.kind.head != "Part":
                olds.append(f"old = {each.text}{'.copy()' * each.kind.is_mutable}")
                code.names.append(Name("old", each.kind))
        body = list(olds)
        if rng.random() < 0.2:
            kind = rng.choice(state).kind
            value = code.of(kind, 1)
            body.append(f"{code.variable(kind, CHANGE if kind.is_mutable else READ)} = {value}")
        if rng.random() < 0.07:
            body += [f"if {code.condition()}:", indent(code.statement(0), "    "), "    return None"]
        body += [code.statement() for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        if gap:
            body.append(f"#{len(self.gaps)}")
            self.gaps.append(self.atoms(code))
        if rng.random() < 0.2:
            body.append(f"return {code.of(rng.choice([INT, BOOL, rng.choice(state).kind]), 1, new=True)}")
        return _Method(name, code.signature(), guards, body)

    def atoms(self, code):
        code.risk = 0
        return list(dict.fromkeys(code.condition(self.rng.choice([1, 1, 2])) for _ in range(ATOMS)))

    def draft(self, classes, names, fields=FIELDS):
        code = Code(self.rng, [name._replace(access=READ) for name in names], fields=fields)
        atoms = self.atoms(code)
        return Draft("\n\n".join(classes), self.gaps, atoms, code.signature())

    def machine(self, most=3):
        """The names, declarations and methods of a machine."""
        rng, names = self.rng, self.fields("f", most)
        declared, init, methods = _declarations(names), Code(rng, []), []
        starts = self.start(names, init)
        if rng.random() < 0.2:
            kind = rng.choice([RING, INT, A, Kind("frozenset", (A,)), Kind("set", (A,))])
            constant = Name("self.given", kind)
            init.parameters["given"] = kind
            names, declared = [*names, constant], [*declared, f"given: Final[{kind}]"]
            starts.append("self.given = given")
            if rng.random() < 0.5:
                code = Code(rng, [constant])
                claim = code.of(BOOL, 1)
                methods.append(_Method("assumed", code.signature(), [], [f"return {claim}"], "@assumption"))
        methods.insert(0, _Method("__init__", init.signature(), [], starts, ""))
        actions = [self.action(f"act{at}", Code(rng, names, risk=self.risk)) for at in range(rng.choice([1, 2, 2, 3]))]
        return names, declared, methods, actions


def _declarations(names):
    return [f"{name.text.removeprefix('self.')}: {name.kind}" for name in names]


def machine(rng):
    author = _Author(rng)
    names, declared, methods, actions = author.machine()
    if rng.random() < 0.1:
        actions[0] = actions[0]._replace(signature=actions[0].signature.replace(": B", ": Fresh[B]", 1))
    if rng.random() < 0.25:  # A field keeps a value of the others, which an action may fail to renew.
        kind, code = rng.choice([BOOL, INT, Kind("set", (A,))]), Code(rng, names)
        if (value := code.of(kind, 2, new=True)) and not code.parameters:
            declared.append(f"memo: {kind}")
            renewed = [each._replace(body=[*each.body, f"self.memo = {value}"]) for each in (methods[0], *actions)]
            methods[0], *actions = renewed[:-1] + (renewed[-1:] if rng.random() < 0.6 else actions[-1:])
            actions.append(_Method("kept", "", [], [f"return self.memo == {value}"], "@invariant"))
    return author.draft([_class("Model(Machine)", declared, [*methods, *actions])], names)


_REPRESENTATIONS = [
    (
        ("deque[{T}]", "front: deque[{T}]\nback: deque[{T}]", "self.concrete.front + self.concrete.back"),
        ("put", "self.data.append(x)", "self.back.append(x)", "self.front.append(x)"),
        (
            "take",
            "require(self.data)\nreturn self.data.popleft()",
            "require(self.front)\nreturn self.front.popleft()",
            "require(self.front)\nreturn self.front.pop()",
        ),
        ("shift", "", *(f"require(self.back)\nself.front.append(self.back.{pop}())" for pop in ("popleft", "pop"))),
    ),
    (
        ("set[{T}]", "marks: dict[{T}, bool]", "{{x for x, on in self.concrete.marks.items() if on}}"),
        ("put", "self.data.add(x)", "self.marks[x] = True", "self.marks.setdefault(x, True)"),
        ("take", "self.data.discard(x)", "self.marks[x] = False", "self.marks[x] = x not in self.marks"),
        ("ask", "return x in self.data", "return self.marks.get(x, False)", "return x in self.marks"),
    ),
    (
        ("Counter[{T}]", "listed: list[{T}]", "Counter(self.concrete.listed)"),
        ("put", "self.data[x] += 1", "self.listed.append(x)", "self.listed += [x] * (x not in self.listed)"),
        ("ask", "return self.data[x] > 0", "return x in self.listed", "return self.listed[:1] == [x]"),
    ),
    (
        ("dict[{T}, bool]", "near: dict[{T}, bool]\nfar: dict[{T}, bool]", "self.concrete.far | self.concrete.near"),
        ("put", "self.data[x] = on", "self.near[x] = on", "self.far[x] = on"),
        ("shift", "", *(f"require(x in self.near)\n{to}self.near.pop(x)" for to in ("self.far[x] = ", ""))),
    ),
]
"""An abstract field, the concrete fields, and the view; then each action as abstract, concrete and faulty code."""


def refinement(rng):
    """The concrete machine does what the abstract one does, and more. About a third have a fault."""
    author = _Author(rng)
    names, declared, methods, actions = author.machine(2)
    extra, init = author.fields("g", 1), Code(rng, [])
    init.parameters = dict(each.split(": ") for each in methods[0].signature.split(", ")[1:])
    starts = author.start(extra, init)
    own = [methods[0]._replace(signature=init.signature(), body=[*methods[0].body, *starts]), *methods[1:]]
    readable, ties = [*(name._replace(access=READ) for name in names), *extra], []
    for action in actions:
        code = Code(rng, readable)
        more = [code.statement()] if rng.random() < 0.6 else []
        body = [line for line in action.body if not line.startswith("#")]
        copy = action._replace(body=[*more, *body] if not code.parameters else body)
        if rng.random() < 0.4:
            copy = copy._replace(name=f"do_{action.name}")
            given = ", ".join(f"p{at}" for at in range(action.signature.count(": ")))
            call = f"self.abstract.{action.name}({given})"
            if rng.random() < 0.3:
                call = f"if self.before != self.concrete or result is not None:\n    {call}"
            ties.append(
                _Method(copy.name, f"{action.signature}, *, result", [], [call], f"@step(Concrete.{copy.name})")
            )
        own.append(copy)
    own.append(author.action("idle", Code(rng, readable), gap=False))
    own[-1] = own[-1]._replace(body=[line for line in own[-1].body if not line.startswith("return")])
    for name in (name.text.removeprefix("self.") for name in names):
        view = _Method(name, "", [], [f"return self.concrete.{name}"], "@view")
        tie = _Method(f"same_{name}", "", [], [f"return self.abstract.{name} == self.concrete.{name}"], "@invariant")
        ties.append(rng.choice([view, view, tie]))
    abstract_fields, concrete_fields = list(declared), [*declared, *_declarations(extra)]
    is_faulty = rng.random() < 0.35
    if rng.random() < 0.5:
        (kind, fields, view), *steps = rng.choice(_REPRESENTATIONS)
        item, wrong = kinds.plain(rng), rng.choice(steps) if is_faulty else None
        abstract_fields.append(f"data: {kind.format(T=item)}")
        concrete_fields.append(fields.format(T=item))
        ties.append(_Method("data", "", [], [f"return {view.format()}"], "@view"))
        for step in steps:
            signature = f", x: {item}" * ("x" in step[2]) + ", on: bool" * ("= on" in step[2])
            actions += [_Method(step[0], signature, [], [step[1]])] * bool(step[1])
            own.append(_Method(step[0], signature, [], [step[3 if step is wrong else 2]]))
    elif is_faulty:
        at = rng.randrange(len(methods), len(own))
        code = Code(rng, [*names, *extra])
        slip = code.statement(0)
        own[at] = own[at]._replace(guards=[]) if code.parameters else own[at]._replace(body=[slip, *own[at].body])
    classes = [
        _class("Abstract(Machine)", abstract_fields, [*methods, *actions]),
        _class("Concrete(Machine)", concrete_fields, own),
        _class("Model(Refinement[Abstract, Concrete])", [], ties),
    ]
    return author.draft(
        classes, [name._replace(text=name.text.replace("self.", "self.concrete.")) for name in readable]
    )


_LANES = """\
class ByKind(Lanes[{address}, {message}, bool]):
    @staticmethod
    def lane(message):
        return isinstance(message, Ping) and message.on
"""


def network(rng):
    """A family of peers, and sometimes a single hub, on one link."""
    author, classes = _Author(rng), []
    message, has_hub = rng.choice([PING, PING, MESSAGE]), rng.random() < 0.3
    address = Kind("optional", (A,)) if has_hub else A

    def node(header, me):
        names = author.fields("f", 2, totals=False)
        init = Code(rng, [], sees_sorts=False)
        init.parameter = lambda kind: "me" if kind == A and me else _missing()
        starts, scope = author.start(names, init), [*names, *me]
        methods = [_Method("__init__", f", me: {A if me else None}", [], ["super().__init__(me)", *starts], "")]

        def method(given=()):
            code = Code(rng, [*scope, *given], risk=author.risk, sees_sorts=False)
            code.extras = [f"self.out.send({to}, <{message.head}>)" for to in ["<A>", "<A>", *["None"] * has_hub]]
            return code

        first = author.action("act", code := method(), gap=False)
        sending = [line for line in first.body if not line.startswith("return")] + [code.fill(rng.choice(code.extras))]
        methods.append(first._replace(body=sending, signature=code.signature()))
        for kind in [message] if message == PING or rng.random() < 0.5 else [PING, kinds.PONG]:
            code = method([Name("vsource", address), Name("vmessage", kind)])
            waits = [f"if {code.of(BOOL, 1)}:\n    hold()"] if rng.random() < 0.2 else []
            taking = author.action(f"on_{kind.head.lower()}", code, guarded=False, gap=rng.random() < 0.3)
            signature = f", vsource: {address}, vmessage: {kind}{taking.signature}"
            methods += [taking._replace(signature=signature, guards=waits, role="@handler")] * (rng.random() < 0.97)
        classes.append(_class(header, [f"out: Port[{address}, {message}]", *_declarations(names)], methods))
        return {name.text.removeprefix("self."): name.kind for name in names}

    packet, peer, hub = Kind("Packet"), Kind("Peer"), Kind("Peer", (A,))
    fields = FIELDS | {packet: {"source": address, "to": address, "message": message}}
    fields[peer] = node("Peer(Node[A])", [Name("self.me", A)])
    names = [Name("self.wire", Kind("wire", (packet,))), Name("self.peers[<key:A>]", peer)]
    link = rng.choice(["Fifo", "Fifo", "LossyFifo", "Unordered", "Lossy", "Duplicating", "Duplicating", "ByKind"])
    declared = ["peers: dict[A, Peer]", "wire: ByKind" if link == "ByKind" else f"wire: {link}[{address}, {message}]"]
    classes += [_LANES.format(address=address, message=message)] * (link == "ByKind")
    if has_hub:
        fields[hub] = node("Hub(Node[None])", [])
        declared.append("hub: Hub")
        names.append(Name("self.hub", hub))
    draft = author.draft([*classes, _class("Model(Network)", declared, [])], names, fields)
    if "Fifo" in link or link == "ByKind":
        draft.atoms.append("all(p.message != q.message for p, q in self.wire.in_order())")
    return draft


def _missing():
    raise Unfit
