"""JMESPath, by the jmespath library, with exact numbers. The worker imports this."""

import re
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from geeg.extensions.documents import Unfit
from geeg.extensions.documents.json_text import Number, identity, read_json, write_json
from geeg.extensions.documents.limits import MAX_DEPTH, TOO_DEEP
from geeg.spec.user_files import Unreadable, json_text_of

_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_ENDLESS = Context(prec=34)
"""Rounds an average whose digits never end."""


def compiled(source: bytes | str) -> Callable[[bytes], bytes]:
    literals: list[Any] = []

    def numbered(quoted: re.Match[str]) -> str:
        """The library would read a literal's numbers as floats, so it gets only the literal's index."""
        try:
            if quoted[1] == '"':
                read_json(quoted[0])
            if quoted[1] != "`":
                return quoted[0]
            literals.append(read_json(quoted[2].replace("\\`", "`")))
        except Unfit as unfit:
            raise Unfit(f"character {quoted.start() + 1}: {unfit}") from None
        return f"`{len(literals) - 1}`"

    try:
        text = json_text_of(source.encode(errors="surrogatepass") if isinstance(source, str) else source)
        indexed = _QUOTED.sub(numbered, text)
        jmespath.compile(text)
        tree = jmespath.compile(indexed).parsed
    except Unreadable as error:
        raise Unfit(str(error)) from None
    except JMESPathError as error:
        cause = getattr(error, "message", None) or getattr(error, "msg", error)
        raise Unfit(f"character {(getattr(error, 'lex_position', 0) or 0) + 1}: {cause}") from None
    _inspect(tree, 1)
    interpreter = _Interpreter(literals)

    def transform(body: bytes) -> bytes:
        try:
            return write_json(interpreter.visit(tree, read_json(body)))
        except JMESPathTypeError as error:
            wanted = " or ".join(error.expected_types)
            raise Unfit(f"{error.function_name}() needs {wanted}, and got {error.current_value!r}") from None

    return transform


def _inspect(node: Any, depth: int) -> None:
    """Find now the faults that the library would find only when some body led to them."""
    if depth > MAX_DEPTH:
        raise Unfit(TOO_DEEP)
    children = node["children"]
    if node["type"] == "slice":
        if children[2] == 0:
            raise Unfit("a slice has a step of 0")
        return
    if node["type"] == "function_expression":
        name, table = node["value"], vars(_Functions)["FUNCTION_TABLE"]
        if name not in table:
            raise Unfit(f"there is no function {name}()")
        wanted = table[name]["signature"]
        if len(children) < len(wanted) or (len(children) > len(wanted) and not wanted[-1].get("variadic")):
            raise Unfit(f"{name}() is given {len(children)} arguments, and takes {len(wanted)}")
    for child in children:
        _inspect(child, depth + 1)


def _is_number(value: Any) -> bool:
    return type(value) in (int, Number)


class _Functions(Functions):
    """Those that would go through a float, or take `true` for 1."""

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        result = super().call_function(function_name, resolved_args)
        return Number(result) if type(result) is Decimal else result

    @signature({"types": ["array-number"]})
    def _func_avg(self, numbers: Any) -> Any:
        if not numbers:
            return None
        total = Decimal(sum(numbers))
        ends = total.as_integer_ratio()[0] * 10**64 % len(numbers) == 0
        return total / len(numbers) if ends else _ENDLESS.divide(total, len(numbers))

    @signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        if isinstance(value, str) and _NUMBER.fullmatch(text := re.sub(r"^(-?)0+(?=[0-9])", r"\1", value)):
            return read_json(text)
        return value if _is_number(value) else None

    @signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return value if isinstance(value, str) else write_json(value).decode()

    @signature({"types": []})
    def _func_type(self, value: Any) -> Any:
        return "number" if _is_number(value) else vars(Functions)["_func_type"](self, value)

    @signature({"types": ["array", "string"]}, {"types": []})
    def _func_contains(self, subject: Any, sought: Any) -> bool:
        if isinstance(subject, str):
            return isinstance(sought, str) and sought in subject
        return identity(sought) in map(identity, subject)


class _Interpreter(TreeInterpreter):
    def __init__(self, literals: list[Any]) -> None:
        super().__init__(Options(custom_functions=_Functions()))
        self._literals = literals

    def visit_literal(self, node: Any, value: Any) -> Any:
        written = node["value"]
        return written if isinstance(written, str) else self._literals[written]

    def visit_comparator(self, node: Any, value: Any) -> Any:
        left, right = (self.visit(child, value) for child in node["children"])
        if node["value"] in ("eq", "ne"):
            return (identity(left) == identity(right)) == (node["value"] == "eq")
        if (_is_number(left) and _is_number(right)) or type(left) is type(right) is str:
            return self.COMPARATOR_FUNC[node["value"]](left, right)
        return None
