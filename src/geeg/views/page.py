"""The HTML report: one file, with no script, that fetches nothing."""

from collections.abc import Sequence

from geeg.refine.results import Result
from geeg.report import summary
from geeg.views.markup import Markup, cells, clipped, table, tag
from geeg.views.results import badge, result_view, words
from geeg.views.style import SHEET, bare

_ROWS = 400
"""A report has room for longer runs and larger states than a notebook's cell."""

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

_PAGE = Markup(
    ":root{color-scheme:light dark}"
    "body{font:14px system-ui,sans-serif;max-width:76em;margin:2em auto;padding:0 1.2em}"
    "h1{font-size:1.5em}"
    "section{border:1px solid #8884;border-radius:8px;padding:1em 1.2em .5em;margin:1.2em 0}"
    "a{color:inherit}"
)


def as_html(results: Sequence[Result]) -> str:
    """A page that lists the verdicts, and then gives each result in full. Save it as UTF-8."""
    title = f"geeg: {summary(results) or 'no results'}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", _PAGE, SHEET),
    )
    rows = (
        cells(tag("a", r.machine, href=f"#r{n}"), badge(r.verdict), words(clipped(r.message, 200)), f"{r.seconds:.2f}")
        for n, r in enumerate(results)
    )
    index = table(["Machine", "Verdict", "Message", "Seconds"], rows) if len(results) > 1 else None
    sections = (tag("section", result_view(result, _ROWS), id=f"r{n}") for n, result in enumerate(results))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', tag('h1', title), bare(index, sections)), lang='en')}\n"
