"""Writes a filter's canonical text, which is how it is stored and sent."""

import json

from geeg.extensions.events.syntax import KEYWORDS, WORD
from geeg.extensions.events.trees import FALSE, TRUE, Tree
from geeg.extensions.events.values import Value, is_float

_DUAL = {"and": "or", "or": "and"}
_EMPTY = {"and": "true", "or": "false"}
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def canonical(tree: Tree) -> tuple[str, Tree]:
    """Its text, and the tree of that text: flat, sorted, and with no repeat, double negation or inner constant."""
    match tree:
        case ("and" | "or") as word, parts:
            return _joined(word, parts)
        case "not", part:
            text, part = canonical(part)
            if part in (TRUE, FALSE):
                return canonical(FALSE if part == TRUE else TRUE)
            if part[0] == "not":
                return canonical(part[1])
            return f"not ({text})" if part[0] in _DUAL else f"not {text}", ("not", part)
        case "has", name:
            return f"has {name_text(name)}", tree
        case ("in" | "not in") as operator, name, kind, values:
            if len(values) == 1:
                return canonical(("=" if operator == "in" else "!=", name, kind, *values))
            return f"{name_text(name)} {operator} {{{', '.join(map(value_text, sorted(values)))}}}", tree
    return f"{name_text(tree[1])} {tree[0]} {value_text(tree[3])}", tree


def _joined(word: str, parts: tuple[Tree, ...]) -> tuple[str, Tree]:
    found: dict[str, Tree] = {}
    for text, part in map(canonical, parts):
        if part == (_DUAL[word], ()):
            return text, part
        found.update(map(canonical, part[1]) if part[0] == word else [(text, part)])
    if len(found) == 1:
        return found.popitem()
    texts = sorted(found)
    joined = f" {word} ".join([f"({text})" if found[text][0] == "or" else text for text in texts])
    return joined or _EMPTY[word], (word, tuple(map(found.__getitem__, texts)))


def name_text(name: str) -> str:
    is_bare = name.isascii() and WORD.fullmatch(name) and name.lower() not in KEYWORDS
    return name if is_bare else f"`{name.replace('`', '``')}`"


def value_text(value: Value) -> str:
    """Equal numbers have one text."""
    if isinstance(value, str | bool):
        return _quoted(value)
    if not is_float(value) or (abs(value) < 2**64 and value == int(value)):
        return str(int(value))
    return repr(float(value))
