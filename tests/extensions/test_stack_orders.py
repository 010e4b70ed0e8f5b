"""The table of pairs, and the orders that a gateway refuses by it."""

import warnings
from importlib import import_module
from itertools import permutations
from pathlib import Path

import pytest
from runtime import gadgets
from runtime.hosting import bodies, drain, everywhere, filings, only, waiting
from users import python

from geeg import Refusal, pairs
from geeg.core.runtime.extend import ordering
from geeg.core.runtime.extend.pairs import CONFLICTS, VERDICTS
from geeg.extensions import Message, Rewrite
from geeg.extensions.transformation import Transformation
from geeg.extensions.validation import InputValidation, Validation

OBJECT, ARRAY = Validation.examples()
[WRAP] = Transformation.examples()
ELEVEN = """alliance audit authentication composition discovery encryption order punctuality tracking transformation
validation"""
REGENERATE = "run `python -m geeg.pairs`"


def test_the_table_has_every_ordered_pair_and_is_as_it_was_generated():
    assert sorted(pairs.BUNDLED) == ELEVEN.split()
    assert list(VERDICTS) == list(permutations(sorted(pairs.classes()), 2)), REGENERATE
    assert Path(pairs.table.__file__).read_text(encoding="utf-8") == pairs.source_of(VERDICTS), REGENERATE


def test_no_channel_extension_of_the_eleven_is_left_out():
    exported = {
        each
        for name in pairs.BUNDLED
        for each in vars(import_module(f"geeg.extensions.{name}")).values()
        if isinstance(each, type)
    }
    assert {cls for cls in exported if issubclass(cls, pairs.Extension)} <= set(pairs.classes().values())


@pytest.mark.parametrize("first", sorted(pairs.classes()))
def test_each_verdict_is_that_of_todays_machine(first):
    for pair, known in VERDICTS.items():
        if pair[0] == first and (row := pairs.row_of(pair, known)) != known:
            assert row[:2] == known[:2], f"{pair}: {REGENERATE}"
            warnings.warn(f"some pairs have changed, and had to be verified again: {REGENERATE}", stacklevel=1)


def test_neither_an_edited_verdict_nor_an_edited_class_keeps_its_row(monkeypatch):
    pair = ("Validation", "Transformation")
    assert pairs.row_of(pair, ("proved", "", VERDICTS[pair][2]))[:2] == VERDICTS[pair][:2]

    def relay(self, message: Message) -> None:
        return None

    lax = type("Validation", (Validation,), {"relay": relay})
    monkeypatch.setattr(import_module("geeg.extensions.validation"), "Validation", lax)
    assert pairs.row_of(pair[::-1], VERDICTS[pair[::-1]])[0] == "violated" != VERDICTS[pair[::-1]][0]


def test_the_page_lists_the_conflicts():
    page = (Path(__file__).parents[2] / "docs" / "stacks.md").read_text(encoding="utf-8")
    rows = page.partition("| First | Second | Why |")[2].partition("\n\n")[0].splitlines()[2:]
    assert {tuple(row.split(" | ")[:2]) for row in rows} == {(f"| {first}", second) for first, second in CONFLICTS}


@only("memory", why="it is refused before anything is stored")
async def test_those_that_are_apart_cannot_share_a_place(deployment):
    apart = {name for pair, row in VERDICTS.items() if row[0] == pairs.APART for name in pair}
    async with filings() as (gateway, tax, _):
        for name in apart:
            cls = pairs.classes()[name]
            with pytest.raises(TypeError, match="is not an extension for"):
                await (tax.enable(cls, on="filings") if name == "Discovery" else gateway.enable(cls))


@everywhere
async def test_a_conflicting_order_is_refused_and_its_advice_works():
    async with filings() as (_, tax, firm):
        await tax.enable("validation", ARRAY, on="filings")
        await tax.enable("audit", on="filings")
        with pytest.raises(Refusal) as refusal:
            await tax.enable("transformation", WRAP, on="filings")
        assert str(refusal.value).endswith(
            "Validation cannot come before Transformation, which would break the guarantee "
            "`only_the_valid_are_received` of Validation. Every body that a subscriber gets is valid. To check what "
            "members send, use InputValidation. Transformation before Validation works: enable Transformation with "
            "before=Validation."
        )
        await firm.send("filings", b"[]")
        assert await bodies(tax) == [b"[]"]
        await tax.enable("transformation", WRAP, on="filings", before="validation")
        await tax.enable("input-validation", OBJECT, on="filings", before="transformation")
        for body in (b"{}", b"[]"):
            await firm.send("filings", body)
        assert await bodies(tax) == [b"[{}]"] and [bounce.body for bounce in await drain(firm)] == [b"[]"]


@only("memory", why="the test above has the other kinds")
async def test_before_cannot_make_a_conflict(deployment):
    async with filings() as (_, tax, _):
        await tax.enable("audit", on="filings")
        await tax.enable(Transformation, WRAP, on="filings")
        with pytest.raises(Refusal, match="enable Validation without `before`"):
            await tax.enable(Validation, ARRAY, on="filings", before="audit")
        await tax.extension(Transformation, on="filings").disable()
        await tax.enable(Validation, ARRAY, on="filings", before="audit")
        await tax.enable(InputValidation, OBJECT, on="filings")
        with pytest.raises(Refusal, match="No place in this stack works for Transformation"):
            await tax.enable(Transformation, WRAP, on="filings")


class Renamed(Validation):
    pass


class Counting(Validation):
    count: int = 0

    def distributed(self, message: Message) -> None:
        self.count += 1


class Modest(Validation):
    only_the_valid_are_received = None


class Sealing(Validation):
    def seal(self, message: Message) -> Rewrite:
        return Rewrite(b"{}")


@only("memory", why="it is about classes")
@pytest.mark.parametrize(("cls", "is_refused"), [(Renamed, True), (Counting, True), (Modest, False), (Sealing, False)])
async def test_a_subclass_is_refused_if_the_verdict_holds_for_it(deployment, cls, is_refused):
    async with filings() as (_, tax, _):
        await tax.enable(cls, OBJECT, on="filings")
        if is_refused:
            with pytest.raises(Refusal, match=f"{cls.__name__} cannot come before Transformation"):
                await tax.enable(Transformation, WRAP, on="filings")
        else:
            await tax.enable(Transformation, WRAP, on="filings")


@only("memory", why="it is about the owner alone")
async def test_one_that_is_still_being_enabled_counts(deployment, monkeypatch):
    monkeypatch.setattr(ordering, "_verified_as", lambda cls: cls.__name__)
    monkeypatch.setitem(CONFLICTS, ("Mask", "Audit"), "something.")
    async with filings() as (_, tax, firm):
        await tax.enable(gadgets.Turnstile, on="filings")
        await firm.send("filings", b"?")
        switch = await waiting(tax.enable(gadgets.Mask, gadgets.Key(4), on="filings"))
        with pytest.raises(Refusal, match="Mask cannot come before Audit"):
            await tax.enable("audit", on="filings")
        switch.cancel()


REFUSING = """
import asyncio, sys
from geeg import Gateway, Refusal

async def main():
    async with Gateway.open(":memory:") as gateway:
        tax = await gateway.register("tax")
        await tax.create("filings")
        await tax.enable("validation", {"language": "JSON_SCHEMA", "source": "{}"}, on="filings")
        try:
            await tax.enable("transformation", {"language": "JMESPATH", "source": "a"}, on="filings")
        except Refusal:
            print([name for name in sys.modules if name.startswith(("geeg.refine", "geeg.pairs", "z3", "hypothesis"))])

asyncio.run(main())
"""


def test_refusing_loads_no_verifier():
    assert python("-c", REFUSING).stdout == "[]\n"
