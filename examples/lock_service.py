"""A server lends one lock to its clients, over a network that reorders messages (Wilcox and others, 2015)."""

from geeg import Machine, Sort, action, invariant, reachable, require


class Client(Sort): ...


class LockService(Machine):
    """The lock goes round: from the server into a grant, to a holder, into a release, and back."""

    free: bool = True
    holders: set[Client]

    # The messages in flight, each known by the client that it comes from or goes to.
    requests: set[Client]
    grants: set[Client]
    releases: set[Client]

    @action
    def request(self, client: Client) -> None:
        self.requests.add(client)

    @action
    def grant(self, client: Client) -> None:
        require(self.free and client in self.requests)
        self.requests.remove(client)
        self.free = False
        self.grants.add(client)

    @action
    def acquire(self, client: Client) -> None:
        require(client in self.grants)
        self.grants.remove(client)
        self.holders.add(client)

    @action
    def release(self, client: Client) -> None:
        require(client in self.holders)
        self.holders.remove(client)
        self.releases.add(client)

    @action
    def reclaim(self, client: Client) -> None:
        require(client in self.releases)
        self.releases.remove(client)
        self.free = True

    @invariant
    def mutual_exclusion(self) -> bool:
        return len(self.holders) <= 1

    @reachable
    def one_holds_while_another_waits(self, a: Client, b: Client) -> bool:
        return a != b and a in self.holders and b in self.requests

    # Why it holds: the lock is only ever in one place.

    def lent_to(self, client: Client) -> bool:
        return client in self.grants or client in self.holders or client in self.releases

    @invariant
    def a_free_lock_is_not_lent(self, client: Client) -> bool:
        return not (self.free and self.lent_to(client))

    @invariant
    def one_borrower(self, a: Client, b: Client) -> bool:
        return a == b or not (self.lent_to(a) and self.lent_to(b))

    @invariant
    def one_stage_at_a_time(self) -> bool:
        return not (self.grants & self.holders or self.holders & self.releases or self.releases & self.grants)
