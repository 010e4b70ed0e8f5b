"""The stepper is clicked through in JupyterLab."""

import os
from pathlib import Path

import pytest
from notebooks.lab import CHROMIUM, browser_page, expect, jupyterlab, run_all, write_notebook
from views.specimens import HOSTILE

pytestmark = pytest.mark.skipif(
    CHROMIUM is None and not os.environ.get("GEEG_TEST_EVERYTHING"), reason="chromium is not on PATH"
)

CELLS = [
    f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\nfrom views.specimens import *\nimport geeg",
    "geeg.Stepper(LineIsSeats, sizes={Id: map(Id, HOSTILE)})",
    "tally = geeg.Stepper(Tally)\ntally",
    "geeg.test(shouting(' '.join(HOSTILE)))",
    "geeg.explore(Peers)",
]


def test_the_stepper_is_clicked_through(tmp_path):
    assert CHROMIUM, "chromium is not on PATH"
    write_notebook(tmp_path / "steps.ipynb", *CELLS)
    with jupyterlab(tmp_path) as address, browser_page(viewport={"width": 1300, "height": 3000}) as page:
        alerts = []
        page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
        run_all(page, address("steps.ipynb"))
        pair, tally, words, network = (page.locator(".jp-Cell-outputArea").nth(n) for n in range(1, 5))

        def click(widget, name):
            widget.get_by_role("button", name=name).click()

        expect(pair).to_contain_text("5 calls enabled")
        expect(pair.get_by_role("button", name="Back")).to_be_disabled()
        click(pair, "Take")
        expect(pair).to_contain_text(f"after step 1: sit(Id({HOSTILE[0]!r}))")
        pair.get_by_placeholder("Filter the calls").fill("$x$")
        expect(pair).to_contain_text("1 of 4 calls enabled")
        click(pair, "Take")
        abstract, concrete = (pair.locator(".pair > div").nth(n) for n in range(2))
        expect(concrete.locator("mark")).to_have_text(f"deque([Id({HOSTILE[0]!r}), Id({HOSTILE[3]!r})])")
        expect(abstract.locator("mark")).to_contain_text("$x$")
        left, right = abstract.bounding_box(), concrete.bounding_box()
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
        click(pair, "Back")
        expect(concrete.locator("mark")).to_have_text(f"deque([Id({HOSTILE[0]!r})])")
        click(pair, "Forward")
        expect(pair).to_contain_text("after step 2")

        tally.get_by_role("combobox").select_option(index=1)
        expect(tally.get_by_role("row", name="limit 2")).to_be_visible()
        click(tally, "Take")
        expect(tally).to_contain_text("2 calls enabled")
        tally.get_by_role("listbox").select_option(index=1)
        click(tally, "Take")
        expect(tally).to_contain_text("after step 2: clear()")
        for step in range(3, 6):
            click(tally, "Take")
            expect(tally).to_contain_text(f"after step {step}: add()")
        expect(tally).to_contain_text("within_the_limit does not hold")
        expect(tally.get_by_role("button", name="Take")).to_be_disabled()
        click(tally, "Start")
        expect(tally).to_contain_text("Tally at the start")

        for hostile in (HOSTILE[0], HOSTILE[1], HOSTILE[3], HOSTILE[4]):
            expect(words.locator(".head")).to_contain_text(hostile)
        page.wait_for_function("image => image.naturalWidth > 0", arg=network.locator("img").element_handle())
        assert alerts == [] and page.locator("mjx-container, img[onerror]").count() == 0
