"""An SVG document, and the shapes that go in one.

A page holds it as an image, which a code host keeps where it would drop inline SVG. It has its own background, so it
can be read on any page, and it turns dark where the page says that it is dark.
"""

from base64 import b64encode
from math import hypot
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from geeg.views.markup import Content, Markup, tag, visible

Point = tuple[float, float]

LINE = 15
"""The height of a line of text."""

_CHARACTER = 7.3
HUES = 8

_SHEET = Markup(
    "svg{--paper:#fff;--ink:#1f2328;--faint:#c9d1d9;--soft:#656d76;--box:#f3f5f8;--tint:#ddf0ff;--alarm:#ffe3e0;"
    "--h0:#0969da;--h1:#bf6a02;--h2:#1a7f37;--h3:#8250df;--h4:#c2338f;--h5:#08808c;--h6:#7d6608;--h7:#57606a;"
    "--bad:#cf222e;--hue:var(--h0);font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace}"
    "@media(prefers-color-scheme:dark){svg{--paper:#111;--ink:#e6edf3;--faint:#3d444d;--soft:#9198a1;--box:#21262d;"
    "--tint:#12304f;--alarm:#4d1d1c;--h0:#58a6ff;--h1:#f0a13e;--h2:#56d364;--h3:#bc8cff;--h4:#ff8fd0;--h5:#45d0dc;"
    "--h6:#dccb5a;--h7:#aab3bd;--bad:#ff7b72}}"
    ".paper{fill:var(--paper)}text{fill:var(--ink);white-space:pre}text.soft{fill:var(--soft)}.bold{font-weight:700}"
    ".box{fill:var(--box);stroke:var(--soft)}.box.tint{fill:var(--tint);stroke:var(--h0)}"
    ".box.bad{fill:var(--alarm);stroke:var(--bad)}.box.hollow{fill:var(--paper)}"
    ".line{fill:none;stroke:var(--hue);stroke-width:1.3}.tip{fill:var(--hue)}.dashed{stroke-dasharray:4 3}"
    ".pale{opacity:.45}.clear{paint-order:stroke;stroke:var(--paper);stroke-width:3;stroke-linejoin:round}"
    ".thick{stroke-width:3}.faint{--hue:var(--faint)}.soft{--hue:var(--soft)}.bad{--hue:var(--bad)}"
    + "".join(f".h{n}{{--hue:var(--h{n})}}" for n in range(HUES))
)


class Drawing(NamedTuple):
    width: float
    height: float
    title: str
    shapes: list[Markup]

    @property
    def svg(self) -> str:
        size = {"width": round(self.width), "height": round(self.height)}
        inside = tag("title", self.title), tag("style", _SHEET), tag("rect", rx=6, fill="#fff", class_="paper", **size)
        frame = "0 0 {width} {height}".format(**size)
        return str(tag("svg", inside, self.shapes, xmlns="http://www.w3.org/2000/svg", viewBox=frame, **size))

    def view(self) -> Content:
        source = f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"
        return tag("div", tag("img", src=source, alt=self.title, width=round(self.width)), class_="wide")


def label(words: str, most: int) -> str:
    """One line, of at most that many columns."""
    line = visible(words[: 2 * most + 1]).replace("\n", "\\n")
    if _columns(line) <= most:
        return line
    while _columns(line) >= most:
        line = line[:-1]
    return f"{line}…"


def width_of(line: str) -> float:
    return _columns(line) * _CHARACTER


def _columns(line: str) -> int:
    if line.isascii():
        return len(line)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in line)


def text(at: Point, line: str, kind: str | None = None, anchor: str = "middle") -> Markup:
    """`at` is halfway up the letters."""
    return tag("text", line, x=at[0], y=at[1] + 4, text_anchor=anchor, class_=kind)


def box(centre: Point, width: float, height: float, kind: str = "", radius: float = 5) -> Markup:
    """Its attributes are for programs that know no CSS variables."""
    x, y = centre[0] - width / 2, centre[1] - height / 2
    look = {"fill": "#f3f5f8", "stroke": "#656d76", "class_": f"box {kind}".strip()}
    return tag("rect", x=x, y=y, width=width, height=height, rx=radius, **look)


def line(points: list[Point], kind: str = "") -> Markup:
    """Straight between two points, and curved with three or four. With more, it runs straight and turns by turns."""
    first, *rest = (f"{x:.1f},{y:.1f}" for x, y in points)
    if len(rest) <= 3:
        path = f"M{first}{'LQC'[len(rest) - 1]}{' '.join(rest)}"
    else:
        path = f"M{first}" + "".join("LQ "[place % 3] + point for place, point in enumerate(rest))
    return tag("path", d=path, fill="none", stroke="#656d76", class_=f"line {kind}".strip())


def arrow(points: list[Point], kind: str = "") -> Markup:
    (a, b), (x, y) = points[-2:]
    length = hypot(x - a, y - b) or 1
    u, v = (x - a) / length, (y - b) / length
    corners = [(x, y), (x - 8 * u + 3.3 * v, y - 8 * v - 3.3 * u), (x - 8 * u - 3.3 * v, y - 8 * v + 3.3 * u)]
    tip = tag("polygon", points=" ".join(f"{p:.1f},{q:.1f}" for p, q in corners), class_="tip")
    return tag("g", line(points, "dashed" if "dashed" in kind else ""), tip, class_=f"arrow {kind}".strip())


def rim(centre: Point, width: float, height: float, towards: Point) -> Point:
    """Where a line from the middle of a box leaves it."""
    u, v = towards[0] - centre[0], towards[1] - centre[1]
    share = 1 / max(abs(u) / (width / 2), abs(v) / (height / 2), 1)
    return centre[0] + share * u, centre[1] + share * v
