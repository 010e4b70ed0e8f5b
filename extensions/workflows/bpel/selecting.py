"""XPath 1.0 over a process's variables."""

from functools import cached_property
from typing import Any

from lxml import etree
from msgspec import Struct

from geeg.extensions.documents.xml_text import Element, read_xml
from geeg.extensions.workflows.bpel.tokens import TEXT_OF, with_texts
from geeg.extensions.workflows.bpel.values import Shape, as_text
from geeg.extensions.workflows.expressions import Variables
from geeg.extensions.workflows.plan import Fault

_NUMBERS = ("float", "int", "short", "byte", "unsignedInt", "unsignedShort", "unsignedByte")
"""The types whose every value XPath's numbers hold. Any other simple one is given to it as a string."""


class Place(Struct, omit_defaults=True):
    """A variable that is not a message, or a part of one that is, or what a query finds in it."""

    variable: str
    part: str
    shape: Shape
    query: "XPath | None" = None


class XPath(Struct, omit_defaults=True, dict=True):
    text: str
    """With each variable and each property as `$v0`, `$v1`, and so on."""
    prefixes: dict[str, str] = {}
    bound: list[Place | str] = []
    """What each of those is. A string names a link."""
    flaw: str = ""
    """Why it cannot be evaluated, if the standard makes that a fault and not a refusal."""

    @cached_property
    def compiled(self) -> etree.XPath:
        functions: Any = {(None, TEXT_OF): lambda context, value: as_text(value)}
        return etree.XPath(with_texts(self.text), namespaces=self.prefixes, extensions=functions, regexp=False)

    def variables(self) -> list[str]:
        return [name for each in self.bound for name in ([each] if isinstance(each, str) else variables_of(each))]


def variables_of(place: Place) -> list[str]:
    return [place.variable, *(place.query.variables() if place.query else ())]


class Documents:
    """The variables of one evaluation, each parsed once."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._roots: dict[tuple[str, str], Element] = {}

    def root(self, place: Place, creates: bool = False) -> Element:
        if (key := (place.variable, place.part)) not in self._roots:
            text = self._variables.get(place.variable)
            if place.part and text is not None:
                text = text.get(place.part)
            if text is None and not creates:
                raise Fault("uninitializedVariable", f"{'.'.join(filter(None, key))} has no value")
            self._roots[key] = etree.Element(place.shape.tag) if text is None else read_xml(text)
        return self._roots[key]

    def select(self, place: Place, creates: bool = False) -> Any:
        root = self.root(place, creates)
        return self.evaluate(place.query, root) if place.query else [root]

    def evaluate(self, xpath: XPath, context: Element | None = None, is_target: bool = False) -> Any:
        """A bool, a float, a string, or a list of nodes. Those from another document than the context's are copies.

        In the path of a copy's target, the context is the first variable.
        """
        if xpath.flaw:
            raise Fault("subLanguageExecutionFault", xpath.flaw)
        values: dict[str, Any] = {}
        faults = []
        for index, each in enumerate(xpath.bound):
            try:
                values[f"v{index}"] = context if is_target and not index else self._value(each)
            except Fault as fault:  # It is one only if the expression comes to need it.
                faults.append(fault)
        if context is None:  # No path starts there, and the nodes of its document keep their ancestors' prefixes.
            context = next((each for each in values.values() if etree.iselement(each)), etree.Element("none"))
        try:
            return xpath.compiled(context, **values)
        except etree.XPathError as error:
            raise faults[0] if faults else Fault("subLanguageExecutionFault", str(error)) from None

    def _value(self, bound: Place | str) -> Any:
        if isinstance(bound, str):
            return self._variables[bound]
        if bound.query:
            node = one_of(self.select(bound))
            return node if isinstance(node, etree._Element | bool | float) else str(node)
        root, simple = self.root(bound), "" if bound.shape.is_element else bound.shape.simple
        if simple == "boolean":
            return as_text(root).strip() in ("true", "1")
        if simple in _NUMBERS:
            try:
                return float(as_text(root))
            except ValueError:
                return float("nan")
        return as_text(root) if simple else root


def one_of(result: Any) -> Any:
    if not isinstance(result, list):
        return result
    if len(result) != 1 or isinstance(result[0], tuple):
        raise Fault("selectionFailure", f"{len(result)} nodes were selected, where one is needed")
    return result[0]
