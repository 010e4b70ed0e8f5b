"""The gateway's page says what the gateway does."""

import re
from dataclasses import asdict
from pathlib import Path

import pytest

from geeg.core.runtime.limits import DISK_INBOX, Limits

PAGE = (Path(__file__).parents[2] / "docs" / "gateway.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)


def test_every_example_shows_its_output():
    assert len(EXAMPLES) == PAGE.count("```python") > 0


@pytest.mark.parametrize(("program", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_the_page_shows(program, output, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(program, {"__name__": "__main__"})
    assert capsys.readouterr().out == output


def test_the_stated_limits_are_the_defaults():
    stated = dict(re.findall(r"^\| `(max_\w+)` \| ([\d,]+) \|", PAGE, re.MULTILINE))
    assert stated == {name: f"{limit:,}" for name, limit in asdict(Limits()).items()}
    assert f"the default is {DISK_INBOX:,} |" in PAGE
