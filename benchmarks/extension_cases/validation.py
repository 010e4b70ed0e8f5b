"""Validation of a filing, in JSON and in XML."""

import json

import jsonschema
from lxml import etree

from extension_cases import Case
from geeg.extensions.validation import Language, Schema, Validation

LINES = [{"code": f"A{n}", "due": 100.25 + n} for n in range(7)]
JSON = json.dumps({"firm": "Acme", "year": 2026, "lines": LINES}).encode()
XML = (
    b'<filing firm="Acme" year="2026">%s</filing>'
    % "".join('<line code="{code}" due="{due}"/>'.format(**line) for line in LINES).encode()
)

LINE = {"required": ["code", "due"], "properties": {"code": {"pattern": "^[A-Z][0-9]$"}, "due": {"minimum": 0}}}
JSON_SCHEMA = {"required": ["firm", "year"], "properties": {"year": {"type": "integer"}, "lines": {"items": LINE}}}
XSD = b"""<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="filing"><complexType>
<sequence><element name="line" maxOccurs="unbounded"><complexType>
<attribute name="code" type="token"/><attribute name="due" type="decimal"/></complexType></element></sequence>
<attribute name="firm" type="string"/><attribute name="year" type="gYear"/></complexType></element></schema>"""


def cases() -> list[Case]:
    def enabling(schema: Schema):
        return lambda gateway, owner, sender, receivers, channel: owner.enable(Validation, schema, on=channel)

    validator, xsd = jsonschema.Draft202012Validator(JSON_SCHEMA), etree.XMLSchema(etree.fromstring(XSD))
    in_json, in_xml = Schema(Language.JSON_SCHEMA, json.dumps(JSON_SCHEMA)), Schema(Language.XSD, XSD)
    return [
        Case("Validation: JSON Schema", JSON, enabling(in_json), lambda: validator.validate(json.loads(JSON))),
        Case("Validation: XSD", XML, enabling(in_xml), lambda: xsd.assertValid(etree.fromstring(XML))),
    ]
