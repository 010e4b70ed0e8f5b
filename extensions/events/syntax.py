"""Reads the text form of a filter."""

import json
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from itertools import islice
from math import inf
from typing import NoReturn

from geeg.extensions.events.errors import FilterError
from geeg.extensions.events.trees import FALSE, TRUE, Tree
from geeg.extensions.events.values import BOOLEAN, KINDS, LONGEST_NAME, MOST_DIGITS, TEXT, Value, is_name, plain

LONGEST = 100_000
MOST_TESTS = 1000
DEEPEST = 32

WORD = re.compile(r"[^\W\d][\w.]*")
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "inf": inf, "+inf": inf, "-inf": -inf}
KEYWORDS = frozenset(["and", "or", "not", "in", "has", "starts", "with", "between", "nan", *_CONSTANTS])

_TOKEN = re.compile(
    rf"""{WORD.pattern} | [<>=!]=? | [-+]?\.?\w(?:[\w.]|(?<=[eE])[-+])*+
    | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'? | `(?:[^`]|``)*+`? | [^\s\ufeff]""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"[-+]?(?:(\d++(?:_\d++)*+)|(?:\d++(?:_\d++)*+\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)", re.ASCII)
_CLOSED_NAME = re.compile(r"`(?:[^`]|``)*+`")
_QUOTES = re.compile(r"""\\.|["']""", re.DOTALL)
_AS_JSON = {"\\'": "'", '"': '\\"', "'": '"'}
_MIRRORED = {"=": "=", "==": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_END = " "
_read_json = json.JSONDecoder(strict=False).decode


def parse(text: str, kinds: Mapping[str, str] | None = None) -> Tree:
    """Raises `FilterError`. With `kinds`, those are the only attributes, and each is compared only with its kind."""
    if len(text) > LONGEST:
        raise FilterError(f"a filter has at most {LONGEST:,} characters", text[: LONGEST + 40], LONGEST)
    parser = _Parser(text, kinds)
    tree = parser.joined("or", parser.conjunction, 0)
    if parser.words[parser.at] is not _END:
        parser.expected("`and`, `or` or the end")
    return tree


class _Parser:
    """`at` is the number of the next token. A token's position is worked out only for an error."""

    __slots__ = ("at", "kinds", "tests", "text", "tokens", "words")

    def __init__(self, text: str, kinds: Mapping[str, str] | None) -> None:
        self.text, self.kinds, self.at, self.tests = text, kinds, 0, 0
        self.tokens: list[str] = [*_TOKEN.findall(text), _END]
        self.words = [*map(str.lower, self.tokens[:-1]), _END]

    def fail(self, reason: str, at: int) -> NoReturn:
        token = next(islice(_TOKEN.finditer(self.text), at, None), None)
        raise FilterError(reason, self.text, token.start() if token else len(self.text)) from None

    def expected(self, what: str) -> NoReturn:
        token = self.tokens[self.at]
        self.fail(f"expected {what}, but found {'the end' if token is _END else repr(token[:40])}", self.at)

    def take(self, word: str) -> None:
        if self.words[self.at] != word:
            self.expected(f"`{word}`")
        self.at += 1

    def joined(self, word: str, part: Callable[[int], Tree], depth: int) -> Tree:
        parts = [part(depth)]
        while self.words[self.at] == word:
            self.at += 1
            parts.append(part(depth))
        return parts[0] if len(parts) == 1 else (word, tuple(parts))

    def conjunction(self, depth: int) -> Tree:
        return self.joined("and", self.term, depth)

    def term(self, depth: int) -> Tree:
        word = self.words[self.at]
        if word not in KEYWORDS and (word[0].isalpha() or word[0] in "_`"):
            return self.test(self.name())
        if word in ("not", "("):
            if depth == DEEPEST:
                self.fail(f"a filter nests at most {DEEPEST} deep", self.at)
            self.at += 1
            if word == "not":
                return "not", self.term(depth + 1)
            tree = self.joined("or", self.conjunction, depth + 1)
            self.take(")")
            return tree
        if word == "has":
            self.at += 1
            return self.counted(("has", self.name()), self.at - 1)
        if word in ("true", "false") and self.words[self.at + 1] not in _MIRRORED:
            self.at += 1
            return TRUE if word == "true" else FALSE
        return self.mirrored()

    def mirrored(self) -> Tree:
        """A comparison that starts with its value, and may go on as a chain."""
        at, value = self.at, self.value("a test")
        if (operator := _MIRRORED.get(self.words[self.at])) is None:
            self.expected("a comparison")
        self.at += 1
        first = self.comparison(operator, name := self.name(), value, at)
        return ("and", (first, self.test(name))) if self.words[self.at] in _MIRRORED else first

    def test(self, name: str) -> Tree:
        word = self.words[self.at]
        self.at += 1
        if word in _MIRRORED:
            return self.comparison("=" if word == "==" else word, name, self.value(), self.at - 1)
        if word == "in":
            return self.membership("in", name)
        if word == "not":
            self.take("in")
            return self.membership("not in", name)
        if word == "starts":
            self.take("with")
            return self.comparison("starts with", name, self.value(), self.at - 1)
        if word == "between":
            low = self.comparison(">=", name, self.value(), self.at - 1)
            self.take("and")
            return "and", (low, self.comparison("<=", name, self.value(), self.at - 1))
        self.at -= 1
        self.expected("a comparison, `in`, `not in`, `between` or `starts with`")

    def comparison(self, operator: str, name: str, value: Value, at: int) -> Tree:
        kind = self.kind(name, value, at)
        if kind is not TEXT and operator == "starts with":
            self.fail(f"only a text has a prefix, and this is {kind}", at)
        if kind is BOOLEAN and operator not in ("=", "!="):
            self.fail("booleans have no order", at)
        return self.counted((operator, name, kind, value), at)

    def membership(self, operator: str, name: str) -> Tree:
        if (closer := _CLOSERS.get(self.words[start := self.at])) is None:
            self.expected("`{`")
        self.at += 1
        values, kind = set(), None
        while self.words[self.at] != closer:
            values.add(value := self.value())
            if self.kind(name, value, self.at - 1) is not (kind := kind or KINDS[type(value)]):
                self.fail(f"a set holds one kind of value, and this is not {kind}", self.at - 1)
            if self.words[self.at] == ",":
                self.at += 1
            elif self.words[self.at] != closer:
                self.expected(f"`,` or `{closer}`")
        self.at += 1
        empty = FALSE if operator == "in" else ("has", name)
        return self.counted((operator, name, kind, frozenset(values)) if values else empty, start)

    def counted(self, test: Tree, at: int) -> Tree:
        self.tests += 1
        if self.tests > MOST_TESTS:
            self.fail(f"a filter has at most {MOST_TESTS:,} tests; a set counts as one", at)
        return test

    def kind(self, name: str, value: Value, at: int) -> str:
        kind = KINDS[type(value)]
        if self.kinds is not None and self.kinds[name] is not kind:
            self.fail(f"{name!r} is {self.kinds[name]}, and this is {kind}", at)
        return kind

    def name(self) -> str:
        name = self.tokens[self.at]
        if name[0] == "`":
            if not _CLOSED_NAME.fullmatch(name) or not is_name(name := name[1:-1].replace("``", "`")):
                self.fail(f"a name has 1 to {LONGEST_NAME} characters, and a backtick on each side", self.at)
        elif self.words[self.at] in KEYWORDS or not WORD.match(name) or len(name) > LONGEST_NAME:
            self.expected("an attribute")
        if self.kinds is not None and name not in self.kinds:
            self.fail(unknown(name, self.kinds), self.at)
        self.at += 1
        return name

    def value(self, what: str = "a value") -> Value:
        token, word = self.tokens[self.at], self.words[self.at]
        value: Value
        if number := _NUMBER.fullmatch(token):
            if len(token) > MOST_DIGITS + (token[0] in "+-"):
                self.fail(f"a number has at most {MOST_DIGITS:,} digits", self.at)
            value = int(token) if number[1] else float(token)
            if value in (inf, -inf):
                self.fail("this is too large for a float; write `inf`, or an integer", self.at)
        elif token[0] in "\"'":
            value = self.quoted(token)
        elif word in _CONSTANTS:
            value = _CONSTANTS[word]
        elif word == "nan":
            self.fail("nothing equals NaN or is ordered with it, so a filter cannot name it", self.at)
        else:
            self.expected(f"{what} (a text needs quotes)" if WORD.match(token) and word not in KEYWORDS else what)
        self.at += 1
        return value

    def quoted(self, token: str) -> Value:
        if token[0] == "'" or "\\'" in token:
            changes = _AS_JSON if token[0] == "'" else {"\\'": "'"}
            token = _QUOTES.sub(lambda found: changes.get(found[0], found[0]), token)
        try:
            return plain(_read_json(token))
        except json.JSONDecodeError as error:
            is_open = error.msg.startswith("Unterminated")
            self.fail("this text has no closing quote" if is_open else "this text has an unknown escape", self.at)
        except ValueError as error:
            self.fail(f"a filter cannot name {error}", self.at)


def unknown(name: object, kinds: Mapping[str, object]) -> str:
    near = get_close_matches(str(name)[:LONGEST_NAME], kinds, 1)
    return f"the space has no attribute {name!r:.80}" + (f" (did you mean {near[0]!r}?)" if near else "")
