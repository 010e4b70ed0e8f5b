"""A sharded key-value store, whose servers hand keys to each other as it runs (Hawblitzel and others, 2015)."""

from dataclasses import dataclass

from geeg import Machine, Sort, action, invariant, reachable, require


class Server(Sort): ...


class Key(Sort, size=2): ...


class Value(Sort, size=2): ...


@dataclass(frozen=True)
class Transfer:
    to: Server
    key: Key
    value: Value


class KeyValueStore(Machine):
    """A server owns the keys in its shard. At first, one server owns them all."""

    shards: dict[Server, dict[Key, Value]]
    transfers: set[Transfer]
    latest: dict[Key, Value]  # What clients last wrote. Only the invariants read it.

    def __init__(self, first: Server, blank: Value) -> None:
        self.shards = {server: {key: blank for key in Key if server == first} for server in Server}
        self.latest = {key: blank for key in Key}

    @action
    def put(self, server: Server, key: Key, value: Value) -> None:
        require(key in self.shards[server])
        self.shards[server][key] = value
        self.latest[key] = value

    @action
    def hand_over(self, server: Server, key: Key, to: Server) -> None:
        require(key in self.shards[server])
        value = self.shards[server].pop(key)
        self.transfers.add(Transfer(to, key, value))

    @action
    def take_over(self, transfer: Transfer) -> None:
        require(transfer in self.transfers)
        self.transfers.remove(transfer)
        self.shards[transfer.to][transfer.key] = transfer.value

    @invariant
    def no_shard_is_stale(self, server: Server) -> bool:
        return all(value == self.latest[key] for key, value in self.shards[server].items())

    @reachable
    def keys_are_spread_out(self, a: Server, b: Server) -> bool:
        return a != b and len(self.shards[a]) > 0 and len(self.shards[b]) > 0

    # Why it holds: a key is in one shard or in one transfer, so a write never leaves a copy behind.

    @invariant
    def one_owner(self, key: Key, a: Server, b: Server) -> bool:
        return a == b or not (key in self.shards[a] and key in self.shards[b])

    @invariant
    def one_transfer(self) -> bool:
        return all(a == b for a in self.transfers for b in self.transfers if a.key == b.key)

    @invariant
    def a_moving_key_has_no_owner(self, server: Server) -> bool:
        return all(transfer.key not in self.shards[server] for transfer in self.transfers)

    @invariant
    def no_transfer_is_stale(self) -> bool:
        return all(transfer.value == self.latest[transfer.key] for transfer in self.transfers)
