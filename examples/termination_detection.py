"""A token goes round a ring to find out that all work has ended (Dijkstra, Feijen and van Gasteren, 1983; EWD840).

With 3 workers it has 302 states, as does Stephan Merz's `EWD840` in the tlaplus/Examples repository, whose
behaviour it follows.
"""

from geeg import Machine, Sort, action, invariant, reachable, require


class Worker(Sort, ordered=True): ...


class TerminationDetection(Machine):
    """The least worker sends the token to the greatest, and it comes back down. A black token proves nothing."""

    active: set[Worker]
    black: set[Worker]
    holder: Worker
    token_is_black: bool = True

    def __init__(self, active: frozenset[Worker], black: frozenset[Worker], holder: Worker) -> None:
        self.active = set(active)
        self.black = set(black)
        self.holder = holder

    @action
    def wake(self, sender: Worker, receiver: Worker) -> None:
        """The token may have passed a greater worker already, so whoever wakes one turns black."""
        require(sender in self.active and receiver != sender)
        self.active.add(receiver)
        if receiver > sender:
            self.black.add(sender)

    @action
    def finish(self, worker: Worker) -> None:
        require(worker in self.active)
        self.active.remove(worker)

    def token_is_home(self) -> bool:
        return self.holder == min(Worker)

    def spoilt(self) -> bool:
        return self.token_is_black or self.holder in self.black

    @action
    def start_a_round(self) -> None:
        require(self.token_is_home() and self.spoilt())
        self.black.discard(self.holder)
        self.token_is_black = False
        self.holder = max(Worker)

    @action
    def pass_the_token(self) -> None:
        """An active worker keeps the token, unless the round is spoilt anyway."""
        require(not self.token_is_home() and (self.holder not in self.active or self.spoilt()))
        self.token_is_black = self.spoilt()
        self.black.discard(self.holder)
        self.holder = max(worker for worker in Worker if worker < self.holder)

    def detected(self) -> bool:
        return self.token_is_home() and not self.spoilt() and self.holder not in self.active

    @invariant
    def no_false_alarm(self) -> bool:
        return not (self.detected() and self.active)

    @reachable
    def the_end_is_detected(self) -> bool:
        return self.detected()

    # Why it holds: if a worker behind the token is active, the token is black or will meet a black worker.

    @invariant
    def work_behind_the_token_spoils_the_round(self) -> bool:
        behind = any(worker > self.holder for worker in self.active)
        return not behind or self.token_is_black or any(worker <= self.holder for worker in self.black)
