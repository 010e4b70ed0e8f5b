"""Reads views back, with parsers that know nothing of how they were made."""

from base64 import b64decode

from lxml import etree, html

from geeg.views.things import bundle_of

TAGS = "html head meta title style body h1 section a div p b code pre mark del span br wbr img details summary"
TAGS += " table thead tbody tr th td svg rect text path polygon g"


def page_of(thing):
    return html.fromstring(
        bundle_of(thing, is_rich=True)["text/html"].encode(), parser=html.HTMLParser(encoding="utf-8")
    )


def drawings(page):
    return [etree.fromstring(b64decode(image.get("src").split(",")[1])) for image in page.iter("img")]


def texts(drawing):
    return [element.text or "" for element in drawing.iter("{*}text")]


def rows(element):
    return [[cell.text_content() for cell in row] for row in element.iter("tr")]


def marks(element):
    return [mark.text_content() for mark in element.xpath(".//td//mark")]


def assert_inert(page):
    """Only our own elements, with no handler and nothing to fetch."""
    for root in [page, *drawings(page)]:
        for element in root.iter():
            assert etree.QName(element).localname in TAGS.split()
            assert not any(name.startswith("on") for name in element.attrib)
            assert element.get("src", "data:").startswith("data:") and element.get("href", "#").startswith("#")
