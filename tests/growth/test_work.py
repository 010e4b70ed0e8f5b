"""Work grows no faster than its job. It is counted in calls, and `benchmarks/growth.py` has the times."""

import asyncio
import cProfile
import json
import pstats
import secrets
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from users import geeg as command
from users import write

import geeg
from geeg import Gateway, Machine, action, invariant, law, opaque, require
from geeg.extensions.workflows.soundness import has_more_markings, search
from geeg.loading import Home, load_file
from geeg.refine.engines import laws
from geeg.refine.engines.facts import REMOVED, applied, changes
from geeg.refine.engines.induction import Proof
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.shrink import shrink
from geeg.refine.lift import assembly, lift
from geeg.refine.results import Call, Run
from geeg.refine.smt.obligations import Induction
from geeg.spec.language.errors import span_of_class
from geeg.spec.language.state import model_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def counted():
    """Is entered at a size, and then at four times that. The second may make at most `most` times the calls."""
    counts = []

    @contextmanager
    def count(most=5, of=""):
        with cProfile.Profile() as profile:
            yield
        counts.append(sum(row[1] for (*_, name), row in pstats.Stats(profile).stats.items() if of in name))
        assert 0 < counts[-1] <= most * counts[0], counts

    yield count
    assert len(counts) == 2


def loaded(text, size):
    write({f"model{size}.py": f"from geeg import *\n{text}"})
    with Home(str(Path.cwd())).entered():
        return load_file(f"model{size}.py")


async def test_relaying_a_message_wakes_none_of_the_owners_other_receivers(counted):
    for size in 25, 100:
        async with Gateway.open(":memory:") as gateway:
            tax, firm = await gateway.register("tax"), await gateway.register("firm")
            await tax.create("filings")
            await asyncio.gather(tax.subscribe("filings"), firm.subscribe("filings"))
            receivers = [asyncio.create_task(tax.receive()) for _ in range(size)]
            await asyncio.sleep(0)
            with counted():
                for n, receiver in enumerate(receivers):
                    await firm.send("filings", b"%d" % n)
                    assert (await receiver).body == b"%d" % n


def test_a_step_of_a_net_costs_no_more_among_many_tokens(counted):
    for size in 20, 80:
        steps = {f"t{n}": ([f"at{n}", f"ready{n}"], f"at{n + 1}") for n in range(size)}
        net = geeg.Net(steps, initial=["at0", *(f"ready{n}" for n in range(size))], finals=[f"at{size}"])
        with counted():
            assert search(net) == ("", size + 1, set(steps))
            assert has_more_markings(net, size) and not has_more_markings(net, size + 1)


def test_every_order_of_firing_is_counted():
    net = geeg.Net(
        {"a": ("x", "y"), "b": (["y", "key"], ["z", "key"]), "c": ({"z": 2}, "x")}, initial={"x": 3, "key": 1}
    )
    states = geeg.check_net(net, effort=0).states
    assert has_more_markings(net, states - 1) and not has_more_markings(net, states)


def test_lifting_an_action_that_writes_many_fields(counted):
    for size in 25, 100:
        fields = "".join(f"    f{n}: int = 0\n" for n in range(size))
        writes = "".join(f"        self.f{n} = 1\n" for n in range(size))
        module = loaded(f"class Wide(Machine):\n{fields}    @action\n    def fill(self) -> None:\n{writes}", size)
        with counted(of="path_of"):
            lift(module.Wide)


def test_a_file_is_parsed_once_to_place_all_its_machines(counted):
    for size in 5, 20:
        module = loaded("".join(f"class M{n}(Machine): ...\n" for n in range(size)), size)
        with counted(most=1, of="compile"):
            assert [span_of_class(vars(module)[f"M{n}"]).line for n in range(size)] == list(range(2, size + 2))


def test_a_step_that_replaces_many_entries(counted):
    for size in 25, 100:
        before = {f"table[{n}]": "0" for n in range(size)} | {"inner": "{}", "outer[0].a": "1"}
        after = {f"table[{size + n}]": "0" for n in range(size)} | {"inner[0]": "1", "outer": "{}"}
        with counted():
            assert applied(before, changed := changes(before, after)) == after
        assert changed == after | {f"table[{n}]": REMOVED for n in range(size)}


def test_a_run_that_repeats_one_call_is_shrunk_in_few_tries(counted):
    for size in 50, 200:

        class Counting(Machine):
            count: int = 0
            most = size

            @action
            def add(self) -> None:
                self.count += 1

            @invariant
            def is_low(self) -> bool:
                return self.count < self.most

        run = Run((), (Call("add", ()),) * size)
        with counted(most=2, of="_outcome"):
            assert shrink(Judge(model_of(Counting), Scope()), run, Limits(), deadlock=False) == run


async def test_an_extension_is_compared_with_its_own_entry_in_a_manifest_first(counted, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write({"tallied.py": TALLY})
    assert command("verify", "tallied.py", "--jobs=1", "--manifest=proved.json")[0] == 0
    manifest = json.loads(Path("proved.json").read_text())
    [entry] = manifest["extensions"]
    cls = import_module("tallied").Tally
    monkeypatch.setitem(sys.modules, "tallied", sys.modules.pop("tallied"))
    for size in 2, 8:
        manifest["extensions"] = [*(entry | {"module": f"namesake{n}"} for n in range(size)), entry]
        write({"proved.json": json.dumps(manifest)})
        async with Gateway.open(":memory:", manifest="proved.json", only_proved=True) as gateway:
            await (tax := await gateway.register("tax")).create("filings")
            with counted(most=1, of="_difference"):
                await tax.enable(cls, on="filings")


TALLY = """
from geeg import invariant
from geeg.extensions import Extension

class Tally(Extension):
    is_used: bool = False

    def distributed(self, message) -> None:
        self.is_used = True

    @invariant
    def is_a_flag(self) -> bool:
        return self.is_used or not self.is_used
"""
SALT = ""


@opaque
def salted(text: str) -> str:
    return SALT + text


class Salting(Machine):
    kept: str = ""

    @action
    def keep(self, text: str) -> None:
        self.kept = salted(text)

    @invariant
    def is_plain(self) -> bool:
        return self.kept == self.kept

    @law
    def salting_loses_nothing(self, a: str, b: str) -> bool:
        return a == b or salted(a) != salted(b)


def test_a_secret_that_each_process_draws_anew_does_not_have_a_laws_examples_drawn_again(monkeypatch):
    draws, draw = [], laws._try_drawn
    monkeypatch.setattr(laws, "EXAMPLES", 5)
    monkeypatch.setattr(laws, "_try_drawn", lambda *arguments: draws.append(SALT) or draw(*arguments))
    for salt in "pepper", secrets.token_hex(), secrets.token_hex():
        monkeypatch.setitem(globals(), "SALT", salt)
        assert geeg.prove(Salting).verdict == "proved"
    assert len(draws) == 2


class Dial(Machine):
    level: int = 0

    @action
    def turn(self) -> None:
        self.level = (self.level + 1) % 3

    @action
    def blow(self) -> None:
        require(self.level > 5)

    @invariant
    def is_in_range(self) -> bool:
        return 0 <= self.level < 3


def test_verify_lifts_once_and_asks_z3_only_about_the_actions_that_it_has_not_seen(monkeypatch):
    asked, ask, lifts, assemble = [], Induction.impossibilities, [], assembly._Assembly
    monkeypatch.setattr(Induction, "impossibilities", lambda self, names: asked.append(names) or ask(self, names))
    monkeypatch.setattr(assembly, "_Assembly", lambda model: lifts.append(model.name) or assemble(model))
    result = geeg.verify(Dial)
    assert (result.verdict, result.message) == ("vacuous", "`blow` can never happen")
    assert (asked, lifts) == ([{"blow"}], ["Dial"])


def test_what_the_early_cross_check_finds_still_overrides_the_prover(monkeypatch):
    class Slipping(Dial):
        @action
        def blow(self) -> None:
            self.level = 3

    monkeypatch.setattr(Proof, "_failure", lambda *arguments: None)
    result = geeg.verify(Slipping)
    assert (result.verdict, result.steps) == ("violated", 1)
    assert "The prover had accepted this model" in " ".join(result.notes)
