"""Runs the notebooks beside this file, and stores their outputs as a code host can show them."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def refreshed(path: Path) -> nbformat.NotebookNode:
    """Without widgets, which need a kernel, and without what differs from one machine to the next."""
    notebook = nbformat.read(path, as_version=4)
    options = {"timeout": 600, "record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    with TemporaryDirectory() as cache:
        client = NotebookClient(notebook, extra_arguments=["--log-level=ERROR"], **options)
        client.execute(env=os.environ | {"GEEG_PROOF_CACHE": cache})
    notebook.metadata.language_info = {"name": "python"}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if output.get("data") != {"text/plain": ""}]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET, None)
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(Path(__file__).parent.glob("*.ipynb")):
        nbformat.write(refreshed(path), path)
