"""Each row of the table of right answers, through the command line."""

import csv
import io
import json
from pathlib import Path

import pytest

from geeg.commands import run

MODELS = Path(__file__).parents[1] / "models"
ROWS = list(csv.DictReader((MODELS / "answers.tsv").read_text().splitlines(), delimiter="\t"))
CODES = {"proved": 0, "exhausted": 0, "tested": 0, "violated": 1, "not-inductive": 1, "vacuous": 1, "refused": 2}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["command"])
def test_row(row, monkeypatch):
    monkeypatch.chdir(MODELS)
    code = run([*row["command"].split(), "--json"], out := io.StringIO())
    [result] = json.loads(out.getvalue())["results"]
    assert result["verdict"] in row["verdicts"].split(), result
    assert code == CODES[result["verdict"]]
    for name, value in (figure.split("=") for figure in (row["figures"] or "").split()):
        assert result[name] == int(value)
