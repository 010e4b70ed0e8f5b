"""The port of a running site. What one step sends to one member goes in as few notes as will hold it."""

from collections.abc import Iterator

from geeg.extensions import Member
from geeg.extensions.workflows.plan import MAX_DATA, Token
from geeg.extensions.workflows.share import Batch, Claim, Name
from geeg.extensions.workflows.site import Move


def size_of(token: Token) -> int:
    return 1024 + len(token.data) + len(token.tag) + sum(map(len, token.keys))


class Parcel:
    def __init__(self) -> None:
        self.moves: list[Move[Token]] = []
        self.claims: list[Claim] = []
        self.ended: list[str] = []

    def batches(self, process: Name, deployment: str) -> Iterator[Batch]:
        start = size = 0
        for index, move in enumerate(self.moves):
            if (size := size + size_of(move.colour)) > MAX_DATA and index > start:
                yield Batch(process, deployment, tuple(self.moves[start:index]), (), ())
                start, size = index, size_of(move.colour)
        yield Batch(process, deployment, tuple(self.moves[start:]), tuple(self.claims), tuple(self.ended))


class Outbox(dict[Member, Parcel]):
    def __missing__(self, to: Member) -> Parcel:
        return self.setdefault(to, Parcel())

    def send(self, source: Member, to: Member, move: Move[Token], /) -> None:
        self[to].moves.append(move)
