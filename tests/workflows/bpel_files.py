"""A small service, and BPEL processes for it from fragments."""

from geeg.extensions.workflows import read_bpel

BPEL = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"

SCHEMA = """<x:schema xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" targetNamespace="urn:t">
  <x:simpleType name="count"><x:restriction base="x:int"><x:minInclusive value="-9"/></x:restriction></x:simpleType>
  <x:element name="n" type="t:count"/> <x:element name="s" type="x:string"/>
  <x:element name="box"><x:complexType><x:sequence><x:any/></x:sequence></x:complexType></x:element>
  <x:element name="crate" substitutionGroup="t:box"/>
</x:schema>"""

WSDL = """<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:x="http://www.w3.org/2001/XMLSchema"
    xmlns:l="http://docs.oasis-open.org/wsbpel/2.0/plnktype" xmlns:p="http://docs.oasis-open.org/wsbpel/2.0/varprop"
    xmlns:t="urn:t" targetNamespace="urn:t">
  <types><x:schema><x:import namespace="urn:t" schemaLocation="my%20types/t.xsd"/>
    <x:import namespace="urn:far" schemaLocation="http://schemas.invalid/far.xsd"/></x:schema></types>
  <message name="number"><part name="n" element="t:n"/></message>
  <message name="text"><part name="s" element="t:s"/></message>
  <message name="pair"><part name="id" type="x:int"/><part name="box" element="t:box"/></message>
  <message name="none"/>
  <portType name="port">
    <operation name="go"><input message="t:number"/><output message="t:text"/>
      <fault name="no" message="t:number"/></operation>
    <operation name="ask"><input message="t:number"/><output message="t:number"/>
      <fault name="no" message="t:number"/></operation>
    <operation name="swap"><input message="t:pair"/><output message="t:pair"/></operation>
    <operation name="tell"><input message="t:number"/></operation>
    <operation name="nudge"><input message="t:none"/></operation>
  </portType>
  <l:partnerLinkType name="link"><l:role name="role" portType="t:port"/></l:partnerLinkType>
  <p:property name="key" type="x:int"/>
  <p:propertyAlias propertyName="t:key" messageType="t:number" part="n"/>
  <p:propertyAlias propertyName="t:key" messageType="t:pair" part="box"><p:query>t:item/@id</p:query></p:propertyAlias>
  <p:propertyAlias propertyName="t:key" element="t:box"><p:query>t:item/@id</p:query></p:propertyAlias>
</definitions>"""

PROCESS = f"""<process name="sample" targetNamespace="urn:p" xmlns="{BPEL}" xmlns:b="{BPEL}" xmlns:t="urn:t"
    xmlns:x="http://www.w3.org/2001/XMLSchema"><import importType="http://schemas.xmlsoap.org/wsdl/" location="t.wsdl"/>
  <partnerLinks><partnerLink name="me" partnerLinkType="t:link" myRole="role"/>
    <partnerLink name="them" partnerLinkType="t:link" partnerRole="role"/>
    <partnerLink name="others" partnerLinkType="t:link" partnerRole="role"/></partnerLinks>
  <variables><variable name="in" messageType="t:number"/><variable name="out" messageType="t:text"/>
    <variable name="m" messageType="t:number"/><variable name="pair" messageType="t:pair"/>
    <variable name="i" type="t:count"/><variable name="flag" type="x:boolean"/><variable name="n" element="t:n"/>
    <variable name="box" element="t:box"><from><literal>
      <t:box><t:item id="1">a</t:item><t:item2>b</t:item2></t:box></literal></from></variable>
  </variables>
  <correlationSets><correlationSet name="c" properties="t:key"/>
    <correlationSet name="d" properties="t:key"/></correlationSets>
%s
</process>"""
LINE = PROCESS.count("\n")
"""Where the fragment starts."""

REPLY = '<reply partnerLink="me" operation="go" variable="out"/>'


def correlated(name="c", initiate="no", more=""):
    return f'<correlations><correlation set="{name}" initiate="{initiate}" {more}/></correlations>'


def receive(operation, inside="", start="no", variable="m"):
    attributes = f'operation="{operation}" variable="{variable}" createInstance="{start}"'
    return f'<receive partnerLink="me" {attributes}>{inside}</receive>'


START = receive("go", correlated(initiate="yes"), "yes", "in")


def copy(source, target, options=""):
    """Each side is an element, or else an expression."""
    sides = (
        each if each.startswith("<") else f"<{tag}>{each}</{tag}>" for tag, each in (("from", source), ("to", target))
    )
    return f"<assign><copy {options}>{''.join(sides)}</copy></assign>"


def say(expression):
    return copy(expression, "$out.s")


def write(folder, body):
    (folder / "my types").mkdir(exist_ok=True)
    for name, text in {"my types/t.xsd": SCHEMA, "t.wsdl": WSDL, "p.bpel": PROCESS % body}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "p.bpel"


def answering(fragment):
    return f"<sequence>{START}{fragment}{REPLY}</sequence>"


def read(folder, body):
    return read_bpel(write(folder, body))
