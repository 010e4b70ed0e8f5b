"""A serving process loads no verifier, whichever spokes and extensions it runs."""

import asyncio
import json
import re
from importlib.metadata import entry_points
from pathlib import Path

import aiohttp
from spokes.served import VALIDATED, amqp_spoke, eventually, process, settings, visible

DOCS = Path(__file__).parents[2] / "docs"
VERIFIER = re.compile(r"(geeg\.refine|z3|cvc5|llvmlite|hypothesis|networkx|sympy|numpy|dask|distributed|IPython)\b")

PROBE = """
import asyncio, atexit, json, runpy, sys
from importlib.metadata import entry_points
from pathlib import Path

from geeg.core.runtime.extend.running import Running
from geeg.spokes import Spoke

used, start = set(), Running.__init__

def noting(running, *arguments, **keywords):
    start(running, *arguments, **keywords)
    used.add(running.cls)

Running.__init__ = noting

class Probe(Spoke[None]):
    async def run(self):
        for program in sorted(Path("programs").iterdir()):
            await asyncio.to_thread(runpy.run_path, str(program), {"print": lambda *_, **__: None})
        self.ready("its end")
        await asyncio.Future()

@atexit.register
def report():
    names = [point.name for point in entry_points(group="geeg.extensions") if point.load() in used]
    Path("seen.json").write_text(json.dumps({"extensions": names, "modules": list(sys.modules)}))
"""
MORE = """
    [members.archive]
    subscribes = ["filings"]
    spoke = { kind = "folder", inbox = "in", outboxes = { filings = "out" }, settle = 0 }
    [members.probe]
    spoke = { kind = "probe:Probe" }
"""


def bundled(group):
    return [point for point in entry_points(group=group) if point.module.startswith("geeg.")]


async def test_with_every_spoke_and_every_extension(tmp_path, broker):
    """The extensions run in that process as their pages show, so the pages' imports are checked too.

    They print nothing, since their threads would break into the lines that the test reads.
    """
    (programs := tmp_path / "programs").mkdir()
    for page in *DOCS.glob("extensions/*.md"), DOCS / "workflows.md":
        for number, code in enumerate(re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.S | re.M)):
            if "Gateway.open" in code:
                (programs / f"{page.stem}{number}.py").write_text(code)
    (tmp_path / "probe.py").write_text(PROBE)
    (tmp_path / "proved.json").write_text('{"version": 1, "extensions": []}')
    spoke, inbox, outbox = amqp_spoke(tmp_path, broker)
    top = 'monitor = 0\nrecord = "steps.log"\nmanifest = "proved.json"'
    more = VALIDATED.replace("validation", "input-validation") + MORE
    (tmp_path / "geeg.toml").write_text(settings(firm=spoke, top=top, more=more))
    with process(tmp_path) as served, broker.channel() as channel:
        async with aiohttp.ClientSession() as served.session:
            await served.send("tax", b'{"year": 1}')
            channel.basic_publish("", outbox, b'{"year": 2}')
            (tmp_path / "out" / "file.part").write_text('{"year": 3}')
            (tmp_path / "out" / "file.part").rename(tmp_path / "out" / "file")
            assert {(await served.receive("tax"))[0]["sender"] for _ in range(2)} == {"firm", "archive"}
            await eventually(lambda: len(visible(tmp_path / "in")) == 2 and channel.basic_get(inbox)[0])
            async with served.session.get(f"{served.at('the monitor')}/metrics") as response:
                assert response.status == 200
        served.process.terminate()
        assert await asyncio.to_thread(served.process.wait) == 0
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert not list(filter(VERIFIER.match, seen["modules"]))
    assert set(seen["extensions"]) == {point.name for point in bundled("geeg.extensions")}
    assert {point.module for point in bundled("geeg.spokes")} < set(seen["modules"])
