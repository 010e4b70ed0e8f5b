"""Whatever is outside the language is refused, at its own line and with a way forward."""

import ast
import linecache
import traceback
from pathlib import Path

import pytest

import geeg.refine.lift
from geeg import ModelError
from geeg.refine.lift import lift, operators
from lift.agreement import load
from lift.bench import bench, last_class, snippets

CASES = [
    pytest.param(build, code, id=title)
    for name, build in (("refused", bench), ("composed", last_class))
    for title, code in snippets(name)
]
COUNTER = """
from geeg import Machine, action

class Counter(Machine):
    count: int = 0

    @action
    def add(self):
        self.count = {}
"""


def refusal(cls):
    with pytest.raises(ModelError) as caught:
        lift(cls)
    return caught.value


@pytest.mark.parametrize(("build", "code"), CASES)
def test_it_is_refused_with_a_place_and_a_hint(build, code):
    error = refusal(build(code))
    line, mark, words = linecache.getline(error.span.file, error.span.line).partition("# ! ")
    assert mark, f"the wrong line is blamed: {error}"
    assert words.strip() in error.message
    assert line[error.span.column : error.span.end_column].strip()
    assert error.hint


def test_each_refusal_in_the_lifter_has_a_case():
    errors = [refusal(case.values[0](case.values[1])) for case in CASES]
    reached = {(Path(f.filename).name, f.lineno) for error in errors for f in traceback.extract_tb(error.__traceback__)}
    written = {
        (file.name, node.lineno)
        for file in Path(geeg.refine.lift.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("b.refuse", "self.refuse")
    }
    assert len(written) > 50
    assert sorted(written - reached) == []


def test_the_caret_counts_characters():
    error = refusal(load(COUNTER.format('len(("é", 1)) + 1 / 2')).Counter)
    assert linecache.getline(error.span.file, error.span.line)[error.span.column : error.span.end_column] == "1 / 2"


def test_a_method_with_no_source():
    module = load(COUNTER.format(1))
    del linecache.cache[module.__file__]
    assert "cannot be found" in refusal(module.Counter).message


def test_a_file_that_changed_after_it_was_loaded():
    module, changed = load(COUNTER.format(1)), load(COUNTER.format(2))
    linecache.cache[module.__file__] = linecache.cache[changed.__file__]
    assert "not what its file now says" in refusal(module.Counter).message


def test_a_fault_in_the_lifter_is_reported_at_the_line_that_met_it(monkeypatch):
    monkeypatch.setattr(operators, "binary", lambda *_: {}["bug"])
    error = refusal(load(COUNTER.format("1 + 1")).Counter)
    assert "geeg itself failed" in error.message
    assert "1 + 1" in linecache.getline(error.span.file, error.span.line)
