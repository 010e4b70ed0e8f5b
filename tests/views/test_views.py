import asyncio
import subprocess
import sys

import pytest
from lxml import etree, html
from views.pages import assert_inert, drawings, marks, page_of, rows, texts
from views.specimens import HOSTILE, Id, Line, LineIsSeats, Losing, Peers, Tally, shouting

import geeg
from geeg import Machine, Oracle, Result, Stepper, Verdict, action, invariant, universe
from geeg.core.protocol import Core
from geeg.refine.results import Matrix, Standing
from geeg.spec.gateway import Channel, Channels, Content, Gates, Member
from geeg.spec.gateway import Id as MessageId
from geeg.views.markup import visible
from geeg.views.things import bundle_of
from geeg.views.widget import StepperWidget


def test_a_run_is_a_table_with_its_changes_marked():
    page = page_of(geeg.explore(Tally))
    [table] = page.find_class("steps")
    assert rows(table) == [
        ["Step", "Call", "count"],
        ["0", "start", "0"],
        ["1", "add() → 1", "1"],
        ["2 ✗", "add() → 2", "2"],
    ]
    assert marks(table) == ["1", "2"]
    assert page.xpath("//pre/mark")[0].text == "self.count <= self.limit"


def test_a_pair_is_side_by_side_with_the_last_change_marked():
    stepper = Stepper(LineIsSeats)
    stepper.take(1)
    abstract, concrete = page_of(stepper).find_class("pair")[0]
    assert (rows(abstract), marks(abstract)) == ([["taken", "set() {Id(1)}"]], ["{Id(1)}"])
    assert marks(concrete) == ["deque([Id(1)])"] and concrete.findtext(".//del/code") == "deque([])"


def test_a_network_has_a_chart_with_an_arrow_from_each_send_to_its_arrival():
    result = geeg.explore(Peers)
    [chart] = drawings(page_of(result))
    assert etree.tostring(chart) == etree.tostring(etree.fromstring(geeg.as_svg(result)))
    assert [words for words in texts(chart) if "ing" in words] == ["ping(Id0, '')"] * 2 + ["Ping('')"] * 2
    levels = {text.text: float(text.get("y")) for text in chart.iter("{*}text")}
    paths = [group.find("{*}path").get("d").replace("L", " ").replace("Q", " ").split() for group in chart.iter("{*}g")]
    ends = [[float(point.split(",")[1]) for point in (path[0], path[-1])] for path in paths]
    nearest = [[min("1234", key=lambda number: abs(levels[number] - y)) for y in pair] for pair in ends]
    assert nearest == [["1", "3"], ["2", "4"]]


def test_the_matrix_has_a_sign_for_each_goal():
    result = geeg.prove(Tally)
    assert rows(page_of(result.matrix))[0] == ["Claim", "__init__", "add", "clear"]
    assert {row[0]: row[2] for row in rows(page_of(result.matrix))}["within_the_limit"] == "✗"


def test_a_state_graph_is_drawn_with_its_failures():
    graph = geeg.state_graph(Tally)
    [drawing] = drawings(page_of(graph))
    boxes = [box.get("class") for box in drawing.iter("{*}rect")]
    assert (boxes.count("box tint"), boxes.count("box"), boxes.count("box bad")) == (2, 3, 2)
    assert len(list(drawing.iter("{*}g"))) == 8 and "count = 3" in texts(drawing)
    for part in (graph.subgraph([4, 5, 6]), graph.subgraph([]), graph.reverse()):
        assert "Tally" in page_of(part).text_content()


def test_a_gateway_looks_the_same_at_the_channel_level_at_the_core_and_live():
    tax, firm, filings = Member("tax"), Member("firm"), Channel("filings")
    world = {Member: [tax, firm], Channel: [filings]}
    message = (firm, filings, MessageId(0), Content(0), Oracle(None))
    calls = [("register", tax), ("register", firm), ("create", tax, filings)]
    calls += [("subscribe", tax, filings), ("subscribe", firm, filings), ("send", *message)]
    spec, core = Stepper(Channels, sizes=world), Stepper(Core, sizes=world)
    for call in calls:
        spec.take(*call)
        core.take(*call)
        while arrivals := [call for call in core.enabled if call.action.startswith("on_")]:
            core.take(arrivals[0])
    spec.take("distribute")

    async def live():
        async with geeg.Gateway.open(":memory:") as gateway:
            assert "no members" in page_of(gateway).text_content()
            tax, firm = await gateway.register("tax"), await gateway.register("firm")
            await tax.create("filings")
            await tax.subscribe("filings")
            await firm.subscribe("filings")
            await firm.send("filings", b"")
            return geeg.as_svg(gateway)

    assert geeg.as_svg(spec.state) == geeg.as_svg(core.state) == asyncio.run(live())
    [drawing] = drawings(page_of(core.state))
    assert texts(drawing) == ["firm", "0 unread", "tax", "1 unread", "filings", "owner tax"]
    with universe(world):
        gates = Gates()
        gates.send(*message, None)
    assert texts(drawings(page_of(gates))[0])[:2] == ["firm", "gate-in 1, gate-out 0"]


def test_each_organisation_shows_what_it_knows(broker, tmp_path):
    addresses = broker.addresses("tax", "firm")

    async def shown():
        here, there = (geeg.Gateway.open(addresses[n], file=tmp_path / n, administrator="tax") for n in ("tax", "firm"))
        async with here as office, there as company:
            tax, firm = await office.register("tax"), await company.register("firm")
            await tax.create("filings")
            await firm.subscribe("filings")
            return [texts(drawings(page_of(gateway))[0]) for gateway in (office, company)]

    at_the_office, at_the_company = asyncio.run(asyncio.wait_for(shown(), 120))
    assert at_the_office == ["firm", "elsewhere", "tax", "0 unread", "filings", "owner tax"]
    assert at_the_company == ["firm", "0 unread", "filings", "owner tax"]


def test_what_has_no_drawing_is_refused():
    with pytest.raises(TypeError, match="no drawing"):
        geeg.as_svg(geeg.explore(Tally))


class Far(Machine):
    count: int = 0
    table: dict[int, set[int]]

    @action
    def add(self) -> None:
        self.count += 1

    @invariant
    def near(self) -> bool:
        return self.count < 1000


def test_large_things_are_summarised():
    far, line = Far(), Line()
    far.table = dict.fromkeys(range(100_000), frozenset(range(100_000)))
    line.line.extend([Id(0)] * 100_000)
    standings = {f"a{a}": {f"c{c}": Standing.PROVED for c in range(200)} for a in range(100)}
    standings["a99"]["c199"] = Standing.BROKEN
    with universe({Member: 1000}):
        crowd = Gates()
    stepper = Stepper(Peers, sizes={Id: 30})
    for peer in range(60):
        stepper.take("ping", Id(peer % 30), Id(0), "")
    expected = [
        (far, "100,000 entries"),
        (line, "100,000 items, among them"),
        (geeg.explore(Far), "960 steps not shown"),
        (geeg.state_graph(Far), "The nearest 16 states are drawn"),
        (Matrix(standings), "✗" + "\N{CHECK MARK} proved"),
        (crowd, "1,000 members. At most 16"),
        (stepper.trace, "Not drawn: 20 earlier steps, 20 nodes"),
    ]
    for thing, words in expected:
        assert words in page_of(thing).text_content()
        assert len(bundle_of(thing, is_rich=True)["text/html"]) < 120_000


def test_the_report_has_every_result_and_fetches_nothing():
    results = [geeg.verify(LineIsSeats), geeg.explore(Peers), geeg.prove(int), Result("Slow", Verdict.UNKNOWN, "late")]
    page = html.fromstring(geeg.as_html(results))
    assert page.findtext(".//title") == "geeg: 1 proved, 1 violated, 1 refused, 1 unknown"
    for link, result in zip(page.iter("a"), results, strict=True):
        assert f"{result.machine} {result.verdict}" in page.get_element_by_id(link.get("href")[1:]).text_content()
    assert len(drawings(page)) == 1 and "url(" not in geeg.as_html(results)
    assert_inert(page)
    assert html.fromstring(geeg.as_html([])).findtext(".//h1") == "geeg: no results"


@pytest.mark.parametrize("words", HOSTILE, ids=range(len(HOSTILE)))
class TestTextStaysText:
    def test_in_results_and_the_report(self, words):
        result = geeg.test(shouting(words))
        report = html.fromstring(geeg.as_html([result, result]).encode(), parser=html.HTMLParser(encoding="utf-8"))
        for page in (page_of(result), page_of(result.counterexample), report):
            assert_inert(page)
            assert f"AssertionError: {visible(words)}" in page.text_content()
            assert f"say({words!r})" in page.text_content()
        assert bundle_of(result, is_rich=True)["text/plain"].encode()

    def test_in_states_charts_and_widgets(self, words):
        stepper = Stepper(Losing, sizes={Id: [Id(words)]})
        for call in [("ping", Id(words), Id(words), words)] * 3 + [("lose",), ("hear",)]:
            stepper.take(*call)
        widget = StepperWidget(stepper)
        parts = "".join(part.value for part in widget.children if type(part).__name__ == "HTML")
        for page in (page_of(stepper), page_of(stepper.trace), html.fromstring(parts)):
            assert_inert(page)
            assert f"Ping(words={words!r})" in page.text_content()
            assert texts(drawings(page)[0])[0] == visible(words).replace("\n", "\\n")
        assert all(repr(words) in label for label, _ in widget._calls.options)

    def test_in_gateways_graphs_and_matrices(self, words):
        with universe({Member: [Member(words)], Channel: [Channel(words)]}):
            channels = Channels()
            channels.register(Member(words))
            channels.create(Member(words), Channel(words))
        assert_inert(page := page_of(channels))
        assert texts(drawings(page)[0]).count(visible(words).replace("\n", "\\n")) == 2
        assert_inert(page := page_of(geeg.state_graph(shouting(words))))
        assert any(repr(words)[:9] in row[0] for row in rows(page))
        assert_inert(page := page_of(Matrix({words: {words: Standing.OPEN}})))
        assert rows(page) == [["Claim", visible(words)], [visible(words), "?"]]


def test_what_cannot_be_seen_is_escaped():
    assert visible(HOSTILE[2]) == "two\nlines\\x00\\x1b\\u202e\\ud800"


def test_the_widget_follows_python_and_chooses_a_start():
    stepper = Stepper(Tally)
    widget = StepperWidget(stepper)
    stepper.take("add")
    assert [label for label, _ in widget._calls.options] == ["add()", "clear()"]
    widget._starts.index = 1
    assert (stepper.state.limit, stepper.position) == (2, 0)


def test_without_ipywidgets_a_stepper_has_a_still_view(monkeypatch):
    assert any("widget" in kind for kind in bundle_of(Stepper(Line), is_rich=True))
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    assert set(bundle_of(Stepper(Line), is_rich=True)) == {"text/plain", "text/html"}
    assert ["1", "sit(Id(1))"] in rows(page_of(Stepper(Line)))


def test_outside_ipython_no_view_is_loaded():
    code = "import geeg, sys; geeg.Gateway, geeg.Machine; print([m for m in sys.modules if 'views' in m or 'IPy' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
