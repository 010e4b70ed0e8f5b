"""Every engine sees a link's truth, length and limits as those of its packets in flight."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

import pytest

from geeg import (
    Duplicating,
    Explore,
    Fifo,
    Lossy,
    LossyFifo,
    Machine,
    Network,
    Node,
    Port,
    Sort,
    Unordered,
    action,
    distinct,
    explore,
    handler,
    invariant,
    prove,
    require,
)


class Id(Sort, size=2): ...


@dataclass(frozen=True)
class Ping: ...


class Peer(Node[Id]):
    out: Port[Id, Ping]

    @action
    def ping(self) -> None:
        self.out.send(self.me, Ping())

    @handler
    def hear(self, source: Id, message: Ping) -> None:
        pass


def network(link, claim=lambda wire: True):
    class Net(Network):
        peers: dict[Id, Peer]
        wire: link

        @invariant
        def claimed(self) -> bool:
            return claim(self.wire)

    return Net


COUNTING = [link[Id, Ping] for link in (Fifo, LossyFifo, Unordered, Lossy)]
EVERY = [*COUNTING, Duplicating[Id, Ping]]


def is_empty(wire):
    return not wire


def is_busy(wire):
    return bool(wire)


def has_at_most_one(wire):
    return len(wire) <= 1


def has_one_for_each(wire):
    return all(sum(1 for packet in wire if packet.to == p) <= 1 for p in Id)


def has_no_repeat(wire):
    return distinct(wire)


def stays_home(wire):
    return not wire or all(packet.source == packet.to for packet in wire)


@pytest.mark.parametrize("link", EVERY, ids=str)
def test_on_cpython(link):
    net, (a, _) = network(link)(), Id
    assert (bool(net.wire), len(net.wire)) == (False, 0)
    net.ping(a)
    net.ping(a)
    copies = 2 if link in COUNTING else 1
    assert (bool(net.wire), len(net.wire), len(list(net.wire))) == (True, copies, copies)


@pytest.mark.parametrize("link", COUNTING, ids=str)
@pytest.mark.parametrize(
    ("claim", "steps"), [(is_busy, 0), (is_empty, 1), (has_at_most_one, 2), (has_one_for_each, 2), (has_no_repeat, 2)]
)
def test_a_false_claim_about_what_is_in_flight_fails(link, claim, steps):
    net = network(link, claim)
    found = explore(net, sizes={Id: 1}, bound=2)
    assert (found.verdict, found.steps) == ("violated", steps)
    assert prove(net).verdict in ("violated", "not-inductive")


@pytest.mark.parametrize("link", EVERY, ids=str)
def test_a_true_one_is_proved(link):
    assert prove(network(link, stays_home)).verdict == "proved"


@pytest.mark.parametrize("link", COUNTING, ids=str)
def test_a_search_limit_on_a_link_never_reaches_a_proof(link):
    result = explore(network(Annotated[link, Explore(0, 2)], stays_home))
    assert (result.verdict, result.states) == ("exhausted", 9)
    assert any(limit.startswith("wire: ") for limit in result.limits)
    assert prove(network(Annotated[link, Explore(0, 1)], has_one_for_each)).verdict in ("violated", "not-inductive")


def test_a_search_limit_on_a_set_of_packets_is_refused():
    result = explore(network(Annotated[Duplicating[Id, Ping], Explore(0, 2)], stays_home))
    assert result.verdict == "refused" and "other than Duplicating" in result.hint


def test_a_search_limit_on_a_counter_limits_each_count():
    class Tally(Machine):
        counts: Annotated[Counter[Id], Explore(0, 2)]

        @action
        def add(self, who: Id) -> None:
            require(self.counts[who] < 5)
            self.counts[who] += 1

        @invariant
        def few(self, who: Id) -> bool:
            return self.counts[who] <= 2

    result = explore(Tally)
    assert (result.verdict, result.states, result.limits) == ("exhausted", 9, ["counts: integers in 0..2"])
    assert prove(Tally).verdict in ("violated", "not-inductive")
