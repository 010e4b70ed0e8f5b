"""Transformation of a filing, by each language."""

import json

import jmespath
from lxml import etree

from extension_cases import Case
from extension_cases.validation import JSON, XML
from geeg.extensions.transformation import Language, Transform, Transformation, register

EXPRESSION = "{firm: firm, codes: lines[?due > `102`].code, due: sum(lines[].due)}"
STYLESHEET = b"""<summary xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" firm="{filing/@firm}"
due="{sum(filing/line/@due)}"><xsl:copy-of select="filing/line[@due > 102]"/></summary>"""


def cases() -> list[Case]:
    def case(name: str, body: bytes, transform: Transform, bare) -> Case:
        def enable(gateway, owner, sender, receivers, channel):
            return owner.enable(Transformation, transform, on=channel)

        return Case(f"Transformation: {name}", body, enable, bare)

    register("capitals", bytes.upper)
    stylesheet, search = etree.XSLT(etree.fromstring(STYLESHEET)), jmespath.compile(EXPRESSION).search
    return [
        case("XSLT", XML, Transform(Language.XSLT, STYLESHEET), lambda: bytes(stylesheet(etree.fromstring(XML)))),
        case(
            "JMESPath",
            JSON,
            Transform(Language.JMESPATH, EXPRESSION),
            lambda: json.dumps(search(json.loads(JSON))).encode(),
        ),
        case("a function", JSON, Transform(Language.FUNCTION, "capitals"), JSON.upper),
    ]
