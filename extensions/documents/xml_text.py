"""Reads XML in its declared encoding. A DOCTYPE is refused before the parser sees it, so no entity is ever defined."""

import codecs
import re
from typing import Any, NoReturn, TypeAlias

from lxml import etree

from geeg.extensions.documents.limits import MAX_DEPTH, TOO_DEEP, Unfit

Element: TypeAlias = etree._Element

_WIDE = (
    ("utf-32-be", (codecs.BOM_UTF32_BE, b"\0\0\0<")),
    ("utf-32-le", (codecs.BOM_UTF32_LE, b"<\0\0\0")),
    ("utf-16-be", (codecs.BOM_UTF16_BE, b"\0<")),
    ("utf-16-le", (codecs.BOM_UTF16_LE, b"<\0")),
    ("utf-8", (codecs.BOM_UTF8,)),
)
"""The starts that decide an encoding."""
_STARTS = tuple(start for _, starts in _WIDE for start in starts)
_EBCDIC = "<?xm".encode("cp037")
_ALIASES = {
    "iso-10646-ucs-2": "utf-16",
    "iso-10646-ucs-4": "utf-32",
    "ucs-2": "utf-16",
    "ucs-4": "utf-32",
    "windows-31j": "cp932",
    "windows-874": "cp874",
    "ibm00858": "cp858",
    "ibm01140": "cp1140",
    "latin-9": "iso8859-15",
}
_NOT_CHARACTER_SETS = {"charmap", "idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-8-sig"}
_DECLARATION = re.compile(r"""<\?xml\s[^>]*?\bencoding\s*=\s*["']([^"'>]*)["']""")
_DOCTYPE = re.compile(r"(?:[^<]++|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)
_PAST_THE_DEPTH = etree.XPath(f"boolean({'/*' * (MAX_DEPTH + 1)})")


class _NoResources(etree.Resolver):
    def resolve(self, *_: Any) -> NoReturn:
        raise Unfit("it refers to another document")


_PARSER = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
_PARSER.resolvers.add(_NoResources())


def read_xml(data: bytes | str) -> Element:
    """Text is already decoded, so its declared encoding is ignored."""
    try:
        text = (data if isinstance(data, str) else _decoded(data)).removeprefix("\ufeff")
        if "<!DOCTYPE" in text and _DOCTYPE.match(text):
            raise Unfit("it has a DOCTYPE, which is not allowed")
        root = etree.fromstring(text.encode(), _PARSER)
    except UnicodeError as error:
        raise Unfit(f"it is not XML: {error}") from None
    except etree.XMLSyntaxError as error:
        check_memory(_PARSER.error_log)
        raise Unfit(TOO_DEEP if "Excessive depth" in error.msg else f"it is not XML: {error.msg}") from None
    if is_too_deep(root, len(text)):
        raise Unfit(TOO_DEEP)
    return root


def is_too_deep(root: Element, size: int) -> bool:
    return size > 7 * MAX_DEPTH and bool(_PAST_THE_DEPTH(root))


def check_memory(log: Any) -> None:
    """libxml2 reports a lack of memory as one more error in the document."""
    if any(entry.type == etree.ErrorTypes.ERR_NO_MEMORY for entry in log):
        raise MemoryError


def refuse_at(element: Element, reason: str) -> NoReturn:
    raise Unfit(f"line {element.sourceline}: {reason}")


def name_of(element: Element) -> str:
    """As it is written."""
    name = etree.QName(element).localname
    return f"{element.prefix}:{name}" if element.prefix else name


def _decoded(data: bytes) -> str:
    if data.startswith(_STARTS):
        actual = next(codec for codec, starts in _WIDE if data.startswith(starts))
        text = data.decode(actual)
        found = _DECLARATION.match(text, text.startswith("\ufeff"))
        if found and _codec(found[1]) not in (actual, actual[:6]):
            raise Unfit(f"it declares the encoding {found[1]}, but is in {actual}")
        return text
    head = data.decode("cp037" if data.startswith(_EBCDIC) else "latin-1")
    if data.startswith(_EBCDIC):
        head = head.replace("Ü", '"')  # The Turkish code page moves the quotation mark.
    if not (found := _DECLARATION.match(head)):
        return data.decode()
    codec = _codec(found[1])
    if data[:5].decode(codec, "replace") != "<?xml":
        raise Unfit(f"it declares the encoding {found[1]}, but is not in it")
    return data.decode(codec)


def _codec(name: str) -> str:
    try:
        codec = codecs.lookup(_ALIASES.get(name.lower(), name)).name
        if codec not in _NOT_CHARACTER_SETS and "<".encode(codec):
            return codec
    except (LookupError, ValueError):
        pass
    raise Unfit(f"it declares the encoding {name!r}, which is unknown")
