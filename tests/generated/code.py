"""Writes random expressions and statements of a given type, from the names in scope."""

import re
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from generated import grammar
from generated.kinds import BOOL, FIELDS, FINITE, HUE, INT, MAPS, PING, PONG, SMALL, A, B, Kind

READ, CHANGE, ASSIGN = range(3)
_IDLE = re.compile(
    r"\(([\w.\[\]]+)(?: [-=!<>&|^]+ |, )\1\)|\b(?:if|not|and|or) (?:True|False)|(?:True|False) (?:and|or)"
)
"""Code that says little, such as `(x == x)`."""
_NO_CHANGE = re.compile(r"([\w.\[\]]+)(?: \S?= |\.\w+\()\1(\.copy\(\))?\)?$")
_DEEPEST = 3
_LITERALS = {
    "bool": ["True", "False"],
    "int": ["0", "0", "1", "2", "-1", "3"],
    "Small": ["0", "1", "2", "-1"],
    "Hue": ["Hue.RED", "Hue.GREEN", "Hue.BLUE"],
    "str": ['""', '"a"', '"b"'],
    "bytes": ['b""', 'b"a"'],
    "row": ["()"],
    "Part": ["Part()"],
    **{head: [f"{head}()"] for head in ("set", "frozenset", "deque", "list", "dict", "Counter")},
}


class Name(NamedTuple):
    """Something in scope. A <key:T> in its text stands for any value of the sort or enum T."""

    text: str
    kind: Kind
    access: int = READ


class Unfit(Exception):
    """Nothing in scope suits this template."""


class Code:
    """The scope of one method. It takes on parameters as they are needed."""

    def __init__(self, rng, names, *, risk=0.0, sees_sorts=True, fields=FIELDS):
        self.rng, self.names, self.risk, self.sees_sorts, self.fields = rng, list(names), risk, sees_sorts, fields
        self.parameters = {}
        self.extras = []
        """Templates for statements that only this kind of method can have."""
        self._serial, self._nesting = count(), 0

    def signature(self):
        return "".join(f", {name}: {kind}" for name, kind in self.parameters.items())

    def parameter(self, kind):
        known = [name for name, other in self.parameters.items() if other == kind]
        if known and (len(known) > 1 or len(self.parameters) > 2 or self.rng.random() < 0.7):
            return self.rng.choice(known)
        self.parameters[name := f"p{len(self.parameters)}"] = kind
        return name

    def variable(self, kind, access=READ):
        self.names.append(Name(f"v{next(self._serial)}", kind, access))
        return self.names[-1].text

    def of(self, kind, depth=2, *, new=False):
        """An expression. One that is `new` names no container of the state, so it can be stored."""
        return self._best(lambda: self._any(kind, depth, new), lambda text: not _IDLE.search(text))

    def condition(self, depth=1):
        """A boolean that depends on something, and on the newest variable if it can."""
        wanted = self.names[-1].text if self.names and self.names[-1].text.startswith("v") else "self."
        return self._best(lambda: self.of(BOOL, depth), lambda text: wanted in text)

    def _best(self, write, is_good):
        """The first good text of a few, or the last. The others leave no parameters behind."""
        parameters = dict(self.parameters)
        for _ in range(4):
            self.parameters = dict(parameters)
            if is_good(text := write()):
                break
        return text

    def _any(self, kind, depth, new):
        if depth > 0 and self._nesting < _DEEPEST and self.rng.random() < (0.95 if kind == BOOL else 0.5):
            self._nesting += 1
            try:
                return self._compound(kind, depth - 1, new)
            except Unfit:
                pass
            finally:
                self._nesting -= 1
        fitting = [name for name in self._reach() if name.kind == kind or (kind, name.kind) == (INT, SMALL)]
        if fitting and self.rng.random() < 0.75 and (not new or (kind.is_flat and kind.head != "Part")):
            return self._spell(self._recent(fitting)) + (".copy()" if new and kind.is_mutable else "")
        return self._simple(kind, depth)

    def statement(self, depth=1):
        for _ in range(20):
            try:
                if self.extras and self.rng.random() < 0.3:
                    return self.fill(self.rng.choice(self.extras), depth=depth)
                if depth > 0 and self.rng.random() < 0.35:
                    return self._apply(grammar.CONTROL, self._reach(), depth)
                return self._best(lambda: self._change(self._reach(), depth), lambda text: not _NO_CHANGE.match(text))
            except Unfit:
                pass
        return "pass"

    def _change(self, names, depth):
        name = self._recent([name for name in names if name.access])
        tables = [*grammar.CHANGES, *(grammar.ASSIGNMENTS if name.access == ASSIGN else ())]
        return self._apply(tables, [name], depth)

    def _reach(self, names=None):
        """The names in scope, and those of their parts that are sure to be there."""
        found = list(self.names if names is None else names)
        for text, kind, access in found:
            inner = ASSIGN if access and kind.is_mutable else READ
            found += [Name(f"{text}.{field}", part, inner) for field, part in self.fields.get(kind, {}).items()]
            if kind.head == "pair":
                found += [Name(f"{text}[{at}]", part) for at, part in enumerate(kind.parts)]
            elif kind.head == "total":
                found.append(Name(f"{text}[<key:{kind.item}>]", kind.value, inner))
        return found

    def _recent(self, names):
        if not names:
            raise Unfit
        return self.rng.choices(names, [4 if name.text.startswith("v") else 1 for name in names])[0]

    def _spell(self, name):
        def key(match):
            kind = Kind(match[1])
            direct = [other for other in self.names if other.kind == kind]
            return self._recent(direct).text if direct and self.rng.random() < 0.7 else self._simple(kind, 0)

        return re.sub(r"<key:(\w+)>", key, name.text)

    def _simple(self, kind, depth):
        rng, head = self.rng, kind.head
        is_choice = head in ("bool", "int", "Small", "Hue", "str", "Ping", "message") and len(self.parameters) < 2
        if kind in (A, B) or (is_choice and rng.random() < 0.3):
            return self.parameter(kind)
        if head in _LITERALS:
            return rng.choice(_LITERALS[head])
        if head == "optional":
            return "None" if rng.random() < 0.3 else self.of(kind.item, depth)
        if head == "message":
            return self.of(rng.choice([PING, PONG]), depth)
        if head == "total":
            with self._scope():
                key = self.variable(kind.item)
                return f"{{{key}: {self.of(kind.value, depth, new=True)} for {key} in {kind.item}}}"
        parts = kind.parts if head == "pair" else FIELDS[kind].values()
        return f"{'' if head == 'pair' else head}({', '.join(self.of(part, max(depth - 1, 0)) for part in parts)})"

    def _compound(self, kind, depth, new):
        rng, names = self.rng, self._reach()
        names += [Name(name, other) for name, other in self.parameters.items()]
        inside = [name for name in names if name.kind.parts and not kind.is_mutable]
        ways = [
            (0.1, lambda: self.fill("(<new> if <bool> else <new>)" if new else "(<same> if <bool> else <same>)", kind)),
            (1, lambda: self.fill(self._template(grammar.FREE.get(kind.head, []) * kind.is_flat), kind, depth)),
            (4 * (kind == BOOL), lambda: self._apply(grammar.TESTS, names, depth)),
            (1 * (kind == INT), lambda: self._apply(grammar.COUNTS, names, depth)),
            (0.6, lambda: self._apply(grammar.ITEMS, [name for name in inside if name.kind.item == kind], depth)),
            (0.6, lambda: self._apply(grammar.VALUES, [name for name in inside if name.kind.value == kind], depth)),
        ]
        if kind.head == "set":
            alike = [name for name in names if name.kind.parts[:1] == kind.parts]
            alike += [Name(str(kind.item), Kind("frozenset", kind.parts))] * (self.sees_sorts and kind.item in FINITE)
            ways.append((1, lambda: self._apply(grammar.SUBSETS, alike, depth)))
        return rng.choices([way for _, way in ways], [weight for weight, _ in ways])[0]()

    def _template(self, templates):
        weights = [{"!": self.risk, "?": 0.2}.get(template[0], 1) for template in templates]
        if not any(weights):
            raise Unfit
        return self.rng.choices(templates, weights)[0].lstrip("!?")

    def _apply(self, table, names, depth):
        name = self._recent([name for name in names if any(suits(name.kind) for suits, _ in table)])
        template = self._template([each for suits, templates in table if suits(name.kind) for each in templates])
        return self.fill(template, name.kind, depth, name)

    @contextmanager
    def _scope(self):
        saved = list(self.names), self.risk
        try:
            yield
        finally:
            self.names, self.risk = saved

    def fill(self, template, kind=None, depth=0, subject=None):
        """A template with its blanks filled in. Those that bind or name something are filled first, and only once."""
        with self._scope():
            known = {}
            for blank in ("x", "k", "n", "after", "same", "as_set", "over", "for", "e", "taken", "who"):
                is_source = blank not in ("same", "as_set") or re.search(rf"<e> in (set\()?<{blank}>", template)
                if f"<{blank}>" in template and is_source:
                    known[blank] = self._fill(blank, kind, depth, subject, known)

            def text(match):
                filled = known.get(match[2]) or self._fill(match[2], kind, depth, subject, known)
                return match[1] + filled.replace("\n", "\n" + match[1])

            return re.sub(r"( *)<(\w+)>", text, template)

    def _fill(self, blank, kind, depth, subject, known):
        match blank:
            case "x":
                return self._spell(subject)
            case "k" | "item":
                return self.of(kind.item, depth if blank == "item" else 0, new=True)
            case "n" | "int":
                return self.of(INT, depth)
            case "same" | "new":
                return self.of(kind, depth, new=blank == "new")
            case "as_set":
                return self.of(Kind("set", (kind.item,)), depth)
            case "value" | "mapped_value":
                return self.of(kind.value, depth, new=True)
            case "bool" | "test":
                return self.condition(max(depth, 1))
            case "number" | "mapped":
                return self.of(INT if blank == "number" else kind.item, depth)
            case "digit" | "count":
                return self.rng.choice(["2", "3", "-2", "-3"] if blank == "digit" else ["0", "1", "1", "2", "3"])
            case "sort" if not (self.sees_sorts or kind == HUE):
                raise Unfit
            case "sort":
                return str(kind)
            case "e":
                self.risk = 0  # Whether a search raises before it ends would depend on the order of a set.
                return self.variable(kind.item if kind.parts else kind)
            case "taken" | "who":
                return self.variable(kind.item if blank == "taken" else A)
            case "over":
                return self._clause(known.get("x") or self._spell(subject), subject)
            case "for":
                source = self._recent([name for name in self._reach() if grammar.is_container(name.kind)])
                return self._clause(self._spell(source), source)
            case "do" | "after":
                return self.statement(depth - 1) if depth >= 0 else "pass"
            case "do_entry" | "do_each":
                entry = Name(f"{known['x']}[{known['k' if blank == 'do_entry' else 'e']}]", kind.value, ASSIGN)
                return self._change(self._reach([entry]), depth - 1)
        return self.of(Kind(blank), depth)

    def _clause(self, text, source):
        kind, self.risk = source.kind, 0
        if kind.head in MAPS and self.rng.random() < 0.6:
            key, value = self.variable(kind.item), self.variable(kind.value, min(source.access, CHANGE))
            return f"for {key}, {value} in {text}.items()"
        return f"for {self.variable(kind.item, min(source.access, CHANGE))} in {text}"
