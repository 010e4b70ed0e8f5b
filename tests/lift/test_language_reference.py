"""The language reference says what the lifter does."""

import builtins
import re
from collections import Counter, deque
from pathlib import Path

import pytest

from geeg import explore
from geeg.refine.lift import library, methods
from lift.agreement import load

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text()


def listed(container):
    [row] = re.findall(rf"^\| `{container}`(?:, `frozenset`)? \| [^|]*?`([a-z_ ]+)` \|", PAGE, re.MULTILINE)
    return set(row.split())


def test_its_model_holds():
    result = explore(load(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]).Desk)
    assert (result.verdict, result.states) == ("exhausted", 16)


@pytest.mark.parametrize("cls", [set, dict, Counter, deque, list, tuple])
def test_it_lists_the_methods_of_each_container(cls):
    inherited = listed("dict") if cls is Counter else set()
    assert listed(cls.__name__) | inherited == {name for name in methods._TABLES[cls] if hasattr(cls, name)}


def test_it_lists_the_built_in_functions():
    named = set(re.search(r"\*\*Functions:\*\* `([^`]+)`", PAGE)[1].split())
    modelled = {name for name, function in vars(builtins).items() if library.model_for(function)}
    assert named == modelled - {"set", "frozenset", "dict", "list", "tuple"}
