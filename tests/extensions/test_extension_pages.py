import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["audit", "discovery", "order", "punctuality", "tracking"])
def test_the_example_prints_what_the_page_shows(name, capsys, monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "extensions" / f"{name}.md").read_text(encoding="utf-8")
    [(program, output)] = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(program, {"__name__": "__main__"})
    assert capsys.readouterr().out == output
