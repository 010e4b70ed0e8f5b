"""The tokens of XPath 1.0. lxml compiles an expression, but does not say what is in it."""

import re
from typing import Final

_NAME: Final = r"[^\W\d][\w.\-\u00b7\u0300-\u036f]*"
TOKEN: Final = re.compile(
    rf"""\s*(?:'[^']*'|"[^"]*"|(?P<number>\d+\.?\d*|\.\d+)|\$(?P<variable>{_NAME}(?::{_NAME})?)"""
    rf"|(?P<name>{_NAME}(?::(?:{_NAME}|\*))?)|::|//|\.\.|[!<>]=|\S)"
)
_NODE_TESTS: Final = ("node", "text", "comment", "processing-instruction")
TEXT_OF: Final = "text-of"
_TAKE_TEXTS: Final = (
    "string", "concat", "starts-with", "contains", "substring", "substring-before", "substring-after", "string-length",
    "normalize-space", "translate",
)  # fmt: skip


def needs_context(text: str) -> bool:
    """Whether a path starts at the context node, outside every predicate."""
    tokens = list(TOKEN.finditer(text))
    words = [token[0].strip() for token in tokens]
    depth, wants_operand = 0, True
    for token, previous, word, following in zip(tokens, ["", *words], words, [*words[1:], ""], strict=False):
        is_step = bool(token["name"]) and (following != "(" or word in _NODE_TESTS)
        begins = wants_operand and not depth and previous not in ("/", "//", "::", "@")
        if begins and (is_step or word in ("*", ".", "..", "@", "/", "//")):
            return True
        depth += (word == "[") - (word == "]")
        if token["name"] or word == "*":
            wants_operand = not wants_operand
        else:
            wants_operand = not (token["number"] or token["variable"] or word[0] in "'\").]")
    return False


def with_texts(text: str) -> str:
    """Has `TEXT_OF` around each argument that a function takes as a string. libxml2 writes 5000000000 as 5e+09."""
    pieces: list[str] = []
    calls: list[tuple[str, int]] = []
    """For each open bracket, the word before it and where its latest argument starts."""
    for token in TOKEN.finditer(text):
        word, previous = token[0].strip(), pieces[-1].strip() if pieces else ""
        if word in (",", ")"):
            function, start = calls.pop()
            if function in _TAKE_TEXTS and previous not in ("(", "/", ".."):  # lxml cannot pass a document's root.
                pieces[start:] = [f"{TEXT_OF}({''.join(pieces[start:])})"]
            previous = "" if function == "substring" else function
        pieces.append(token[0])
        if word in (",", "("):
            calls.append((previous, len(pieces)))
    return "".join(pieces)
