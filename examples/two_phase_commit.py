"""Two-phase commit (Gray, 1978), as nodes that exchange messages, and the atomic commit that it implements."""

from enum import Enum, auto

from geeg import (
    Duplicating,
    Machine,
    Network,
    Node,
    Port,
    Refinement,
    Sort,
    action,
    handler,
    invariant,
    reachable,
    refuse,
    require,
    step,
    view,
)


class Site(Sort): ...


class AtomicCommit(Machine):
    """What must happen, seen from above: a transaction never commits at one site and aborts at another."""

    prepared: set[Site]
    committed: set[Site]
    aborted: set[Site]

    @action
    def prepare(self, site: Site) -> None:
        require(site not in self.aborted)
        self.prepared.add(site)

    @action
    def commit(self, site: Site) -> None:
        require(all(other in self.prepared for other in Site) and not self.aborted)
        self.committed.add(site)

    @action
    def abort(self, site: Site) -> None:
        require(not self.committed)
        self.aborted.add(site)

    @invariant
    def atomic(self) -> bool:
        return not (self.committed and self.aborted)

    @reachable
    def every_site_commits(self) -> bool:
        return all(site in self.committed for site in Site)


class Vote(Enum):
    YES = auto()
    NO = auto()


class Outcome(Enum):
    COMMIT = auto()
    ABORT = auto()


Address = Site | None  # The coordinator is the only node of its kind, so its address is None.


class Participant(Node[Site]):
    """May abort on its own until it votes yes. From then on, it does as it is told."""

    votes: Port[Address, Vote]
    prepared: bool = False
    outcome: Outcome | None = None

    @action
    def prepare(self) -> None:
        require(not self.prepared and self.outcome is None)
        self.prepared = True
        self.votes.send(None, Vote.YES)

    @action
    def abort(self) -> None:
        require(not self.prepared and self.outcome is None)
        self.outcome = Outcome.ABORT
        self.votes.send(None, Vote.NO)

    @handler
    def obey(self, source: None, outcome: Outcome) -> None:
        self.outcome = outcome


class Coordinator(Node[None]):
    """Decides once: to commit at the last yes, or to abort at the first no or when it tires of waiting."""

    orders: Port[Address, Outcome]
    awaited: set[Site]
    outcome: Outcome | None = None

    def __init__(self, me: None, sites: frozenset[Site]) -> None:
        super().__init__(me)
        self.awaited = set(sites)

    @handler
    def count(self, source: Site, vote: Vote) -> None:
        if self.outcome is None:
            self.awaited.discard(source)
            if vote is Vote.NO:
                self.outcome = Outcome.ABORT
            elif not self.awaited:
                self.outcome = Outcome.COMMIT

    @action
    def time_out(self) -> None:
        require(self.outcome is None)
        self.outcome = Outcome.ABORT

    @action
    def announce(self, site: Site) -> None:
        if self.outcome is None:
            refuse("nothing is decided yet")
        self.orders.send(site, self.outcome)


class TwoPhaseCommit(Network):
    """How it happens, over links that may lose, repeat and reorder messages."""

    participants: dict[Site, Participant]
    coordinator: Coordinator
    votes: Duplicating[Address, Vote]
    orders: Duplicating[Address, Outcome]

    def __init__(self) -> None:
        self.coordinator = Coordinator(None, frozenset(Site))

    @reachable
    def a_site_commits(self, site: Site) -> bool:
        return self.participants[site].outcome is Outcome.COMMIT


class TwoPhaseCommitIsAtomic(Refinement[AtomicCommit, TwoPhaseCommit]):
    """`prepare` and `abort` pair up by name. Nothing that the coordinator does is seen from above."""

    @view
    def prepared(self) -> set[Site]:
        return {site for site in Site if self.concrete.participants[site].prepared}

    @view
    def committed(self) -> set[Site]:
        return {site for site in Site if self.concrete.participants[site].outcome is Outcome.COMMIT}

    @view
    def aborted(self) -> set[Site]:
        return {site for site in Site if self.concrete.participants[site].outcome is Outcome.ABORT}

    @step(Participant.obey)
    def obey(self, site: Site, source: None, outcome: Outcome) -> None:
        if outcome is Outcome.COMMIT:
            self.abstract.commit(site)
        else:
            self.abstract.abort(site)

    # Why it holds: follow a yes to the coordinator, and the decision back.

    @invariant
    def only_the_prepared_say_yes(self, site: Site) -> bool:
        return site in self.prepared() or not self.concrete.votes.offers(site, None, Vote.YES)

    @invariant
    def the_unprepared_block_a_commit(self, site: Site) -> bool:
        coordinator = self.concrete.coordinator
        if coordinator.outcome is None:
            return site in self.prepared() or site in coordinator.awaited
        return site in self.prepared() or coordinator.outcome is Outcome.ABORT

    @invariant
    def orders_carry_the_decision(self) -> bool:
        return all(order.message is self.concrete.coordinator.outcome for order in self.concrete.orders)

    @invariant
    def only_the_unprepared_decide_alone(self, site: Site) -> bool:
        participant = self.concrete.participants[site]
        if participant.outcome in (None, self.concrete.coordinator.outcome):
            return True
        return participant.outcome is Outcome.ABORT and not participant.prepared
