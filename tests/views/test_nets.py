import pytest
from lxml import etree
from nets.random_nets import random_net
from views.pages import assert_inert, drawings, page_of, texts

import geeg
from geeg.nets import Net, check_net, machine_of
from geeg.views.net_layout import layout

NET = Net({"split": ("i", {"a": 2, "b": 1}), "join": ({"a": 2, "b": 1}, "o")}, "i")


def shapes(drawing, kind):
    return [each for each in drawing.iter("{*}rect") if each.get("class") == kind]


def test_a_stepper_draws_its_marking_and_what_is_enabled():
    stepper = geeg.Stepper(machine_of(NET))
    for transition, tokens, enabled in (("split", 3, 1), ("join", 1, 0)):
        stepper.take("fire", transition)
        [drawing] = drawings(page_of(stepper))
        assert (len(shapes(drawing, "tip")), len(shapes(drawing, "box tint"))) == (tokens, enabled)
    assert sorted(texts(drawing)) == ["2", "2", "a", "b", "i", "join", "o", "split"]


def test_names_stay_text():
    odd = '<a>&"</text>'
    net = Net({odd: ("i", ["<script>", "o"]), "t": ("<script>", "o")}, "i", name="<img src=x onerror=y>")
    for thing in (net, check_net(net)):
        assert_inert(page := page_of(thing))
        assert odd in texts(drawings(page)[0]) and net.name in page.text_content()


def test_a_fault_is_drawn_in_red():
    result = check_net(Net({"left": ("i", "a"), "right": ("i", "b"), "join": (["a", "b"], "o")}, "i"))
    assert [len(shapes(drawing, "box bad")) for drawing in drawings(page_of(result))] == [1, 1]


def test_saved_positions_are_kept_unless_they_are_useless():
    widths = dict.fromkeys(NET.labels, 30)
    backwards = {node: (-10.0 * n, 0.0) for n, node in enumerate(NET.labels)}
    points = layout(NET.replace(positions=backwards), widths)
    assert sorted(points, key=points.get) == [*NET.labels][::-1]
    for useless in (dict.fromkeys(NET.labels, (1, 1)), backwards | {"i": (1e300, 0)}, {"i": (0, 0)}):
        assert layout(NET.replace(positions=useless), widths) == layout(NET, widths)


def test_any_small_net_is_drawn_with_its_nodes_apart():
    chain = Net({f"t{n}": (f"p{n}", f"p{n + 1}") for n in range(74)})
    for net in [Net({}), chain, *map(random_net, range(40))]:
        assert set(net.labels) <= set(texts(etree.fromstring(geeg.as_svg(net))))
        assert len(set(layout(net, dict.fromkeys(net.labels, 30)).values())) == len(net.labels)


def test_a_large_net_is_summarised():
    net = Net({f"t{n}": (f"p{n}", f"p{n + 1}") for n in range(2000)}, {f"p{n}": 2 for n in range(1000)})
    page = page_of(net)
    assert (
        "2,000 tokens in 1,000 places" in page.text_content() and not drawings(page) and len(page.xpath("//tr")) < 100
    )
    with pytest.raises(ValueError, match="too large"):
        geeg.as_svg(net)
