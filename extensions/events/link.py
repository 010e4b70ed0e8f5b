"""What a broker has asked of one neighbour, and what it holds back."""

from geeg.extensions.events.notes import Key
from geeg.spec.language import Machine


class Link(Machine):
    """A key is *settled* once the neighbour has confirmed it, or it is held back by one that is confirmed."""

    is_joining: bool = False
    unsettled: set[Key]

    offered: dict[Key, str]
    """Sent, and not withdrawn."""
    unconfirmed: set[Key]
    """Sent, and not answered. It may have been withdrawn since."""
    waiting: dict[Key, set[Key]]
    """For an unconfirmed key, those that it will hold back once it is confirmed."""

    coverer: dict[Key, Key]
    held_back: dict[Key, set[Key]]
    """`coverer` the other way round. Nothing empty is kept."""

    def is_confirmed(self, key: Key) -> bool:
        return key in self.offered and key not in self.unconfirmed

    def behind(self, key: Key) -> set[Key]:
        """The keys that rely on this one."""
        return self.held_back.get(key, set())

    def hold_back(self, key: Key, coverer: Key) -> None:
        self.coverer[key] = coverer
        self.held_back.setdefault(coverer, set()).add(key)

    def release(self, key: Key) -> Key:
        """Gives the key that held it back."""
        coverer = self.coverer.pop(key)
        self.held_back[coverer].discard(key)
        if not self.held_back[coverer]:
            del self.held_back[coverer]
        return coverer

    def offer(self, key: Key, filter: str) -> None:
        self.offered[key] = filter
        self.unconfirmed.add(key)
