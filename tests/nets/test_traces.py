"""Following labels through silent transitions gives just the runs that a search of every firing sequence does."""

from random import Random

import pytest

from geeg.nets import Net, NetError
from geeg.spec.nets.traces import Traces

PLACES, LABELS = "pqrst", "abc"


def random_net(chance):
    """No silent transition adds tokens, so that the plain search ends."""
    transitions, labels, silent = {}, {}, []
    for name in map(str, range(chance.randint(2, 8))):
        takes = chance.choices(PLACES, k=chance.choice([0, 1, 1, 1, 2, 2]))
        is_silent = chance.random() < 0.55
        transitions[name] = takes, chance.choices(PLACES, k=len(takes) if is_silent else chance.randint(0, 3))
        labels[name], silent = chance.choice(LABELS), silent + [name] * is_silent
    return Net(transitions, chance.choices(PLACES, k=3), places=list(PLACES), labels=labels, silent=silent)


def fired(net, markings, transitions):
    pairs = ((dict(zip(PLACES, marking, strict=True)), each) for marking in markings for each in transitions)
    return {
        tuple(tokens[place] - net.inputs[each][place] + net.outputs[each][place] for place in PLACES)
        for tokens, each in pairs
        if all(tokens[place] >= net.inputs[each][place] for place in PLACES)
    }


def closed(net, markings):
    while more := fired(net, markings, net.silent) - markings:
        markings = markings | more
    return markings


def test_it_agrees_with_a_plain_search_on_random_nets():
    chance, steps = Random(0), 0
    for net in (random_net(chance) for _ in range(400)):
        traces = Traces(net)
        lazy, plain = traces.start, closed(net, {tuple(net.initial[place] for place in PLACES)})
        for label in chance.choices(LABELS, k=5):
            fitting = [each for each in net.transitions if net.labels[each] == label and each not in net.silent]
            found, wanted = traces.after(lazy, fitting), closed(net, fired(net, plain, fitting))
            assert closed(net, {tuple(marking[place] for place in PLACES) for marking in found}) == wanted
            if found:
                assert set(fitting) & set(traces.ahead(lazy))
                lazy, plain, steps = found, wanted, steps + 1
    assert steps > 400


def test_many_silent_skips_side_by_side_cost_no_more_than_one_order_of_them():
    ins, outs = [f"in {n}" for n in range(40)], [f"out {n}" for n in range(40)]
    skips = {f"skip {n}": pair for n, pair in enumerate(zip(ins, outs, strict=True))}
    traces = Traces(Net({"split": ("start", ins), **skips, "join": (outs, "end")}, "start", silent=["split", *skips]))
    assert list(traces.after(traces.start, ["join"])) == [{"end": 1}]


def test_a_search_with_no_end_is_refused():
    traces = Traces(Net({"pump": ("a", ["a", "b"]), "go": ("a", "end")}, "a", silent=["pump"]))
    with pytest.raises(NetError, match="over 10,000 markings may lead to 'go'"):
        traces.after(traces.start, ["go"])
