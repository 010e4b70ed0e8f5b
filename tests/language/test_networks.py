"""What networks and their links mean on CPython."""

from dataclasses import dataclass
from typing import Annotated

import pytest
from annotated_types import Interval

from geeg import (
    Duplicating,
    Fifo,
    Held,
    Lossy,
    LossyFifo,
    ModelError,
    Network,
    Node,
    Port,
    Refused,
    Sort,
    Unordered,
    Violation,
    action,
    handler,
    hold,
    require,
)
from geeg.refine.engines.probes import holds


class Id(Sort, size=2): ...


@dataclass(frozen=True)
class Note:
    n: int


@dataclass(frozen=True)
class Stray: ...


class Peer(Node[Id]):
    out: Port[Id, Note | Stray]
    heard: list[int]
    busy: bool = False

    @action
    def tell(self, to: Id, message: Note | Stray) -> None:
        self.out.send(to, message)

    @handler
    def hear(self, source: Id, note: Note) -> None:
        if self.busy:
            hold()
        require(note.n >= 0)
        self.heard.append(note.n)


A, B = Id


def network(link, *messages):
    class Net(Network):
        peers: dict[Id, Peer]
        wire: link[Id, Note | Stray]

    net = Net()
    for message in messages:
        net.tell(A, B, message)
    return net


def arrives(net, n):
    try:
        net.hear(B, A, Note(n))
    except Refused:
        return False
    return True


@pytest.mark.parametrize(
    ("link", "overtakes", "repeats", "loses"),
    [
        (Fifo, False, False, False),
        (LossyFifo, False, False, True),
        (Unordered, True, False, False),
        (Lossy, True, False, True),
        (Duplicating, True, True, False),
    ],
)
def test_each_link_allows_just_its_own_faults(link, overtakes, repeats, loses):
    net = network(link, Note(1), Note(2))
    assert not arrives(net, 3)
    assert arrives(net, 2) == overtakes
    assert arrives(net, 1)
    assert arrives(net, 1) == repeats
    assert hasattr(net, "lose") == loses


def test_a_held_message_stays_at_the_head_of_its_lane():
    net = network(Fifo, Note(1))
    net.peers[B].busy = True
    with pytest.raises(Held):
        net.hear(B, A, Note(1))
    net.peers[B].busy = False
    assert arrives(net, 1) and net.peers[B].heard == [1] and not list(net.wire)


def test_a_guard_in_a_handler_is_a_violation():
    with pytest.raises(Violation, match="handler"):
        network(Fifo, Note(-1)).hear(B, A, Note(-1))


def test_a_message_needs_a_handler():
    claim = "every message on wire has a handler"
    assert holds(network(Fifo, Note(1)), claim)
    assert not holds(network(Fifo, Stray()), claim)


def test_a_port_needs_a_link():
    class Unwired(Network):
        peers: dict[Id, Peer]

    with pytest.raises(ModelError, match="no link"):
        Unwired()


@dataclass(frozen=True)
class Urgent(Note): ...


@pytest.mark.parametrize(
    ("carried", "taken"),
    [
        (int, Annotated[int, Interval(ge=0, le=2)]),
        (Note | Urgent, Note),
        (Urgent, Note),
        (tuple[bool, bool] | tuple[bool, bool, bool], tuple[bool, bool]),
    ],
)
def test_a_handler_that_declares_less_than_it_would_be_given_is_refused(carried, taken):
    class Narrow(Node[Id]):
        @handler
        def hear(self, source: Id, message: taken) -> None: ...

    class Net(Network):
        nodes: dict[Id, Narrow]
        wire: Fifo[Id, carried]

    with pytest.raises(ModelError, match="that `hear` does not declare"):
        Net()
