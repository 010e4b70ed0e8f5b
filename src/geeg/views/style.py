"""How views look. Text takes its colour from the page, and tints are translucent, so one sheet serves every theme.

A code host drops the sheet, so no meaning rests on it: a change is also bold, and a standing is also a sign.
"""

from geeg.views.markup import Content, Markup, tag

SHEET = Markup(
    """
div.geeg{--line:#8884;--good:#2da44e;--bad:#f0504a;--odd:#d29922;line-height:1.45;max-width:100%;min-width:0;padding-top:3px}
div.geeg :is(p,pre,details,.wide,.pair){margin:0 0 .6em}
div.geeg.geeg.geeg :is(code,pre){font:12.5px/1.45 ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;
color:inherit;background:none;padding:0;white-space:pre-wrap;overflow-wrap:break-word}
div.geeg.geeg.geeg pre{margin:0 0 .6em;background:#8881;border-radius:6px;padding:.5em .8em}
div.geeg .head{font-size:1.1em}
div.geeg b code{font-weight:600!important}
div.geeg .steps td:first-child{white-space:nowrap}
div.geeg .listed :is(td,th)+:is(td,th){min-width:min(21em,35vw)}
div.geeg .words{white-space:pre-wrap;overflow-wrap:anywhere}
div.geeg :is(.note,.same,del){opacity:.68}
div.geeg .note{font-size:.92em}
div.geeg .wide{overflow-x:auto}
div.geeg div.wide table{border-collapse:collapse;table-layout:auto;margin:0;color:inherit;font-size:inherit;border:0}
div.geeg div.wide table :is(tr,thead){background:none;border:0}
div.geeg div.wide table :is(td,th){text-align:left;vertical-align:baseline;padding:.2em .7em;max-width:none;
border:0;border-bottom:1px solid var(--line)}
div.geeg div.wide table th{font-weight:600;vertical-align:bottom}
div.geeg div.wide table tr.failing{background:#f0504a1c}
div.geeg :is(mark,.badge){color:inherit;border-radius:4px;padding:1px 3px;background:#e3b34145}
div.geeg .badge{padding:1px 8px;border:1px solid var(--odd);border-radius:1em;white-space:nowrap}
div.geeg .badge.good{background:#2da44e30;border-color:var(--good)}
div.geeg .badge.bad{background:#f0504a30;border-color:var(--bad)}
div.geeg div.wide table.matrix :is(td,th){padding:.1em .45em}
div.geeg div.wide table.matrix td+td{text-align:center}
div.geeg.geeg.geeg .matrix code{white-space:nowrap}
div.geeg .matrix.tall th+th code{writing-mode:vertical-rl;rotate:180deg}
div.geeg .proved{color:var(--good)}
div.geeg .open{color:var(--odd)}
div.geeg .broken{color:var(--bad);background:#f0504a30}
div.geeg .pair{display:flex;gap:0 2em;flex-wrap:wrap}
div.geeg .pair>div{flex:1 1 20em;min-width:0;max-width:max-content}
div.geeg summary{cursor:pointer;display:list-item;margin-bottom:.3em}
div.geeg img{max-width:100%;margin:0}
[data-jp-theme-light=true] div.geeg img{color-scheme:light}
[data-jp-theme-light=false] div.geeg img{color-scheme:dark}
""".replace("\n", "")
)


def bare(*content: Content) -> Markup:
    """A view for a page that has the sheet. The last two classes keep MathJax from reading `$x$` as a formula."""
    return tag("div", content, class_="geeg tex2jax_ignore mathjax_ignore")


def styled(*content: Content) -> Markup:
    return bare(tag("style", SHEET), content)
