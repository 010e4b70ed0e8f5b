"""What each construct of WS-BPEL means, and what the reader refuses."""

import re

import pytest
from workflows.bpel_files import BPEL, LINE, REPLY, START, answering, copy, correlated, read, receive, say, write
from workflows.token_game import Game

from geeg.extensions.workflows import END, Fault, ProcessError, read_bpel

THROW = '<throw faultName="t:bad"/>'
THROW_IN = '<throw faultName="t:bad" faultVariable="in"/>'
ASK = '<invoke partnerLink="them" operation="ask" inputVariable="in" outputVariable="m">%s</invoke>'
BY_MESSAGE, BY_ELEMENT = 'faultVariable="e" faultMessageType="t:number"', 'faultVariable="e" faultElement="t:n"'
NAMED = 'faultName="t:bad"'
LINK = '<flow suppressJoinFailure="yes"><links><link name="l-1"/></links>%s</flow>'
SOURCE, TARGET = '<sources><source linkName="l-1"/></sources>', '<targets>%s<target linkName="l-1"/></targets>'
UNLESS = TARGET % "<joinCondition>not($l-1)</joinCondition>"
EXCHANGE = '<scope><messageExchanges><messageExchange name="e"/></messageExchanges>%s</scope>'
CRATE = "<from><literal><t:crate>c</t:crate></literal></from>"
TYPED = """<from><literal><t:box xmlns:q="urn:q" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
  <t:item i:type="q:a"/></t:box></literal></from>"""
ADDRESS = "<from><literal><r xmlns='urn:r'><Address>%s</Address></r></literal></from>"


def wait(duration):
    return f"<wait><for>'{duration}'</for></wait>"


def add(text):
    return say(f"concat($out.s, {text})")


def catching(body, *catches):
    """Each catch says its own number."""
    handlers = "".join(f"<catch {each}>{say(str(n))}</catch>" for n, each in enumerate(catches))
    return f"<scope><faultHandlers>{handlers}<catchAll>{say('-1')}</catchAll></faultHandlers>{body}</scope>"


def handled(body, handler="<empty/>"):
    handlers = f"<faultHandlers><catchAll><sequence>{handler}</sequence></catchAll></faultHandlers>"
    return f"<scope>{handlers}<sequence>{body}</sequence></scope>"


def undoable(name, undo, body="<empty/>", variables=""):
    handler = f"<compensationHandler><sequence>{undo}</sequence></compensationHandler>"
    return f'<scope name="{name}"><variables>{variables}</variables>{handler}{body}</scope>'


def partner(name, operation, value):
    if value == -1:
        raise Fault("no", 7)
    if value == -2:
        raise Fault("odd")
    return {"them": 1, "others": 2, "urn:far": 3}[name] * value if operation == "ask" else value


def outcome(folder, fragment, value=5):
    game = Game(read(folder, answering(fragment)), partner)
    answer = game.call(value, "go")
    game.play()
    assert not game.left()
    return f"!{answer.name}" if isinstance(answer, Fault) else answer


EMPTY = say("''")
LOCAL = '<variable name="k" type="x:int"><from>$i</from></variable>'
COUNT = (
    copy("0", "$i")
    + "<while><condition>$i &lt; 3</condition><sequence>"
    + copy("$i + 1", "$i")
    + "%s</sequence></while>"
)
MEANINGS = {
    "a whole number": (say("$in.n * 10000000000"), "50000000000"),
    "a fraction": (say("$in.n div 100000000"), "0.00000005"),
    "numbers in a text": (
        say("concat($in.n * 1000000000, ',', string(1 div 1000000), substring(10000000000, 2, 1 div 0), $box/*)"),
        "5000000000,0.0000010000000000a",
    ),
    "a text of the root": (say('<from variable="box"><query>concat(string(/), string())</query></from>'), "abab"),
    "a type's prefix": (
        copy(TYPED, "$pair.box") + copy("$pair.box/*", "$box/t:item") + say("string($box/t:item/namespace::q)"),
        "urn:q",
    ),
    "a deadline with no seconds": ("<wait><until>'2002-12-24T18:00+01:00'</until></wait>" + say("1"), "1"),
    "a duration past the calendar": (wait("P9000Y") + wait("-P9000Y") + say("1"), "1"),
    "catch by the element that is there": (
        copy(CRATE, "$box", 'keepSrcElementName="yes"')
        + catching(
            THROW_IN.replace('"in"', '"box"'), *(BY_ELEMENT.replace("t:n", each) for each in ("t:box", "t:crate"))
        ),
        "1",
    ),
    "a boolean variable": (copy("1 = 2", "$flag") + say("not($flag)"), "true"),
    "a number variable": (copy("0", "$i") + say("boolean($i)"), "false"),
    "a literal": (say("<from><literal> é &lt; </literal></from>"), " é < "),
    "a query": (say('<from variable="box"><query>t:item/@id</query></from>'), "1"),
    "a query with a variable": (say('<from variable="box"><query>/t:box/*[$in.n - 3]</query></from>'), "b"),
    "to a query": (copy("'z'", '<to variable="box"><query>t:item2</query></to>') + say("$box"), "az"),
    "to a text": (copy("$in.n", "$box/t:item/text()") + say("$box"), "5b"),
    "to an attribute": (copy("$in.n", "$box/t:item/@id") + say("$box//@id"), "5"),
    "an element takes attributes": (copy("$box/t:item", "$box/t:item2") + say("$box/t:item2/@id"), "1"),
    "a text leaves attributes": (copy("'z'", "$box/t:item") + say("concat($box/*/@id, $box)"), "1zb"),
    "into itself": (copy("$box", "$box/t:item") + say("$box"), "abb"),
    "from a property": (say('<from variable="box" property="t:key"/>'), "1"),
    "to a property": (copy("8", '<to variable="m" property="t:key"/>') + say("$m.n"), "8"),
    "the property function": (say("b:getVariableProperty('in', \"t:key\") + 1"), "6"),
    "a whole message": (copy('<from variable="in"/>', '<to variable="m"/>') + say("$m.n"), "5"),
    "messages that differ": (copy('<from variable="in"/>', '<to variable="out"/>'), "!mismatchedAssignmentFailure"),
    "a kept name": (copy(CRATE, "$box", 'keepSrcElementName="yes"') + say("local-name($box)"), "crate"),
    "a name not kept": (copy(CRATE, "$box") + say("local-name($box)"), "box"),
    "a name that cannot be kept": (copy(CRATE, "$n", 'keepSrcElementName="yes"'), "!mismatchedAssignmentFailure"),
    "no node": (say("$box/t:none"), "!selectionFailure"),
    "two nodes": (say("$box/*"), "!selectionFailure"),
    "no target": (copy("1", "$box/t:none"), "!selectionFailure"),
    "a target elsewhere": (copy("1", "$box/t:none | $in.n"), "!selectionFailure"),
    "missing data ignored": (
        copy("$box/t:none", "$i", 'ignoreMissingFromData="yes"') + say("$i"),
        "!uninitializedVariable",
    ),
    "no value": (say("$i"), "!uninitializedVariable"),
    "no value needed": (say("true() or $i"), "true"),
    "no reply value": ("", "!uninitializedVariable"),
    "no context": (say("$in.n + item"), "!subLanguageExecutionFault"),
    "operators are not paths": (say("count($box/*[. = 'a']) * 6 div 2 mod (5)"), "3"),
    "all or none": (say("1") + handled(say("2").replace("</assign>", "") + say("$i").replace("<assign>", "")), "1"),
    "a hidden variable": (
        copy("1", "$i") + undoable("s", "", copy("2", "$i"), '<variable name="i" type="x:int"/>') + say("$i"),
        "1",
    ),
    "a failed first value": (undoable("s", "", variables=LOCAL), "!scopeInitializationFailure"),
    "repeat": (EMPTY + f"<repeatUntil>{add('1')}<condition>$out.s &gt; 100</condition></repeatUntil>", "111"),
    "a bad duration": ("<wait><for>$in.n</for></wait>", "!invalidExpressionValue"),
    "a bad deadline": ("<wait><until>'2001-02-30'</until></wait>", "!invalidExpressionValue"),
    "durations and deadlines": (
        EMPTY + f"<flow><sequence>{wait('P1M')}{add('3')}</sequence><sequence>{wait('P30DT23H59M59.5S')}{add('2')}"
        f"</sequence><sequence><wait><until>'1970-01-31T24:00:00+01:00'</until></wait>{add('1')}</sequence></flow>",
        "123",
    ),
    "exit": (handled("<exit/>", say("1")), "!exited"),
    "exit on a standard fault": (
        handled(say("$i"), say("1")).replace("<scope", '<scope exitOnStandardFault="yes"'),
        "!exited",
    ),
    "catch by name and message": (
        catching(THROW_IN, BY_MESSAGE, NAMED, f"{NAMED} {BY_ELEMENT}", f"{NAMED} {BY_MESSAGE}"),
        "3",
    ),
    "catch by name and element": (catching(THROW_IN, BY_MESSAGE, NAMED, f"{NAMED} {BY_ELEMENT}"), "2"),
    "catch by name": (catching(THROW_IN, BY_MESSAGE, NAMED), "1"),
    "catch by message": (catching(THROW_IN, BY_ELEMENT, 'faultName="t:other"', BY_MESSAGE), "2"),
    "no data for a variable": (catching(THROW, BY_MESSAGE, f"{NAMED} {BY_MESSAGE}"), "-1"),
    "a name in another namespace": (catching(THROW, 'faultName="x:bad"'), "-1"),
    "a rethrow keeps the data": (
        f"<scope><faultHandlers><catch {BY_ELEMENT}>{say('$e')}</catch></faultHandlers><scope><faultHandlers>"
        f"<catch {BY_MESSAGE}><sequence>{copy('0', '$e.n')}<rethrow/></sequence></catch></faultHandlers>"
        f"{THROW_IN}</scope></scope>",
        "5",
    ),
    "snapshots in a loop": (
        EMPTY + handled(COUNT % undoable("s", add("$k, $i"), variables=LOCAL) + THROW, "<compensate/>"),
        "332313",
    ),
    "one scope, once": (
        EMPTY
        + handled(
            undoable("a", add("1")) + undoable("b", add("2")) + THROW,
            '<compensateScope target="a"/>' * 2 + "<compensate/>",
        ),
        "12",
    ),
    "default compensation": (
        EMPTY + handled(f"<scope>{undoable('a', add('1'))}</scope>{undoable('b', add('2'), THROW)}", "<compensate/>"),
        "1",
    ),
    "a failed compensation": (
        EMPTY + handled(handled(undoable("a", add("1")) + undoable("b", THROW) + THROW, "<compensate/>"), add("9")),
        "9",
    ),
    "an invoke's compensation": (
        handled(ASK % f"<compensationHandler>{say('$m.n')}</compensationHandler>" + THROW, "<compensate/>"),
        "5",
    ),
    "termination": (
        EMPTY
        + handled(
            f"<flow><scope><terminationHandler><sequence>{add('1')}<throw faultName='t:lost'/></sequence>"
            f"</terminationHandler>"
            f"<sequence>{receive('tell')}{add('0')}</sequence></scope>{THROW}</flow>",
            add("2"),
        ),
        "12",
    ),
    "a link cut by a fault": (
        LINK % (handled(f"{THROW}<empty>{SOURCE}</empty>") + f"<sequence>{UNLESS}{say('1')}</sequence>"),
        "1",
    ),
    "a link from a handler": (
        LINK % (handled(THROW, f"<empty>{SOURCE}</empty>") + f"<sequence>{TARGET % ''}{say('1')}</sequence>"),
        "1",
    ),
    "another exchange": (say("1") + EXCHANGE % REPLY.replace("/>", ' messageExchange="e"/>'), "!missingRequest"),
    "a reply to nothing": ('<reply partnerLink="me" operation="ask" variable="in"/>', "!missingRequest"),
    "too deep": (f"<while><condition>1</condition>{copy('$box', '$box/t:item')}</while>", "!invalidVariables"),
    "a declared fault": ('<reply partnerLink="me" operation="go" variable="in" faultName="t:no"/><exit/>', "!no"),
    "parts": (
        copy("4", "$i") + '<invoke partnerLink="them" operation="swap"><toParts><toPart part="id" fromVariable="i"/>'
        '<toPart part="box" fromVariable="box"/></toParts>'
        '<fromParts><fromPart part="id" toVariable="n"/></fromParts></invoke>' + say("$n"),
        "4",
    ),
    "half a message": (
        copy("1", "$pair.id") + '<invoke partnerLink="them" operation="swap" inputVariable="pair"/>',
        "!uninitializedVariable",
    ),
    "an element for a message": (
        copy("3", "$n") + (ASK % "").replace('"in"', '"n"').replace('"m"', '"n"') + say("$n"),
        "3",
    ),
    "an empty message": ('<invoke partnerLink="them" operation="nudge"/>' + say("1"), "1"),
    "a partner's fault": (
        copy("-1", "$in.n") + ASK % f'<catch faultName="t:no" {BY_MESSAGE}>{say("$e.n")}</catch>',
        "7",
    ),
    "an undeclared fault": (copy("-2", "$in.n") + catching(ASK % "", BY_MESSAGE, 'faultName="t:odd"'), "1"),
    "a correlated invoke": (ASK % correlated("d", "yes", 'pattern="request-response"') + say("1"), "1"),
    "a wrong answer": (
        (ASK % correlated(more='pattern="response"')).replace("them", "others"),
        "!correlationViolation",
    ),
    "a set initiated twice": (ASK % correlated("c", "yes", 'pattern="request"'), "!correlationViolation"),
    "a set not initiated": (receive("tell", correlated("d")), "!correlationViolation"),
    "two receives alike": (f"<flow>{receive('tell', correlated()) * 2}</flow>", "!conflictingReceive"),
    "another's endpoint": (
        copy('<from partnerLink="others" endpointReference="partnerRole"/>', '<to partnerLink="them"/>')
        + ASK % ""
        + say("$m.n"),
        "10",
    ),
    "an address": (copy(ADDRESS % "urn:far", '<to partnerLink="them"/>') + ASK % "" + say("$m.n"), "15"),
    "no address": (copy("'x'", '<to partnerLink="them"/>') + ASK % "", "!unsupportedReference"),
    "notes and extensions": (
        f"<empty xmlns:z='urn:z' z:a='1'><documentation>x</documentation><z:b/></empty>{say('1<!-- c --> + 1')}",
        "2",
    ),
}


@pytest.mark.parametrize("name", MEANINGS)
def test_meaning(name, tmp_path):
    fragment, expected = MEANINGS[name]
    assert outcome(tmp_path, fragment) == expected


def test_a_request_with_no_reply_is_told_so(tmp_path):
    game = Game(read(tmp_path, START))
    assert game.call(1).name == game.answer("r0", END).name == "missingReply"


def test_a_message_finds_its_instance_even_if_it_is_early(tmp_path):
    body = wait("PT1S") + receive("tell", correlated()) + say("$m.n * 10")
    game = Game(read(tmp_path, answering(body)))
    game.put(2, "tell")
    one, two = game.put(1, "go"), game.put("+02", "go")
    game.play()
    assert game.answer(two) == "20" and game.left()
    game.put(1, "tell")
    game.play()
    assert game.answer(one) == "10" and not game.left()


@pytest.mark.parametrize("order", [("go", "tell"), ("tell", "go")])
@pytest.mark.parametrize("seed", range(3))
def test_either_of_two_activities_starts_it(order, seed, tmp_path):
    starts = receive("go", correlated(initiate="join"), "yes", "in") + receive(
        "tell", correlated(initiate="join"), "yes"
    )
    game = Game(read(tmp_path, f"<sequence><flow>{starts}</flow>{say('$in.n + $m.n')}{REPLY}</sequence>"), seed=seed)
    requests = {(operation, value): game.put(value, operation) for operation in order for value in (1, 2)}
    game.play()
    assert [game.answer(requests["go", value]) for value in (1, 2)] == ["2", "4"] and not game.left()


@pytest.mark.parametrize("seed", range(3))
def test_a_request_that_its_instance_does_not_take_starts_the_next(seed, tmp_path):
    again = receive("go", correlated()) + say("'later'") + REPLY
    game = Game(read(tmp_path, answering(say("'first'")).replace(REPLY, REPLY + again + wait("PT1S"))), seed=seed)
    requests = [game.put(1, "go") for _ in range(4)]
    game.play()
    assert [game.answer(each) for each in requests] == ["first", "later"] * 2 and not game.left()


def test_a_second_open_request_conflicts(tmp_path):
    game = Game(read(tmp_path, answering(receive("go", correlated()))))
    requests = [game.put(1, "go"), game.put(1, "go")]
    game.play()
    assert [game.answer(each).name for each in requests] == ["conflictingRequest"] * 2 and not game.left()


def test_a_message_that_two_receives_could_take_is_ambiguous(tmp_path):
    both = f"<flow>{receive('tell', correlated('c'))}{receive('tell', correlated('d'))}</flow>"
    game = Game(read(tmp_path, answering(ASK % correlated("d", "yes", 'pattern="request"') + both)), partner)
    request = game.put(1, "go")
    game.play()
    game.put(1, "tell")
    game.play()
    assert game.answer(request).name == "ambiguousReceive" and not game.left()


BOX = '<box xmlns="urn:t"><item id="3"/></box>'


@pytest.mark.parametrize("value", [{"id": 3, "box": BOX}, f"<swap><id> 3 </id><box>{BOX}</box></swap>"])
def test_a_message_of_several_parts(value, tmp_path):
    body = (
        receive("swap", correlated(initiate="yes"), "yes", "pair")
        + '<reply partnerLink="me" operation="swap" variable="pair"/>'
    )
    assert Game(read(tmp_path, f"<sequence>{body}</sequence>")).call(value) == {"id": 3, "box": BOX}


@pytest.mark.parametrize(
    "value",
    ["five", 1.5, 2**31, None, [1], b"1", "\0", {"x": 1}, "<n>1</n>", '<!DOCTYPE n [<!ENTITY e "1">]><n>&e;</n>'],
)
def test_a_request_of_the_wrong_form_starts_nothing(value, tmp_path):
    game = Game(read(tmp_path, answering(say("1"))))
    assert game.call(value).name == "invalidRequest" and not game.left()


REFUSALS = {
    "<forEach/>": "<forEach> is not supported",
    '<validate variables="in"/>': "<validate> is not supported",
    "<extensionActivity/>": "<extensionActivity> is not supported",
    "<scope><eventHandlers/><empty/></scope>": "<eventHandlers> is not supported",
    '<scope isolated="yes"><empty/></scope>': "isolated='yes' is not supported",
    '<assign validate="yes"/>': "validate='yes' is not supported",
    '<empty colour="red"/>': "the attribute colour of <empty> is not supported",
    "<empty xmlns=''/>": "<empty> is in no namespace",
    say('<from expressionLanguage="urn:js">1</from>'): "expressionLanguage='urn:js' is not supported",
    say("b:doXslTransform('a.xsl', $box)"): "the function b:doXslTransform is not supported",
    say("document('t.wsdl')"): "the function document is not supported",
    say("1 +"): "'1 +' is not XPath 1.0",
    say("$nothing"): "no variable 'nothing'",
    say("$in"): "name one of its parts: n",
    say("$box/z:a"): "the prefix of 'z:a' is not declared",
    copy("1", "2"): "SA00033",
    "<rethrow/>": "SA00006",
    "<compensate/>": "SA00008",
    handled("<empty/>", '<compensateScope target="s"/>'): "SA00077",
    receive("fly"): "port has no operation named 'fly'",
    receive("tell", variable="out"): "SA00058",
    '<scope><variables><variable name="v" element="t:nn"/></variables><empty/></scope>': "SA00010",
    "<while><condition>1</condition></while>": "<while> needs exactly one activity",
    LINK % f"<empty>{SOURCE}</empty><while><condition>1</condition><empty>{TARGET % ''}</empty></while>": "SA00070",
    LINK % f"<empty>{SOURCE}{TARGET % ''}</empty>": "SA00072",
    LINK % f"<sequence><empty>{TARGET % ''}</empty><empty>{SOURCE}</empty></sequence>": "SA00072",
    LINK % f"<sequence>{SOURCE}<empty>{TARGET % ''}</empty></sequence>": "SA00072",
    LINK % handled(f"<empty>{TARGET % ''}</empty>", f"<empty>{SOURCE}</empty>"): "SA00071",
    "<sequence>" * 101 + "</sequence>" * 101: "nested more than 100 deep",
    "<empty>": "it is not XML",
}


@pytest.mark.parametrize("fragment", REFUSALS, ids=REFUSALS.values())
def test_a_refusal_has_its_name_and_line(fragment, tmp_path):
    with pytest.raises(ProcessError, match=re.escape(REFUSALS[fragment])) as refusal:
        read(tmp_path, answering(fragment))
    assert (refusal.value.file, refusal.value.line) == (str(tmp_path / "p.bpel"), LINE)


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("<process", '<!DOCTYPE p [<!ENTITY e SYSTEM "t.wsdl">]><process', "it has a DOCTYPE"),
        (
            f'xmlns="{BPEL}"',
            'xmlns="http://schemas.xmlsoap.org/ws/2003/03/business-process/"',
            "only executable WS-BPEL 2.0",
        ),
        ('"t.wsdl"', '"gone.wsdl"', "'gone.wsdl' cannot be imported"),
        ('"t.wsdl"', '"."', "'.' cannot be imported"),
        ('"t.wsdl"', '"p.bpel"', "neither WSDL 1.1 nor a schema"),
        ('"t.wsdl"', '"http://wsdl.invalid/t"', "no address is ever fetched"),
        ('createInstance="yes"', "", "SA00015"),
        ("<import", '<extensions><extension namespace="urn:z" mustUnderstand="yes"/></extensions><import', "urn:z"),
    ],
)
def test_a_file_is_refused(old, new, reason, tmp_path):
    path = write(tmp_path, answering(""))
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ProcessError, match=reason):
        read_bpel(path)


@pytest.mark.parametrize(
    "encoding, declared", [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16"), ("cp1252", "windows-1252")]
)
def test_a_file_as_people_save_it(encoding, declared, tmp_path):
    path = write(
        tmp_path,
        answering(
            say("<![CDATA[\n  concat('é<', $in.n)\n]]>").replace("<![", "<from><![").replace("]]>", "]]></from>")
        ),
    )
    text = f'<?xml version="1.0" encoding="{declared}"?>\n<!-- a -->\n{path.read_text("utf-8")}'
    path.write_bytes(text.replace("\n", "\r\n").replace('"t.wsdl"', '".\\t.wsdl"').encode(encoding))
    assert Game(read_bpel(path)).call(5) == "é<5"
