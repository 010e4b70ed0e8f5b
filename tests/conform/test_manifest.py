"""An extension matches the manifest only if it is, in every part, what was proved."""

import json
import shutil
import sys
from contextlib import chdir
from importlib import import_module, invalidate_caches

import pytest
from spokes.served import serving, settings
from users import geeg, python, write

from geeg import Gateway, Refused
from geeg.core.runtime.manifest import sources
from geeg.core.runtime.serve import control
from geeg.operating import bounces, listings

FILES = {
    "q_limits.py": "import os\n\nMOST = 2\nSPARE = int(os.environ.get('Q_SPARE', 0))\n",
    "q_helpers.py": """
from q_limits import MOST, SPARE

def is_over(count: int) -> bool:
    return count >= MOST + SPARE
""",
    "q_base.py": """
from geeg.extensions import Extension, Message

class Counting(Extension):
    count: int = 0

    def distributed(self, message: Message) -> None:
        self.count += 1
""",
    "q_quota.py": """
from geeg import invariant
from geeg.extensions import Message, Reject
from q_base import Counting
from q_helpers import is_over

class Quota(Counting):
    def relay(self, message: Message) -> Reject | None:
        return Reject("over") if is_over(self.count) else None

    @invariant
    def few(self) -> bool:
        return self.count <= 2

class Wrong(Quota):
    def relay(self, message: Message) -> None:
        return None
""",
}


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("verified")):
        write(FILES)
        bundled = "geeg.proofs.validation::ValidationPassesOnlyTheValid"
        code, out = geeg("verify", "q_quota.py", bundled, "--jobs=1", "--manifest", "proved.json")
    assert code == 1 and "Quota: proved" in out and "Wrong: violated" in out, out
    return folder


@pytest.fixture
def deployed(verified, tmp_path, monkeypatch):
    """A copy in another folder."""
    shutil.copytree(verified, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name in FILES:
        sys.modules.pop(name.removesuffix(".py"), None)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    invalidate_caches()


async def standing(cls="Quota", address=":memory:", **options):
    cls = getattr(import_module("q_quota"), cls) if isinstance(cls, str) else cls
    async with Gateway.open(address, manifest="proved.json", **options) as gateway:
        await (tax := await gateway.register("tax")).create("filings")
        await tax.enable(cls, on="filings")
        [found] = gateway.proofs.values()
        return found


async def test_only_what_was_proved_matches(deployed):
    entries = json.loads((deployed / "proved.json").read_text())["extensions"]
    assert [entry["name"] for entry in entries] == ["Quota", "Validation"]
    for name in [*FILES, "proved.json"]:
        (deployed / name).write_text((deployed / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert await standing(only_proved=True) == "proved"
    assert await standing("Wrong") == "unproved: it is not in the manifest"
    namesake = type("Quota", (import_module("q_quota").Quota,), {"__module__": "q_quota"})
    assert await standing(namesake) != "proved"
    with pytest.raises(Refused, match="only proved extensions may run, and Wrong is not one"):
        await standing("Wrong", only_proved=True)


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("q_quota", "if is_over", "if not is_over"),
        ("q_base", "+= 1", "+= 2"),
        ("q_helpers", ">=", ">"),
        ("q_limits", "MOST = 2", "MOST = 3"),
    ],
)
async def test_an_edit_to_any_part_does_not_match_even_if_it_is_undone_after_loading(deployed, module, old, new):
    edit(deployed / f"{module}.py", old, new)
    assert await standing() == f"unproved: {module} is not the source that was proved"
    (deployed / f"{module}.py").write_text(FILES[f"{module}.py"])
    assert (await standing()).startswith("unproved: q_")


async def test_nor_does_a_constant_from_the_environment(deployed, monkeypatch):
    monkeypatch.setenv("Q_SPARE", "1")
    assert "SPARE is not what it was in the proof" in await standing()


@pytest.mark.parametrize(
    "text",
    [
        "x = (lambda n: lambda: n)(30 if other else 2)",
        "x = (lambda: 30) if other else (lambda: 2)",
        "if other:\n def x(): return 30\nelse:\n def x(): return 2",
        "class x:\n if other:\n  def relay(self): pass",
        "import json, pickle\nx = json if other else pickle",
        "import geeg, geeg.spec.gateway as spec\nx = (geeg if other else spec).Bounce",
        "x = range(30 if other else 2)",
        "x = max if other else min",
    ],
)
def test_nor_a_definition_that_the_environment_chooses(text):
    def digest(home, other):
        exec(compile(text, "chosen.py", "exec"), names := {"__name__": home, "other": other})
        return sources.described(names["x"], home)

    assert digest("chosen", False) == digest("__main__", False) != digest("chosen", True)


async def test_nor_a_patch(deployed):
    import_module("q_quota").is_over = lambda count: False
    assert "q_quota.is_over is not what it was" in await standing()


async def test_a_file_with_an_unproved_extension_is_refused_and_left_as_it_is(deployed):
    await standing("Wrong", "gateway.db")
    before = (deployed / "gateway.db").read_bytes()
    with pytest.raises(Refused, match=r"cannot open 'gateway\.db': only proved .* Wrong"):
        await Gateway.open("gateway.db", manifest="proved.json", only_proved=True).__aenter__()
    assert (deployed / "gateway.db").read_bytes() == before


@pytest.mark.parametrize(("text", "words"), [("", "is not a manifest"), ('{"version": 2}', "has format 2")])
async def test_a_bad_manifest_is_refused(deployed, text, words):
    (deployed / "proved.json").write_text(text)
    with pytest.raises(Refused, match=words):
        await standing()


async def test_the_operator_sees_which_match(deployed):
    more = """extensions = [
        {name = "q_quota:Wrong", on = "filings"},
        {name = "validation", on = "filings", config = {language = "JSON_SCHEMA", source = "{}"}},
    ]"""
    async with serving(deployed, settings("", "", top='manifest = "proved.json"', more=more)):
        pass
    edit(deployed / "geeg.toml", "manifest =", "only_proved = true\nmanifest =")
    with pytest.raises(Refused, match="only proved extensions may run"):
        await control.ask(deployed / "geeg.toml", bounces.settle_bounces, ids=None, resend=True)
    rows = await control.ask(deployed / "geeg.toml", listings.extensions)
    assert [row["proof"] for row in rows] == ["unproved: it is not in the manifest", "proved"]


def test_matching_loads_no_verifier(deployed):
    program = """
import asyncio, sys
sys.path.append(".")
from geeg import Gateway
from q_quota import Quota

async def main():
    async with Gateway.open(":memory:", manifest="proved.json", only_proved=True, record="steps.log") as gateway:
        await (tax := await gateway.register("tax")).create("filings")
        await tax.enable(Quota, on="filings")
        await tax.enable("validation", {"language": "JSON_SCHEMA", "source": b"{}"}, on="filings")
        print(*gateway.proofs.values(), {"geeg.refine", "z3", "hypothesis"} & sys.modules.keys())

asyncio.run(main())
"""
    done = python("-c", program)
    assert done.stdout == "proved proved set()\n", done.stderr
