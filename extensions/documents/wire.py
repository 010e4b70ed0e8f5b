"""The frames between a gateway and its worker: a kind, a program's number, and some bytes."""

from struct import Struct
from typing import IO, Final

LOAD: Final = 0
RUN: Final = 1
DONE: Final = 2
UNFIT: Final = 3

_HEAD = Struct("<BII")


def send(pipe: IO[bytes], kind: int, number: int, content: bytes) -> None:
    pipe.write(_HEAD.pack(kind, number, len(content)) + content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[int, int, bytes]:
    if len(head := pipe.read(_HEAD.size)) == _HEAD.size:
        kind, number, size = _HEAD.unpack(head)
        if len(content := pipe.read(size)) == size:
            return kind, number, content
    raise EOFError
