"""XSLT 1.0, by libxslt. The worker imports this.

What reaches outside the body is refused when a stylesheet is compiled, and denied again when it runs.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from lxml import etree

from geeg.extensions.documents import Unfit
from geeg.extensions.documents.limits import MAX_DEPTH, MAX_DOCUMENT, check_size
from geeg.extensions.documents.xml_text import Element, check_memory, is_too_deep, name_of, read_xml, refuse_at

_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_INSTRUCTIONS = """apply-imports apply-templates attribute attribute-set call-template choose comment copy copy-of
    decimal-format element fallback for-each if key message namespace-alias number otherwise output param preserve-space
    processing-instruction sort strip-space stylesheet template text transform value-of variable when with-param"""
_EXPRESSIONS = {"select", "test", "match", "use", "count", "from", "value"}
_STANDARD = """boolean ceiling concat contains count current element-available false floor format-number
    function-available generate-id id key lang last local-name name namespace-uri normalize-space not number position
    round starts-with string string-length substring substring-after substring-before sum system-property translate
    true unparsed-entity-uri comment node processing-instruction text and or div mod"""
_FUNCTIONS = {
    None: _STANDARD.split(),
    "http://exslt.org/common": ["node-set", "object-type"],
    "http://exslt.org/math": ["abs", "highest", "lowest", "max", "min", "power", "sqrt"],
    "http://exslt.org/sets": ["difference", "distinct", "has-same-node", "intersection", "leading", "trailing"],
    "http://exslt.org/strings": ["align", "concat", "replace", "split", "tokenize"],
}
"""What may come before a bracket. None of it reads a document, the clock or chance, or evaluates a text."""
_LITERAL = r"""'[^']*'|"[^"]*\""""
_NAME = r"[^\W\d][\w.\-·]*+"
_TOKEN = re.compile(rf"{_LITERAL}|(?:({_NAME}):)?({_NAME})(\s*\()?")
_VARIABLE = re.compile(rf"{_LITERAL}|\$(?:{_NAME}:)?({_NAME})")
_QUOTED = re.compile(_LITERAL)
_MARKUP = re.compile(rf"""(<!--.*?-->|<\?.*?>|<!\[CDATA\[.*?\]\]>)|(<(?:{_LITERAL}|[^>])*+>)""", re.DOTALL)
_BRACED = re.compile(rf"""\{{\{{|\{{((?:{_LITERAL}|[^}}'"])*+)\}}""")


def compiled(source: bytes | str) -> Callable[[bytes], bytes]:
    root = read_xml(source)
    _inspect(root)
    stylesheet, check_for_loss = _stylesheet(root), _loss_check(root)

    def transform(body: bytes) -> bytes:
        document = read_xml(body)
        try:
            result = stylesheet(document.getroottree())
        except etree.XSLTApplyError as error:
            raise Unfit(f"the stylesheet stopped: {_account(stylesheet.error_log, error)}") from None
        check_memory(stylesheet.error_log)
        output = bytes(result)
        check_size("the output", len(output), MAX_DOCUMENT)
        if (top := result.getroot()) is not None and is_too_deep(top, len(output)):
            raise Unfit(f"the output is nested more than {MAX_DEPTH} deep")
        if check_for_loss:
            check_for_loss(document, output)
        return output

    return transform


def _stylesheet(root: Element) -> Any:
    try:
        return etree.XSLT(root, regexp=False, access_control=etree.XSLTAccessControl.DENY_ALL)
    except etree.XSLTParseError as error:
        raise Unfit(_account(error.error_log, error)) from None


def _account(log: Any, error: Exception) -> str:
    check_memory(log)
    if any("infinite template recursion" in entry.message for entry in log):
        return "its templates recurse too deeply"
    line = next((entry.line for entry in log if entry.line > 0), None)
    return f"line {line}: {error}" if line else str(error)


def _inspect(root: Element) -> None:
    if root.get("version" if root.tag in (f"{_XSL}stylesheet", f"{_XSL}transform") else f"{_XSL}version") != "1.0":
        refuse_at(root, f"{name_of(root)} is not a stylesheet of version 1.0")
    extending = set()
    templates = {each.get("name", "").rpartition(":")[2] for each in root.iterfind(f"{_XSL}template")}
    variables = {each.get("name", "").rpartition(":")[2] for each in root.iter(f"{_XSL}variable", f"{_XSL}param")}
    for element in root.iter(etree.Element):
        name = etree.QName(element)
        is_instruction = name.text.startswith(_XSL)
        prefixes = element.get(f"{'' if is_instruction else _XSL}extension-element-prefixes", "").split()
        extending |= {element.nsmap.get(None if prefix == "#default" else prefix) for prefix in prefixes}
        if is_instruction and name.localname in ("include", "import", "document", "result-document"):
            refuse_at(element, f"{name_of(element)} would read or write another document")
        if is_instruction and name.localname not in _INSTRUCTIONS.split():
            refuse_at(element, f"XSLT 1.0 has no {name_of(element)}")
        if element.tag == f"{_XSL}call-template" and element.get("name", "").rpartition(":")[2] not in templates:
            refuse_at(element, f"no template has the name {element.get('name')!r}")
        if name.namespace and (name.namespace in extending or name.namespace.startswith("http://exslt.org/")):
            refuse_at(element, f"{name_of(element)} is an extension element, and none is allowed")
        if is_instruction and name.localname == "output":
            _check_output(element)
        for expression in _expressions(element, is_instruction):
            _check_calls(element, expression)
            _check_names(element, expression, variables)


def _expressions(element: Element, is_instruction: bool) -> Iterator[str]:
    for name, text in element.attrib.items():
        yield from [text] if is_instruction and name in _EXPRESSIONS else _BRACED.findall(text)


def _check_calls(element: Element, expression: str) -> None:
    for prefix, name, bracket in _TOKEN.findall(expression):
        if bracket and name not in _FUNCTIONS.get(element.nsmap.get(prefix, "") if prefix else None, ()):
            refuse_at(element, f"the function {prefix}{':' * bool(prefix)}{name}() is not allowed")


def _check_names(element: Element, expression: str, variables: set[str]) -> None:
    """libxslt would find these only when a message reached them."""
    for name in _VARIABLE.findall(expression):
        if name and name not in variables:
            refuse_at(element, f"no variable has the name {name!r}")
    for prefix, _, _ in _TOKEN.findall(expression):
        if prefix and prefix != "xml" and prefix not in element.nsmap:
            refuse_at(element, f"the prefix {prefix!r} is not declared")


def _check_output(output: Element) -> None:
    """libxslt would write some other way, and say nothing."""
    if output.get("method", "xml") not in ("xml", "html", "text"):
        refuse_at(output, f"there is no method {output.get('method')!r}")
    encoding = output.get("encoding", "UTF-8")
    try:
        codecs.lookup(encoding)
        etree.tostring(etree.Element("a"), encoding=encoding).decode("latin-1")
    except (LookupError, AttributeError):
        refuse_at(output, f"the encoding {encoding!r} cannot be written")


def _loss_check(root: Element) -> Callable[[Element, bytes], None] | None:
    """libxslt writes `&#...;` for what the output's encoding lacks, even where that is not a reference."""
    declared = {name: text for output in root.iterfind(f"{_XSL}output") for name, text in output.attrib.items()}
    encoding = declared.get("encoding", "UTF-8")
    if codecs.lookup(encoding).name.startswith("utf"):
        return None
    for output in (root := deepcopy(root)).iterfind(f"{_XSL}output"):
        output.set("encoding", "UTF-8")
    in_unicode = _stylesheet(root)

    def check(document: Element, output: bytes) -> None:
        if "&#" in output.decode(encoding, "replace"):
            text = bytes(in_unicode(document.getroottree())).decode()
            if declared.get("method") != "text":
                text = "".join(whole or _QUOTED.sub("", tag) for whole, tag in _MARKUP.findall(text))
            try:
                text.encode(encoding)
            except UnicodeEncodeError as error:
                raise Unfit(f"the output has {text[error.start]!r}, which {encoding} lacks") from None

    return check
