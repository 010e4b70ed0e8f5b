"""A tracked message's route, as a notebook shows it."""

from views.pages import assert_inert, drawings, page_of, rows, texts

from geeg.extensions.tracking import Route, Transfer
from geeg.views.things import as_svg, bundle_of


def hop(id, name, *transfers, **fields):
    given = {"held": None, "distributed": 0, "bounced": None, "reason": None, "received": {}} | fields
    return Route(id, name, name, recipients=frozenset({name}), transfers=list(transfers), **given)


def test_each_message_has_a_box_and_each_event_a_row():
    bounce = hop("2", "b", held=1500, distributed=None, bounced=10**30, reason="late")
    route = hop("1", "a", Transfer("b", 1001, "2", "b", bounce), Transfer("c", 1002, "3", "c", None), received={"a": 9})
    [drawing] = drawings(page := page_of(route))
    assert texts(drawing) == ["a on a", "received by a", "b on b", "held, then bounced: late", "c on c", "not known"]
    assert [row[::3] for row in rows(page)[1:]] == [
        ["1970-01-01 00:00:00.000", "distributed to a"],
        ["1970-01-01 00:00:00.009", "received by a"],
        ["1970-01-01 00:00:01.001", "sent on by b to b, as 2"],
        ["1970-01-01 00:00:01.002", "sent on by c to c, as 3"],
        ["1970-01-01 00:00:01.500", "held"],
        [str(10**30), "bounced: late"],
    ]
    assert "held, then bounced: late" in as_svg(route)


def test_users_text_stays_text():
    odd = '<script>&"\x00\n\ud800'
    route = hop(odd, odd, Transfer(odd, 0, odd, odd, None), bounced=0, reason=odd)
    assert_inert(page := page_of(route))
    assert texts(drawings(page)[0])[1] == r'bounced: <script>&"\x00\n\ud800'
    assert len(str(route).splitlines()) == 2


def test_a_long_route_is_cut_short():
    route = hop("0", "a")
    for number in range(1, 5000):
        route = hop(str(number), "a", Transfer("a", 0, route.id, "a", route))
    bundle = bundle_of(route, is_rich=True)
    assert "The first 30 of 5,000 messages" in bundle["text/html"] and sum(map(len, bundle.values())) < 60_000
