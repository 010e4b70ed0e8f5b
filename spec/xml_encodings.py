"""The text of an XML document, by its first bytes and the encoding that it declares."""

import codecs
import re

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


class WrongEncoding(ValueError):
    """The declared encoding is unknown, or is not the document's."""


def decoded(data: bytes) -> str:
    """Raises `WrongEncoding`, or `UnicodeError` for bytes that the encoding lacks. It keeps a byte-order mark."""
    if data.startswith(_STARTS):
        actual = next(codec for codec, starts in _WIDE if data.startswith(starts))
        text = data.decode(actual)
        found = _DECLARATION.match(text, text.startswith("\ufeff"))
        if found and _codec(found[1]) not in (actual, actual[:6]):
            raise WrongEncoding(f"it declares the encoding {found[1]}, but is in {actual}")
        return text
    head = data.decode("cp037" if data.startswith(_EBCDIC) else "latin-1")
    if data.startswith(_EBCDIC):
        head = head.replace("Ü", '"')  # The Turkish code page moves the quotation mark.
    if not (found := _DECLARATION.match(head)):
        return data.decode()
    codec = _codec(found[1])
    if data[:5].decode(codec, "replace") != "<?xml":
        raise WrongEncoding(f"it declares the encoding {found[1]}, but is not in it")
    return data.decode(codec)


def _codec(name: str) -> str:
    try:
        codec = codecs.lookup(_ALIASES.get(name.lower(), name)).name
        if codec not in _NOT_CHARACTER_SETS and "<".encode(codec):
            return codec
    except (LookupError, ValueError):
        pass
    raise WrongEncoding(f"it declares the encoding {name!r}, which is unknown")
