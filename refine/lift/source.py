"""Finds a function's syntax tree, and makes sure that it is the tree of the code that runs."""

import ast
import dis
import linecache
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from geeg.spec.language.errors import ModelError, Span

Definition: TypeAlias = ast.FunctionDef | ast.Lambda
Codes: TypeAlias = dict[tuple[str, int], list[CodeType]]
"""By name and first line."""


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    where = Span(code.co_filename, code.co_firstlineno)
    for _ in range(2):
        lines = linecache.getlines(code.co_filename, function.__globals__)
        text, key = _text_of(code.co_filename, lines), (code.co_name, code.co_firstlineno)
        for node, codes in _candidates(text, code.co_filename, code.co_name == "<lambda>").get(key, ()):
            if _is_among(code, codes) or _is_among(code, _under_pytest(function, text).get(key, ())):
                return node
        linecache.checkcache(code.co_filename)  # The lines may be older than the function.
    if not lines:
        hint = "Define it in a file, or in a notebook cell that has no `%%time`."
        raise ModelError(f"the source of `{function.__name__}` cannot be found", where, hint)
    raise ModelError(f"`{function.__name__}` is not what its file now says", where, "Load the file again.")


_texts: dict[str, tuple[list[str], str]] = {}


def _text_of(file: str, lines: list[str]) -> str:
    """Joined, and hashed, once for each time that `linecache` reads the file, and not for each call that is lifted."""
    if file not in _texts or _texts[file][0] is not lines:
        _texts[file] = lines, "".join(lines)
    return _texts[file][1]


def span_of(node: Any, file: str) -> Span:
    line = linecache.getline(file, node.lineno).rstrip("\r\n").encode()
    end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
    return Span(file, node.lineno, *(len(line[:offset].decode(errors="replace")) for offset in (node.col_offset, end)))


@lru_cache(maxsize=64)
def _candidates(text: str, file: str, lambdas: bool) -> dict[tuple[str, int], list[tuple[Definition, list[CodeType]]]]:
    """The definitions in a file by name and first line, each with the code that the file gives that name and line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(text, file, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    codes = _codes_in(module)
    found: dict[tuple[str, int], list[tuple[Definition, list[CodeType]]]] = {}
    for node in ast.walk(tree) if lambdas else _statements(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            key = (getattr(node, "name", "<lambda>"), first)
            found.setdefault(key, []).append((node, codes.get(key, [])))
    return {key: nodes for key, nodes in found.items() if len(nodes) == 1}


def _under_pytest(function: FunctionType, text: str) -> Codes:
    """If pytest rewrote the asserts of a function's module, the code that it would make of this text."""
    names = function.__globals__
    if "@pytest_ar" not in names:
        return {}
    return _rewritten(text, function.__code__.co_filename, getattr(names.get("__loader__"), "config", None))


@lru_cache(maxsize=8)
def _rewritten(text: str, file: str, config: Any) -> Codes:
    from _pytest.assertion.rewrite import rewrite_asserts

    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
        rewrite_asserts(tree, text.encode(), file, config)
        return _codes_in(compile(tree, file, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True))


def _codes_in(module: CodeType) -> Codes:
    codes: Codes = {}
    for code in nested(module):
        codes.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return codes


def _statements(node: Any) -> Iterator[ast.AST]:
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, name, ()):
            yield child
            yield from _statements(child)


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def _is_among(code: CodeType, codes: Iterable[CodeType]) -> bool:
    return any(compiled == code or _outline(compiled) == _outline(code) for compiled in codes)


def _outline(code: CodeType) -> list[Any]:
    """A function's instructions, less what depends on whether it was compiled alone, as in a notebook."""
    kept = [i for i in dis.get_instructions(code) if i.opname not in ("PUSH_NULL", "EXTENDED_ARG")]
    outline: list[Any] = [code.co_varnames]
    for instruction in kept:
        operand = instruction.argval
        if instruction.opcode in dis.hasjrel:
            operand = sum(other.offset < operand for other in kept)
        elif isinstance(operand, CodeType):
            operand = _outline(operand)
        outline.append((instruction.opname.replace("LOAD_METHOD", "LOAD_ATTR"), type(operand), operand))
    return outline
