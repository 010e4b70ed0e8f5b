"""The body of each AMQP message. docs/wire.md describes it."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple
from zlib import crc32

MAGIC, VERSION = b"GEEG", 1
MAX_PAYLOAD = 15 * 1024 * 1024
"""A frame then fits in the 16 MiB that RabbitMQ 4 allows a message."""

TAGS = Struct(">qq")
"""What comes before a payload, in a frame and in the backlog: the tag of the one before it, and its own."""

_START = Struct(">4sBI")
_HEAD = Struct(">BqqqqqqB")
MAX_FRAME = _START.size + _HEAD.size + 255 + TAGS.size + MAX_PAYLOAD


class Kind(IntEnum):
    ACK = 1
    GAP = 2
    PROBE = 3
    DATA = 4
    RESTORED = 5
    STALE = 6


class Frame(NamedTuple):
    """It says how far the link the other way has come, and so acknowledges. RESTORED and STALE have only a `run`."""

    kind: Kind
    run: int
    """Drawn when the author's process started."""
    echo: int
    """The `run` of the last frame that the author had from the recipient."""
    stored: int
    """How many of the recipient's payloads the author has stored."""
    stored_tag: int
    acknowledged: int
    """How many of its own payloads the author knows that the recipient has stored."""
    number: int
    to: str
    entry: bytes = b""
    """For DATA, the tags and the payload."""


class Malformed(ValueError):
    """Says why some bytes are not a frame."""


def encode(frame: Frame) -> bytes:
    to = frame.to.encode()
    head = _HEAD.pack(*frame[:7], len(to)) + to
    return b"".join((_START.pack(MAGIC, VERSION, crc32(frame.entry, crc32(head))), head, frame.entry))


def decode(body: bytes) -> Frame:
    if len(body) > MAX_FRAME:
        raise Malformed(f"it has {len(body):,} bytes, and a frame has at most {MAX_FRAME:,}")
    if not body.startswith(MAGIC):
        raise Malformed(f"it does not start with {MAGIC.decode()}")
    if (version := body[4:5]) and version[0] != VERSION:
        raise Malformed(f"it is in version {version[0]} of the format, and this geeg reads version {VERSION}")
    if len(body) < (name := _START.size + _HEAD.size):
        raise Malformed("it ends within its header")
    if crc32(memoryview(body)[_START.size :]) != _START.unpack_from(body)[2]:
        raise Malformed("its checksum is wrong")
    kind, *numbers, length = _HEAD.unpack_from(body, _START.size)
    if not min(Kind) <= kind <= max(Kind):
        raise Malformed(f"there is no kind {kind}")
    if min(numbers) < 0:
        raise Malformed("it has a negative number")
    rest = len(body) - name - length
    if rest < TAGS.size if kind == Kind.DATA else rest != 0:
        raise Malformed(f"its length is wrong for a frame of kind {Kind(kind).name}")
    try:
        to = body[name : name + length].decode()
    except UnicodeDecodeError:
        raise Malformed("its recipient's name is not UTF-8") from None
    return Frame._make((Kind(kind), *numbers, to, body[name + length :]))
