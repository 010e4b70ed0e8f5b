"""The kinds of expression that a BPEL process has, each as plain data with its meaning."""

import re
from calendar import monthrange
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any, Final

from lxml import etree
from msgspec import Struct, convert, to_builtins

from geeg.extensions.documents.limits import Unfit
from geeg.extensions.documents.xml_text import Element, read_xml
from geeg.extensions.workflows.bpel.selecting import Documents, Place, XPath, one_of
from geeg.extensions.workflows.bpel.tags import qualified
from geeg.extensions.workflows.bpel.values import (
    NIL,
    TYPE,
    Message,
    Shape,
    as_text,
    inward,
    outward,
    simple_value,
    written,
)
from geeg.extensions.workflows.expressions import LANGUAGES, MESSAGE, UNCHANGED, Term, Variables
from geeg.extensions.workflows.plan import Fault

_DURATION: Final = re.compile(
    r"(-?)P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?", re.ASCII
)
_DEADLINE: Final = re.compile(r"(\d{4}-\d\d-\d\d)(?:T(\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?)?(Z|[+-]\d\d:\d\d)?", re.ASCII)


class Meaning(Struct, omit_defaults=True):
    def __init_subclass__(cls) -> None:
        LANGUAGES[cls._language()] = lambda source: convert(source, cls)._guarded

    @classmethod
    def _language(cls) -> str:
        return f"bpel.{cls.__name__.lower()}"

    def term(self, *variables: str) -> Term:
        return Term(self._language(), to_builtins(self), tuple(dict.fromkeys(variables)))

    def evaluate(self, variables: Variables) -> Any:
        raise NotImplementedError

    def _guarded(self, variables: Variables) -> Any:
        try:
            return self.evaluate(variables)
        except Unfit as error:  # Copies have made a variable too deep to read again.
            raise Fault("invalidVariables", str(error)) from None


class Condition(Meaning):
    xpath: XPath

    def evaluate(self, variables: Variables) -> bool:
        result = Documents(variables).evaluate(self.xpath)
        return bool(result) and result == result


class Deadline(Meaning):
    """In seconds since 1970. A time with no zone is in UTC."""

    xpath: XPath
    is_duration: bool

    def evaluate(self, variables: Variables) -> float:
        text = as_text(Documents(variables).evaluate(self.xpath)).strip()
        if self.is_duration and (found := _DURATION.fullmatch(text)):
            try:
                return _after(datetime.fromtimestamp(variables.now / 1000, UTC), found).timestamp()
            except (ValueError, OverflowError):  # It ends outside the calendar.
                return -inf if found[1] else inf
        try:
            if not self.is_duration and (found := _DEADLINE.fullmatch(text)):
                hours, minutes, seconds = (float(each or 0) for each in found.group(2, 3, 4))
                if max(minutes, seconds) < 60 and (hours, minutes, seconds) <= (24, 0, 0):
                    day = datetime.fromisoformat(f"{found[1]}T00:00{found[5] or 'Z'}")
                    return day.timestamp() + hours * 3600 + minutes * 60 + seconds
        except (ValueError, OverflowError):
            pass
        raise Fault("invalidExpressionValue", f"{text!r} is not a {'duration' if self.is_duration else 'deadline'}")


def _after(start: datetime, duration: re.Match[str]) -> datetime:
    sign = -1 if duration[1] else 1
    years, months, days, hours, minutes, seconds = (sign * float(each or 0) for each in duration.groups()[1:])
    year, month = divmod((start.year + int(years)) * 12 + start.month - 1 + int(months), 12)
    start = start.replace(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))
    return start + timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)


class Source(Struct, omit_defaults=True):
    """One of a place, an expression, an element and a text."""

    place: Place | None = None
    xpath: XPath | None = None
    element: str = ""
    text: str = ""

    def select(self, documents: Documents) -> Any:
        if self.place:
            result = documents.select(self.place)
            is_simple = not self.place.query and not self.place.shape.is_element and self.place.shape.simple
            return as_text(result[0]) if is_simple else result
        if self.xpath:
            return documents.evaluate(self.xpath)
        return read_xml(self.element) if self.element else self.text


class Copy(Meaning):
    """The new value of the target's variable. A `path` selects the node, and its first variable is `target`."""

    source: Source
    target: Place
    path: XPath | None = None
    keeps_name: bool = False
    ignores_missing: bool = False

    def evaluate(self, variables: Variables) -> Any:
        documents, target = Documents(variables), self.target
        source = self.source.select(documents)
        if source == [] and self.ignores_missing:
            return UNCHANGED
        source, root = one_of(source), documents.root(target, creates=True)
        node = one_of(documents.evaluate(self.path, root, is_target=True) if self.path else documents.select(target))
        owner = node if isinstance(node, etree._Element) else getattr(node, "getparent", lambda: None)()
        if owner is None or not isinstance(owner.tag, str) or root not in (owner, *owner.iterancestors()):
            raise Fault("selectionFailure", "the target is not an element, an attribute or a text of its variable")
        if node is root and not target.shape.is_element and target.shape.simple and not self.keeps_name:
            source = _text_of(source)
        if self.keeps_name:
            _rename(node, source, target.shape if node is root else None)
        _replace(node, source)
        if not target.part:
            return written(root)
        return (variables.get(target.variable) or {}) | {target.part: written(root)}


def _is_element(node: Any) -> bool:
    return isinstance(node, etree._Element) and isinstance(node.tag, str)


def _text_of(source: Any) -> str:
    if _is_element(source) and source.get(NIL) in ("true", "1"):
        raise Fault("selectionFailure", "the source is nil")
    return as_text(source)


def _rename(node: Any, source: Any, declared: Shape | None) -> None:
    if not (_is_element(node) and _is_element(source)):
        raise Fault("mismatchedAssignmentFailure", "keepSrcElementName needs an element on both sides")
    if declared and declared.is_element and source.tag not in (declared.tag, *declared.substitutes):
        raise Fault("mismatchedAssignmentFailure", f"{source.tag} cannot stand in for {declared.tag}")
    node.tag = source.tag


def _type_prefixes(source: Element) -> dict[str, str]:
    """Those in an `xsi:type`. lxml moves only the prefixes of names."""
    named = ((each, each.get(TYPE, "").strip().rpartition(":")[0]) for each in source.iter("*"))
    return {prefix: each.nsmap[prefix] for each, prefix in named if prefix and prefix in each.nsmap}


def _replace(node: Any, source: Any) -> None:
    if _is_element(node) and _is_element(source):
        prefixes, source = _type_prefixes(source), deepcopy(source)
        node.clear(keep_tail=True)
        node.attrib.update(source.attrib)
        node.text = source.text
        node.extend(source)
        if prefixes:
            etree.cleanup_namespaces(node, top_nsmap=prefixes, keep_ns_prefixes=list(prefixes))
    elif _is_element(node):
        node.text = _text_of(source)
        node.attrib.pop(NIL, None)
        del node[:]
    elif node.is_attribute:
        node.getparent().set(node.attrname, _text_of(source))
    else:
        setattr(node.getparent(), "tail" if node.is_tail else "text", _text_of(source))


class CopyMessage(Meaning):
    """With no `variable`, the two sides are of different types."""

    variable: str

    def evaluate(self, variables: Variables) -> Any:
        if not self.variable:
            raise Fault("mismatchedAssignmentFailure", "a message can be copied only to or from one of its type")
        return variables[self.variable]


def _as(shape: Shape, source: Element) -> str:
    _replace(target := etree.Element(shape.tag), _text_of(source) if shape.simple and not shape.is_element else source)
    return written(target)


class Outgoing(Meaning):
    """A message from a variable, or from one for each part."""

    message: Message
    variable: str = ""
    parts: dict[str, str] = {}

    def evaluate(self, variables: Variables) -> Any:
        if self.variable:
            return outward(variables[self.variable], self.message)
        shapes = self.message.parts
        return outward({p: _as(shapes[p], read_xml(variables[name])) for p, name in self.parts.items()}, self.message)


class Incoming(Meaning):
    """A message as its variable keeps it, or one part as a variable of this shape does."""

    message: Message
    part: str = ""
    shape: Shape | None = None

    def evaluate(self, variables: Variables) -> Any:
        parts = inward(variables[MESSAGE], self.message)
        return _as(self.shape, read_xml(parts[self.part])) if self.shape else parts


class Acceptable(Meaning):
    message: Message

    def evaluate(self, variables: Variables) -> None:
        try:
            inward(variables[MESSAGE], self.message)
        except Fault as fault:
            raise Fault("invalidRequest", fault.value) from None


class Properties(Meaning):
    """The values of a correlation set in a message."""

    message: Message
    places: list[tuple[Place, str]]
    """Each property's place, in the variable `message`, and its built-in type."""

    def evaluate(self, variables: Variables) -> list[Any]:
        documents = Documents(_Alone(inward(variables[MESSAGE], self.message, checks=False)))
        return [simple_value(as_text(one_of(documents.select(place))), simple) for place, simple in self.places]


class _Alone:
    now = 0

    def __init__(self, value: Any) -> None:
        self._value = value

    def __getitem__(self, name: str) -> Any:
        return self._value

    get = __getitem__


def _forms(value: Any, holding: Message | Shape) -> list[Any]:
    """The types by which a catch can select a fault with this data, best first."""
    if isinstance(holding, Shape):
        tag = str(read_xml(value).tag) if holding.substitutes else holding.tag
        key = f"element {tag}" if holding.is_element else holding.key
        heads = holding.substitutes.get(tag, holding.heads)
        return [[each, value] for each in (key, *(f"element {head}" for head in heads))]
    parts = [(value[name], shape) for name, shape in holding.parts.items() if name in value and shape.is_element]
    return [[holding.key, value], *(_forms(*parts[0]) if parts and len(holding.parts) == 1 else ())]


class Thrown(Meaning):
    """A fault's data: its typed forms, or else as a client sees it."""

    variable: str
    is_typed: bool
    message: Message | None = None
    shape: Shape | None = None

    def evaluate(self, variables: Variables) -> Any:
        value, holding = variables[self.variable], self.message or self.shape
        assert holding
        if self.is_typed:
            return _forms(value, holding)
        return (
            outward(value, holding)
            if isinstance(holding, Message)
            else outward({"": value}, Message("", {"": holding}))
        )


class Declared(Meaning):
    """A partner's fault, as its operation declares it."""

    namespace: str
    faults: dict[str, Message]

    def evaluate(self, variables: Variables) -> list[Any]:
        name, value = variables[MESSAGE]
        full = name if name.startswith("{") else qualified(self.namespace, name)
        message = next((each for n, each in self.faults.items() if qualified(self.namespace, n) == full), None)
        try:
            return [full, _forms(inward(value, message), message) if message else []]
        except Fault:
            return [full, []]


class Addressed(Meaning):
    """Whether a partner link's reference has this address."""

    variable: str
    address: str

    def evaluate(self, variables: Variables) -> bool:
        return address_of(read_xml(variables[self.variable])) == self.address


def address_of(reference: Element) -> str:
    return str(reference.xpath("normalize-space(.//*[local-name() = 'Address'])"))
