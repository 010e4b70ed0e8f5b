"""A quick share of the random models, and seeded faults to show that their checker can fail."""

import ast
import importlib
import re
from collections import Counter
from functools import cache

from geeg.refine.engines.packing import Packer
from geeg.refine.ir import tables
from geeg.refine.ir.expressions import Kind
from geeg.refine.ir.statements import Change, If, Write, walk
from geeg.refine.lift import lift, operators
from geeg.refine.native.storing import Storer
from geeg.refine.smt import operations, terms
from generated import mining, tabular
from generated.checker import check
from generated.compiling import check_compiled
from generated.folding import check_folded

SEEDS = range(60)
generate = cache(mining.generate)


def disagreements():
    return (report.disagreement for seed in SEEDS if (report := check(generate(seed), seed, timeout=1)).disagreement)


def test_the_back_ends_agree():
    reports = {seed: check(generate(seed), seed, timeout=1) for seed in SEEDS}
    assert {seed: report.disagreement for seed, report in reports.items() if report.disagreement} == {}
    verdicts = Counter(report.verdict for report in reports.values())
    assert min(verdicts["proved"], verdicts["not-inductive"] + verdicts["violated"]) >= 10


def test_machine_code_agrees():
    reports = {seed: check_compiled(generate(seed), seed) for seed in SEEDS}
    assert {seed: report.disagreement for seed, report in reports.items() if report.disagreement} == {}
    verdicts = Counter(report.verdict for report in reports.values())
    assert set(verdicts) == {"exhausted", "violated", "cut"}


def test_machine_code_that_forgets_to_remove_is_caught(monkeypatch):
    monkeypatch.setattr(Storer, "remove", lambda *given: None)
    assert any(check_compiled(generate(seed), seed).disagreement for seed in SEEDS)


def folded():
    return (check_folded(tabular.generate(seed), seed, timeout=1) for seed in range(40))


def test_rules_agree():
    reports = list(folded())
    assert [report.disagreement for report in reports if report.disagreement] == []
    verdicts = Counter(report.verdict for report in reports)
    assert min(verdicts["proved"], verdicts["not-inductive"], verdicts["no rules"]) >= 4


def test_rules_with_a_wrong_comparison_are_caught(monkeypatch):
    monkeypatch.setitem(tables._PLAIN, Kind.LESS, lambda a, b: tables._negated(tables._less(b, a)))
    assert any(", rules " in report.disagreement for report in folded())


def test_a_seed_always_gives_the_same_model():
    assert [mining.generate(seed) for seed in range(5)] == list(map(generate, range(5)))


def test_the_models_cover_the_language():
    words = set(re.findall(r"\w+", "".join(generate(seed).partition("import *")[2] for seed in SEEDS)))
    assert words >= {"Machine", "Refinement", "Network", "view", "step", "handler", "Final", "reachable", "assert"}
    assert words >= {"set", "frozenset", "dict", "Counter", "deque", "list", "tuple", "Small", "Hue", "Ping", "None"}


def test_a_prover_that_skips_writes_is_caught(monkeypatch):
    def without_insertions(cls):
        program = lift(cls)
        for action in program.actions:
            inner = (s.then if isinstance(s, If) else getattr(s, "body", []) for s in list(walk(action.body)))
            for block in (action.body, *inner):
                block[:] = [s for s in block if not (isinstance(s, Write) and s.change is Change.INSERT)]
        return program

    monkeypatch.setattr(importlib.import_module("geeg.refine.engines.prove"), "lift", without_insertions)
    assert any(said.startswith("`proved`, but") for said in disagreements())


def test_a_prover_with_a_wrong_comparison_is_caught(monkeypatch):
    monkeypatch.setitem(operations._ON_TERMS, Kind.LESS, lambda a, b: terms.neg(terms.less(b, a)))
    assert any("not one on CPython" in said for said in disagreements())


def test_an_explorer_that_loses_states_is_caught(monkeypatch):
    monkeypatch.setattr(Packer, "fits", lambda self, key: False)
    assert any("explore gave" in said for said in disagreements())


def test_a_lifter_with_a_wrong_operator_is_caught(monkeypatch):
    for seed in SEEDS:
        generate(seed)
    monkeypatch.setitem(operators._ARITHMETIC, ast.Add, Kind.SUBTRACT)
    assert any("the IR:" in said for said in disagreements())
