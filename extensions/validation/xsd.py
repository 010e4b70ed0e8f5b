"""XML Schema 1.0, by libxml2. The worker imports this."""

import re
from collections.abc import Callable
from typing import Any, cast

from lxml import etree

from geeg.extensions.documents import Unfit
from geeg.extensions.documents.xml_text import Element, check_memory, name_of, read_xml, refuse_at
from geeg.extensions.validation.faults import breach

_XS = "{http://www.w3.org/2001/XMLSchema}"
_ATTRIBUTE = re.compile(r"Element '[^']*', attribute '([^']*)'")
_PREFIXED_STEP = re.compile(r"(?<=/)[^/\[]+:[^/\[]+")


def compiled(source: bytes | str) -> Callable[[bytes], bytes]:
    root = read_xml(source)
    if root.tag != f"{_XS}schema":
        refuse_at(root, f"{name_of(root)} is not a schema element of {_XS[1:-1]}")
    for element in root.iter(*(_XS + name for name in ("include", "import", "redefine", "override"))):
        if any(etree.QName(name).localname == "schemaLocation" for name in element.attrib):
            refuse_at(element, f"{name_of(element)} would read another document")
    _check_identifiers(root)
    try:
        schema = etree.XMLSchema(root)
    except etree.XMLSchemaParseError as error:
        first = _first(error.error_log)
        raise Unfit(f"line {first.line}: {first.message}") from None

    def validate(body: bytes) -> bytes:
        document = read_xml(body)
        try:
            if schema.validate(document) or (_trim(document, schema.error_log) and schema.validate(document)):
                return b""
        except etree.XMLSchemaValidateError:
            raise Unfit(f"it cannot be checked: {_first(schema.error_log).message}") from None
        first = _first(schema.error_log)
        rule = first.type_name.removeprefix("SCHEMAV_").lower()
        rule = re.sub(r"(?<=\d)_(?=\d)|_(?=\d)", ".", rule).replace("_", "-")
        raise breach(_path(document, first.path), rule, first.message)

    return validate


def _check_identifiers(root: Element) -> None:
    """libxml2 never checks that an IDREF leads somewhere, or that the IDs in elements differ."""
    for element in root.iter(f"{_XS}*"):
        for name in " ".join(element.get(key, "") for key in ("type", "base", "itemType", "memberTypes")).split():
            prefix, _, local = name.rpartition(":")
            is_unchecked = local in ("IDREF", "IDREFS") or (local == "ID" and element.tag == f"{_XS}element")
            if is_unchecked and element.nsmap.get(prefix or None) == _XS[1:-1]:
                refuse_at(element, f"{name} cannot be checked here; use xs:key and xs:keyref")


def _trim(root: Element, log: Any) -> bool:
    """libxml2 refuses spaces round a date and the like, which XSD ignores. Gives whether it removed any.

    Any text is a string, so a type for which a text has the wrong form is one that ignores them.
    """
    for index, error in enumerate(log.filter_from_errors()):
        if not error.type_name.endswith("DATATYPE_VALID_1_2_1") or (element := _found(root, error.path)) is None:
            return index > 0
        attribute = _ATTRIBUTE.match(error.message)
        text = element.get(attribute[1], "") if attribute else "".join(element.xpath("text()"))
        if (trimmed := text.strip(" \t\r\n")) == text:
            return index > 0
        if attribute:
            element.set(attribute[1], trimmed)
        else:
            element.text = trimmed
            for comment in element:
                comment.tail = None
    return True


def _first(log: Any) -> Any:
    check_memory(log)
    return log.filter_from_errors()[0]


def _found(root: Element, reported: str | None) -> Element | None:
    try:
        [element] = root.xpath(_PREFIXED_STEP.sub(r"*[name()='\g<0>']", reported or "/*"))
    except (ValueError, etree.XPathError):  # libxml2 cuts long names short.
        return None
    return cast(Element, element)


def _path(root: Element, reported: str | None) -> str:
    """With names throughout. libxml2 writes `*` for each element of a default namespace."""
    if (element := _found(root, reported)) is None:
        return reported or "/"
    steps = []
    for each in (element, *element.iterancestors()):
        earlier = len(list(each.itersiblings(str(each.tag), preceding=True)))
        is_alone = not earlier and next(each.itersiblings(str(each.tag)), None) is None
        steps.append(name_of(each) if is_alone else f"{name_of(each)}[{earlier + 1}]")
    return "/" + "/".join(reversed(steps))
