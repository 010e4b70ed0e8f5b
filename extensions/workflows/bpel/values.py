"""Values as a process keeps them, which is as XML, and as clients and partners see them.

Outside, a message is a dict of its parts, or the value of its only part, or None if it has none. A part of a simple
type is a bool, an int, a float or a string. Any other is XML text.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from math import isfinite
from typing import Any, Final

from lxml import etree
from msgspec import Struct

from geeg.extensions.documents.limits import brief
from geeg.extensions.documents.xml_text import Element, read_xml
from geeg.extensions.workflows.bpel.tags import local
from geeg.extensions.workflows.plan import Fault

XSD: Final = "http://www.w3.org/2001/XMLSchema"
NIL: Final = "{http://www.w3.org/2001/XMLSchema-instance}nil"
TYPE: Final = "{http://www.w3.org/2001/XMLSchema-instance}type"

_INTEGERS: Final = frozenset({
    "integer", "long", "int", "short", "byte", "nonNegativeInteger", "positiveInteger", "nonPositiveInteger",
    "negativeInteger", "unsignedLong", "unsignedInt", "unsignedShort", "unsignedByte",
})  # fmt: skip
_CHECKED: Final = _INTEGERS | {"boolean", "decimal", "float", "double", "date", "dateTime", "time", "duration"}
_INTEGER: Final = re.compile(r"[+-]?[0-9]{1,20}")
_FLOAT: Final = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


class Shape(Struct, omit_defaults=True):
    """What one part, or a variable that is not a message, holds."""

    tag: str
    """Its element, or for a type the name of one to wrap it in."""
    key: str
    """As "element {namespace}name" or "type {namespace}name"."""
    simple: str = ""
    """The built-in type that it comes from, if it is simple."""
    heads: list[str] = []
    """The elements that it can stand in for."""
    substitutes: dict[str, list[str]] = {}
    """The elements that can stand in for it, each with its heads."""

    @property
    def is_element(self) -> bool:
        return self.key.startswith("element")


class Message(Struct):
    key: str
    """As "message {namespace}name"."""
    parts: dict[str, Shape]


def as_text(value: object) -> str:
    """As XPath's `string` does."""
    if isinstance(value, list):
        value = value[0] if value else ""
    if isinstance(value, tuple):  # A namespace node.
        return str(value[1])
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, float):
        return format(Decimal(repr(value + 0.0)).normalize(), "f")
    if isinstance(value, etree._Element):
        return str(value.xpath("string()")) if isinstance(value.tag, str) else value.text or ""
    return str(value)


def written(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def simple_value(text: str, simple: str) -> Any:
    """Text that its type does not allow stays text."""
    word = text.strip() if simple in _CHECKED else text
    if simple == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(word, word)
    if simple in _INTEGERS and _INTEGER.fullmatch(word) and -(2**63) <= int(word) < 2**64:
        return int(word)
    return float(word) if simple in ("float", "double") and _FLOAT.fullmatch(word) else word


def outward(parts: dict[str, str], message: Message) -> Any:
    values = {}
    for name, shape in message.parts.items():
        if name not in parts:
            raise Fault("uninitializedVariable", f"the part {name} has no value")
        element = read_xml(parts[name])
        is_nil = element.get(NIL) in ("true", "1")
        values[name] = (
            parts[name] if not shape.simple else None if is_nil else simple_value(as_text(element), shape.simple)
        )
    return values if len(values) > 1 else next(iter(values.values()), None)


def inward(value: Any, message: Message, checks: bool = True) -> dict[str, str]:
    """Raises the fault `invalidVariables` if the value is no such message."""
    with _invalid(message):
        given = _parts(value, message)
        if given.keys() != message.parts.keys():
            raise ValueError(f"it has the parts {sorted(map(str, given))}, and needs {list(message.parts)}")
        return {name: written(_element(given[name], name, shape, checks)) for name, shape in message.parts.items()}


@contextmanager
def _invalid(message: Message) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Fault("invalidVariables", brief(f"{error}, in the message {local(message.key)}")) from None


def _parts(value: Any, message: Message) -> dict[str, Any]:
    """XML may be the only part, or wrap the parts, as an RPC does."""
    parts = message.parts
    if isinstance(value, dict) or (value is None and not parts):
        return value or {}
    only = next(iter(parts.items())) if len(parts) == 1 else None
    takes_text = only and only[1].simple and only[1].simple not in _CHECKED
    if isinstance(value, str) and value.lstrip("\ufeff \t\r\n").startswith("<") and not takes_text:
        value = read_xml(value.lstrip("\ufeff \t\r\n"))
        children = {etree.QName(child).localname: child for child in value.iterchildren("*")}
        if not only or (value.tag != only[1].tag and list(children) == [only[0]]):
            return {name: _unwrapped(child, parts.get(name)) for name, child in children.items()}
    if not only:
        raise ValueError(f"give a dict with the parts {list(parts)}")
    return {only[0]: value}


def _unwrapped(child: Element, shape: Shape | None) -> Element:
    return child[0] if shape and shape.is_element and len(child) == 1 and child[0].tag == shape.tag else child


def _element(value: Any, name: str, shape: Shape, checks: bool) -> Element:
    if not isinstance(value, etree._Element | str | int | float | None):
        raise ValueError(f"the part {name} cannot be a {type(value).__name__}")
    if isinstance(value, str) and not shape.simple and value.lstrip().startswith("<"):
        value = read_xml(value.lstrip())
    if isinstance(value, etree._Element):
        if not shape.is_element:
            value.tag = shape.tag
        elif value.tag not in (shape.tag, *shape.substitutes):
            raise ValueError(f"the part {name} is the element {value.tag!s}, and must be {shape.tag}")
        element = value
    elif value is None and checks:
        raise ValueError(f"the part {name} has no value")
    else:
        element = etree.Element(shape.tag)
        element.text = None if value is None else as_text(value)
    if checks and shape.simple in _CHECKED and element.get(NIL) not in ("true", "1"):
        (probe := etree.Element("v")).text = as_text(element).strip()
        if not _schema(shape.simple).validate(probe):
            raise ValueError(f"{probe.text!r} is not an xsd:{shape.simple}")
    return element


@cache
def _schema(simple: str) -> etree.XMLSchema:
    return etree.XMLSchema(read_xml(f'<x:schema xmlns:x="{XSD}"><x:element name="v" type="x:{simple}"/></x:schema>'))
