"""JSON Schema's regular expressions are ECMAScript's. In Python's, `^\\d+$` would also match "٣" and "3\\n"."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import groupby

_ESCAPE = (
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[upP]\{[^}]*\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|0(?!\d)|.)"
)
_OUTSIDE = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:<\w+>|<?[=!]|:)?|\{{,|[*+?}}]\+|[.$]", re.DOTALL)
_INSIDE = re.compile(rf"{_ESCAPE}|[\[&|~]", re.DOTALL)
_WHOLE = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]", "[]": "(?!)", "[^]": "(?s:.)", "{,": r"\{,", r"\B": r"(?!\b)"}
_LONG_NAMES = {"Letter": "L", "Mark": "M", "Number": "N", "Punctuation": "P", "Symbol": "S", "digit": "Nd"}
_SPACES = "\t\n\v\f\r\u2028\u2029\ufeff"


class Pattern(str):
    """In Python's syntax. A message shows it as it was written."""

    written: str

    def __repr__(self) -> str:
        return repr(self.written)


def translated(written: str, serial: int = 0) -> Pattern:
    """Raises `re.error`. Patterns with different serial numbers stay different keys."""
    text = _OUTSIDE.sub(_outside, written)
    re.compile(text)
    pattern = Pattern(f"(?a:{text})(?#{serial})")
    pattern.written = written
    return pattern


def _outside(match: re.Match[str]) -> str:
    token = match[0]
    if token in _WHOLE:
        return _WHOLE[token]
    if token[0] == "[":
        return f"[{_INSIDE.sub(_inside, token[1:-1])}]"
    if token[0] == "\\":
        return f"[{_inside(match)}]" if token[1] in "sSpP" else _inside(match)
    if token == "(?" or token[-1] == "+":
        raise re.error(f"{token} is not ECMAScript's")
    return "(?:" if token[-1] == ">" else token


def _inside(match: re.Match[str]) -> str:
    token = match[0]
    if len(token) == 1:
        return "\\" + token
    letter, rest = token[1], token[2:]
    if letter in "sS" or (letter in "pP" and rest):
        return _class(token[1:])
    if letter == "c" and rest:
        return _character(ord(rest) % 32)
    if letter == "u" and rest.startswith("{") and re.fullmatch(r"\{[0-9a-fA-F]{1,6}\}", rest):
        return _character(int(rest[1:-1], 16))
    if letter == "u" and re.fullmatch(r"[0-9a-fA-F]{4}\\u[0-9a-fA-F]{4}", rest):
        return _character(ord(bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")))
    if letter.isalnum() and letter not in "0bdDfnrtuvwWx":
        raise re.error(f"{token} is not supported")
    return token


def _character(code: int) -> str:
    return f"\\U{code:08x}"


@cache
def _class(name: str) -> str:
    """The ranges of `s`, of a general category such as `p{Lu}`, or in capitals of all else."""
    category = _LONG_NAMES.get(name[2:-1], name[2:-1])
    if name[0] in "sS":
        return _ranges(lambda each: each in _SPACES or unicodedata.category(each) == "Zs", name == "s")
    if not re.fullmatch("L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfson]?", category):
        raise re.error(f"\\{name} is not supported: name a general category, as in \\p{{Lu}}")
    return _ranges(lambda each: unicodedata.category(each).startswith(category), name[0] == "p")


def _ranges(test: Callable[[str], bool], wanted: bool) -> str:
    ranges, start = [], 0
    for passes, run in groupby(map(test, map(chr, range(sys.maxunicode + 1)))):
        end = start + len(list(run))
        if passes == wanted:
            ranges.append(f"{_character(start)}-{_character(end - 1)}")
        start = end
    return "".join(ranges)
