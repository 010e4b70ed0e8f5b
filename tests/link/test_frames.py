"""The wire format: its documented bytes never change, and nothing else is taken for a frame."""

import re
from pathlib import Path
from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geeg.core.runtime.amqp.frames import TAGS, Frame, Kind, Malformed, decode, encode

EXAMPLE = Frame(Kind.DATA, 0x11, 0x22, 3, 0x33, 6, 7, "firm", TAGS.pack(0x66, 0x77) + b"hi")
quick = settings(derandomize=True, database=None, deadline=None)
numbers = st.integers(0, 2**63 - 1)


def with_checksum(rest):
    return b"GEEG\x01" + crc32(rest).to_bytes(4) + rest


def test_the_documented_example_is_what_is_sent():
    page = (Path(__file__).parents[2] / "docs/wire.md").read_text()
    documented = bytes.fromhex("".join(re.findall(r"^((?:[0-9a-f]{2} )+) ", page, re.MULTILINE)))
    assert encode(EXAMPLE) == documented
    assert decode(documented) == EXAMPLE


@quick
@given(st.sampled_from(Kind), st.tuples(*[numbers] * 6), st.text(max_size=50), st.binary(min_size=TAGS.size))
def test_a_frame_comes_back(kind, counts, to, entry):
    frame = Frame(kind, *counts, to, entry if kind is Kind.DATA else b"")
    assert decode(encode(frame)) == frame


def test_any_cut_or_changed_byte_is_noticed():
    body = encode(EXAMPLE)
    for place in range(len(body)):
        for damaged in body[:place], body[:place] + bytes([body[place] ^ 1]) + body[place + 1 :]:
            with pytest.raises(Malformed):
                decode(damaged)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (encode(EXAMPLE._replace(kind=7)), "no kind 7"),
        (encode(EXAMPLE._replace(stored=-1)), "negative"),
        (encode(EXAMPLE._replace(entry=b"short")), "length is wrong for a frame of kind DATA"),
        (encode(EXAMPLE._replace(kind=Kind.ACK)), "length is wrong for a frame of kind ACK"),
        (with_checksum(encode(EXAMPLE)[9:].replace(b"firm", b"f\xffrm")), "not UTF-8"),
        (with_checksum(encode(EXAMPLE)[9:].replace(b"\x04firm", b"\xfffirm")), "length is wrong"),
    ],
)
def test_a_bad_frame_with_a_good_checksum_gets_its_reason(body, words):
    with pytest.raises(Malformed, match=words):
        decode(body)
