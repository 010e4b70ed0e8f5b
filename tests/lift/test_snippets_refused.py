"""Whatever is outside the language is refused, at its own line and with a way forward."""

import linecache

import pytest

from geeg import ModelError
from geeg.refine.lift import lift
from lift.bench import bench, snippets


@pytest.mark.parametrize("code", [pytest.param(code, id=title) for title, code in snippets("refused")])
def test_it_is_refused_with_a_place_and_a_hint(code):
    with pytest.raises(ModelError) as caught:
        lift(bench(code))
    error = caught.value
    _, mark, words = linecache.getline(error.span.file, error.span.line).partition("# ! ")
    assert mark, f"the wrong line is blamed: {error}"
    assert words.strip() in error.message
    assert error.hint
