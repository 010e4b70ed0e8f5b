"""The notebooks run, and what they have stored is current and can be read without a kernel."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def headlines(notebook):
    """Without numbers in brackets, which a solver chooses."""
    lines = [(output.get("text") or output.data["text/plain"]).partition("\n")[0] for output in outputs(notebook)]
    return [re.sub(r"\(-?\d+\)", "", line) for line in lines]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_says_what_it_has_stored(path):
    stored, fresh = nbformat.read(path, as_version=4), runpy.run_path(str(FOLDER / "refresh.py"))["refreshed"](path)
    nbformat.validate(stored)
    assert headlines(fresh) == headlines(stored) != []
    for notebook in (stored, fresh):
        assert all(set(output.data) == {"text/plain", "text/html"} for output in outputs(notebook) if "data" in output)
        text = re.sub(r"base64,[\w+/=]+", "", nbformat.writes(notebook))
        assert not re.findall(r"/tmp/|/home/|/Users/|/work/|site-packages|ipykernel|<script|<svg", text)
