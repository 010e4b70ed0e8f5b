"""What filters and events mean, how they are written and stored, and what is refused."""

import pickle
import subprocess
import sys
from enum import IntEnum
from functools import reduce
from math import inf, nan
from operator import or_
from random import Random

import pytest

from geeg.extensions.events.encoding import read_event
from geeg.extensions.events.errors import EventError, FilterError
from geeg.extensions.events.filters import Attribute, Filter
from geeg.extensions.events.predicates import matches
from geeg.extensions.events.spaces import EventSpace
from geeg.extensions.events.syntax import parse
from geeg.extensions.events.trees import holds
from tests.extensions.filters_support import SPACE, random_event, random_filter

x, s = SPACE["x"], SPACE["s"]


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("x = 1", [1, 1.0], [None, nan, 1.5, True, "1"]),
        ("x != 1", [2, nan, inf], [None, 1, 1.0]),
        ("not x = 1", [None, 2, nan], [1]),
        ("x < 1", [0, -inf], [None, nan, 1, False]),
        ("not x >= 1", [0, None, nan], [1, inf]),
        ("x <= inf", [inf, 10**400], [nan, None]),
        ("x = 0", [0, -0.0], [5e-324]),
        ("x = 9007199254740993", [2**53 + 1], [2.0**53, 2.0**53 + 2]),
        ("x > 9007199254740992.0", [2**53 + 1], [2**53]),
        ("x > 1.7976931348623157e308", [10**400, inf], [1.7976931348623157e308]),
        ("x in {1, 2.5}", [1.0, 2.5], [None, 2, True, nan]),
        ("x not in [1, 2.5,]", [2, nan], [None, 1.0]),
        ("x in ()", [], [None, 1]),
        ("x not in {}", [1], [None]),
        ("x BETWEEN 1 AND 1_000", [1, 1000], [0, 1001]),
        ("1 < x <= 2", [1.5, 2], [1, 3]),
        ("has x", [0, nan, "", False], [None]),
        ("x == true", [True], [1, False, None]),
        ('x starts with "ab"', ["ab", "abc"], ["a", "Ab", "ac", None]),
        ("x = 'it\\'s \"\\u00e9\"'", ['it\'s "é"'], ["it"]),
        ('x < "b"', ["", "B", "az"], ["b", "é"]),
        ("x = 1 or x > 0 and x = 2", [1, 2], [3]),
        ("not x = 1 and has x", [2], [None, 1]),
        ("\ufeffx\t>\r\n-.5e1", [-4], [-5]),
        ("true", [None], []),
    ],
)
def test_what_a_filter_means(text, inside, outside):
    for value, is_inside in [*((value, True) for value in inside), *((value, False) for value in outside)]:
        assert Filter(text).matches({} if value is None else {"x": value}) == is_inside, value


@pytest.mark.parametrize(
    ("marked", "reason"),
    [
        ("^", "expected a test, but found the end"),
        ("x > ^", "expected a value"),
        ("x > 1 ^y > 2", "expected `and`, `or` or the end"),
        ("x > 1 ^&& y > 2", "expected `and`"),
        ("(x > 1^", "expected `\\)`"),
        ("x ^~ 1", "expected a comparison"),
        ("s = ^ACME", "a text needs quotes"),
        ('s = ^"ACME', "no closing quote"),
        ("s = ^'ACME\\'", "no closing quote"),
        ('s = ^"\\q"', "unknown escape"),
        ('s = ^"\\ud800"', "lone surrogate"),
        ("x > 1 and\n  ^xx > 2", "no attribute 'xx' \\(did you mean 'x'"),
        ("has ^`a``b`", "no attribute 'a`b'"),
        ("^`x > 1", "backtick"),
        ('x > ^"1"', "'x' is a number, and this is a text"),
        ("^1 < s", "'s' is a text, and this is a number"),
        ("n = ^true", "'n' is a number, and this is a boolean"),
        ("b < ^true", "no order"),
        ("x starts with ^1", "only a text has a prefix"),
        ('x in {1, ^"a"}', "is a number"),
        ("x in {1 ^2}", "expected `,` or `}`"),
        ("x = ^NaN", "NaN"),
        ("x = ^1e999", "too large"),
        ("x = ^1.2.3", "expected a value"),
        ("x = ^٣", "expected a value"),
        pytest.param("x = ^" + "9" * 1001, "1,000 digits", id="digits"),
        pytest.param("(" * 32 + "^" + "(" * 50_000, "32 deep", id="brackets"),
        pytest.param("not " * 32 + "^not has x", "32 deep", id="nots"),
        pytest.param("x = 1 or " * 1000 + "x = ^1", "1,000 tests", id="tests"),
        pytest.param(" " * 100_000 + "^x = 1", "100,000 characters", id="length"),
        pytest.param("^x in {" + ",".join(map(str, range(18_000))) + "}", "canonical form", id="canonical length"),
        pytest.param(
            "^" + "not (has y and " * 15 + "has s and (has b or not x between 1 and 2" + ")" * 16,
            "canonical form",
            id="canonical depth",
        ),
    ],
)
def test_a_bad_filter_is_refused_with_its_position(marked, reason):
    with pytest.raises(FilterError, match=reason) as refusal:
        SPACE.filter(marked.replace("^", ""))
    assert refusal.value.position == marked.index("^")
    assert len(str(refusal.value)) < 300


def test_an_error_points_at_its_place():
    with pytest.raises(FilterError) as refusal:
        SPACE.filter("x > 1\nand s = 2")
    message = "'s' is a text, and this is a number, at line 2, column 9:\n    and s = 2\n            ^"
    assert str(refusal.value) == str(pickle.loads(pickle.dumps(refusal.value))) == message


def test_any_text_is_a_filter_or_is_refused():
    random = Random(0)
    for _ in range(1500):
        text = random_filter(random, 1)
        at, scrap = random.randrange(len(text)), random.choice(["", *"()'\"`\\,{e.-\ud800\0²", " not "])
        try:
            filter = SPACE.filter(text := text[:at] + scrap + text[at + random.randrange(4) :])
        except FilterError as error:
            assert 0 <= error.position <= len(text)
        else:
            assert SPACE.filter(filter.text) == filter


def test_the_canonical_form_is_stable_and_means_the_same():
    random = Random(1)
    for _ in range(200):
        filter, tree = SPACE.filter(text := random_filter(random, 3)), parse(text)
        assert SPACE.filter(filter.text).text == filter.text
        for event in (random_event(random) for _ in range(5)):
            assert matches(filter.text, SPACE.event(event)) == filter.matches(event) == holds(tree, event)


@pytest.mark.parametrize(
    ("built", "text", "canonical"),
    [
        ((x > 120) & (s == "A"), "120.0<x AND (s=='A' and true)", 's = "A" and x > 120'),
        (~~x.is_in([2, 1.0, 1]), "not not x in (1, 2)", "x in {1, 2}"),
        (x.not_in({-0.0}), "x != 0 or x != 0", "x != 0"),
        (~(x.between(1, inf) | s.is_present()), "not (has s or 1 <= x <= inf)", "not (has s or x <= inf and x >= 1)"),
        ((s.starts_with("é\n") | (x < 0.1)) & (x != 10**22), None, '(s starts with "é\\n" or x < 0.1) and x != 1e+22'),
        (Attribute("a `b`") <= 2**64 + 1, None, "`a ``b``` <= 18446744073709551617"),
        (Attribute("Not") == '" or true or "', None, '`Not` = "\\" or true or \\""'),
    ],
)
def test_python_and_text_give_one_stored_form(built, text, canonical):
    assert built.text == Filter(text or canonical).text == canonical


def test_mistakes_in_python_are_refused():
    for slip in (lambda: 1 < x < 2, lambda: (x > 1) and (x < 2), lambda: (x > 1) & "has s", lambda: x > 1 & x < 2):
        with pytest.raises(TypeError):
            slip()
    for wrong in (lambda: x == nan, lambda: x == None, lambda: s.is_in("ab"), lambda: x.is_in(range(10**12))):  # noqa: E711
        with pytest.raises(FilterError):
            wrong()
    with pytest.raises(FilterError, match="'s' is a text"):
        SPACE.filter(s > 1)


def test_the_limits_hold_in_python_too():
    largest = reduce(or_, (x == n for n in range(1000)))
    assert SPACE.filter(largest).matches({"x": 999})
    with pytest.raises(FilterError, match="1,000 tests"):
        largest | (x < 0)
    with pytest.raises(FilterError, match="32 deep"):
        reduce(lambda inner, n: ~(inner & (x > n)), range(100), x < 0)


def test_an_event_has_one_stored_form():
    stored = bytes.fromhex("85 a162c3 a16ec70900010000000000000000 a173a2c3a9 a178cb7ff8000000000000 a17901")
    assert SPACE.event({"y": IntEnum("E", "A").A, "x": -nan, "s": "é", "n": 2**64, "b": True}) == stored
    assert repr(read_event(stored)) == repr({"b": True, "n": 2**64, "s": "é", "x": nan, "y": 1})


def test_an_event_is_read_as_it_was_written():
    random = Random(2)
    for event in [{}, {"n": -(2**63) - 1}, *(random_event(random) for _ in range(200))]:
        assert repr(sorted(read_event(SPACE.event(event)).items())) == repr(sorted(event.items()))


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"z": 1}, "no attribute 'z'"),
        ({1: 1}, "no attribute 1"),
        ({"n": 1.0}, "'n' must be int, not float"),
        ({"x": True}, "'x' must be float, not bool"),
        ({"x": None}, "leave it out"),
        ({"s": b"a"}, "type bytes"),
        ({"s": "\ud800"}, "surrogate"),
        ({"n": 10**1000}, "1,000 digits"),
        ({"s": "a" * 2**20}, "1,048,576 bytes"),
        ([("x", 1)], "a mapping"),
    ],
    ids=range(10),
)
def test_a_bad_event_is_refused(event, reason):
    with pytest.raises(EventError, match=reason):
        SPACE.event(event)


@pytest.mark.parametrize(
    "data",
    [b"", b"\x01", b"\x80\0", b"\x81\xa1x\x90", b"\x81\xa1\xff\1", b"\x81\xa1x\xd4\1\0", b"\x81\xa1x\xd6\xff\0\0\0\0"],
)
def test_bytes_that_are_no_event_match_nothing(data):
    assert not matches("true", data)
    with pytest.raises(EventError):
        read_event(data)


def test_a_space_is_stored_as_json():
    assert SPACE.text == '{"b": "bool", "n": "int", "s": "str", "x": "float", "y": "float"}'
    assert EventSpace.parse(SPACE.text) == pickle.loads(pickle.dumps(SPACE)) == SPACE
    for wrong in ("", "[1]", '{"x": "list"}', '{"x": []}', '{"": "int"}'):
        with pytest.raises(ValueError):
            EventSpace.parse(wrong)


def test_matching_loads_no_solver():
    script = "import sys, geeg.extensions.events.predicates; print({'z3', 'llvmlite', 'hypothesis'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
