"""Templates for random code. `Code._fill` says what each <blank> stands for.

A leading `!` marks one that can raise, and `?` one that is rare. A table's rows are (which subjects it suits, its
templates). The subject, <x>, is some name in scope.
"""

from generated.kinds import BOOL, FINITE, MAPS, MESSAGE, NUMBERS, ORDERED, PART, PING, SEQS, SETS, A, B


def _is(*heads, item=None, value=None, flat=True):
    def suits(kind):
        return (
            kind.head in heads
            and flat in (None, kind.is_flat)
            and (item is None or kind.item in item)
            and (value is None or kind.value in value)
        )

    return suits


def _rows(*rows):
    return [(suits, [line.strip().replace(" ;; ", "\n") for line in text.split(" ## ")]) for suits, text in rows]


_ANY = (*SETS, *SEQS, *MAPS)
is_container = _is(*_ANY, flat=None)

FREE = {
    "bool": "(not <bool>) ## (<bool> and <bool>) ## (<bool> or <bool>) ## (<bool> != <bool>) ## (<int> < <int>)"
    " ## (<int> <= <int> < <int>) ## (<int> == <int>)",
    "int": "(<int> + <int>) ## (<int> - <int>) ## (<int> + 1) ## (<digit> * <int>) ## (<int> // <digit>)"
    " ## (<int> % <digit>) ## min(<int>, <int>) ## max(<int>, <int>) ## abs(<int>) ## (<int> + <bool>) ## sign(<int>)"
    " ## (-<int>) ## (<int> or <int>) ## ?(<int> * <int>) ## ?(<int>) ** 2 ## ?scramble(<int>)"
    " ## ?(<int> // (<int> or 1)) ## ?(<int> % (<int> or -2)) ## !(<int> // <int>) ## !(<int> % <int>)",
    "Small": "min(2, max(-1, <int>)) ## (<int> % 3) ## (<int> % -2) ## !<int>",
    "A": "min(<same>, <same>) ## max(<same>, <same>)",
    "set": "{<item>} ## {<item>, <item>} ## (<same> | <same>) ## (<same> - <same>) ## (<same> & <same>)"
    " ## (<same> ^ <same>) ## (<same> | {<item>}) ## {<mapped> <for>} ## {<mapped> <for> if <test>}",
    "frozenset": "frozenset(<as_set>) ## (<same> | {<item>}) ## (<same> - <as_set>)",
    "deque": "deque([<item>]) ## (<same> + <same>) ## deque(<e> for <e> in <same> if <test>)"
    " ## deque(<mapped> for <e> in <same>) ## ?deque(reversed(<same>))",
    "list": "[<item>, <item>] ## (<same> + [<item>]) ## (<same> + <same>) ## <same>[1:] ## <same>[:<int>]"
    " ## [<e> for <e> in <same> if <test>] ## ?<same>[::-1] ## ?<same>[<int>:<int>] ## ?([<item>] * 2)",
    "row": "(<item>,) ## (*<same>, <item>) ## <same>[1:] ## <same>[:-1]",
    "dict": "{<item>: <value>} ## (<same> | <same>) ## {<e>: <value> for <e> in <same> if <test>}"
    " ## {<e>: <mapped_value> for <e> in <as_set>}",
    "Counter": "Counter([<item>]) ## Counter(<as_set>) ## (<same> + <same>) ## (<same> - <same>)"
    " ## ?(<same> | <same>) ## ?(<same> & <same>) ## ?Counter(<mapped> <for>)",
}
"""Expressions that need no subject, by the type of their result."""
FREE = {head: text.split(" ## ") for head, text in FREE.items()}

TESTS = _rows(
    (
        lambda kind: not kind.is_mutable and kind.head not in ("Cycle", "Packet", "wire"),
        "(<x> == <same>) ## (<x> != <same>)",
    ),
    (lambda kind: kind in ORDERED, "(<x> < <same>) ## (<x> >= <same>)"),
    (
        lambda kind: kind in NUMBERS,
        "(<x> > 0) ## (<x> >= 0) ## (<x> <= <digit>) ## (<x> % 2 == 0) ## (<x> in range(<int>))",
    ),
    (_is("optional"), "(<x> is None) ## (<x> is not None) ## bool(<x>) ## (<x> == <item>)"),
    (_is("Hue"), "(<x> is Hue.RED) ## (<x> in (Hue.GREEN, <same>))"),
    (_is("str", "bytes"), "bool(<x>)"),
    (_is("message"), "isinstance(<x>, Ping) ## (isinstance(<x>, Ping) and <x>.on) ## !<x>.on"),
    (_is("Cycle"), "<x>.between(<item>, <item>, <item>) ## (<x>.after(<item>) == <item>)"),
    (_is(*_ANY), "(<item> in <x>) ## (<item> not in <x>) ## (<x> == <same>)"),
    (_is(*_ANY, flat=None), "bool(<x>) ## (len(<x>) <= <count>) ## ?(len(<x>) == <int>)"),
    (_is(*_ANY, "wire", flat=None), "all(<test> <over>) ## any(<test> <over>) ## all(<test> <over> if <test>)"),
    (_is(*SETS), "(<x> <= <same>) ## (<x> < <same>) ## <x>.isdisjoint(<same>) ## (<x> >= {<item>})"),
    (_is(*SETS, item=(A, B)), "majority(<x>) ## ?(len(<x>) > len(<as_set>))"),
    (_is(*SEQS), "distinct(<x>) ## (bool(<x>) and <x>[0] == <item>) ## (not <x> or <x>[-1] != <item>)"),
    (_is(*SEQS, item=ORDERED), "all(p <= q for p, q in combinations(<x>, 2)) ## ?all(p < q for p, q in pairwise(<x>))"),
    (
        _is(*SEQS),
        "?any(p == q for p, q in zip(<x>, <same>)) ## ?any(p == <int> and q == <item> for p, q in enumerate(<x>))",
    ),
    (_is("dict", "total"), "(<value> in <x>.values()) ## distinct(<x>.values()) ## (<x>.get(<item>) == <value>)"),
    (_is(*MAPS, flat=None), "(<x>.keys() <= <as_set>) ## (<item> in <x>)"),
    (_is("Counter"), "(<x>[<item>] >= 0) ## (<x>[<item>] == <count>) ## (<x> <= <same>)"),
)
COUNTS = _rows(
    (_is(*_ANY, flat=None), "len(<x>) ## sum(1 <over> if <test>) ## ?sum(<number> <over>)"),
    (_is(*_ANY, flat=None), "?max((<number> <over>), default=<n>)"),
    (_is(*SETS, *SEQS, item=NUMBERS), "sum(<x>)"),
    (_is(*MAPS, value=NUMBERS), "sum(<x>.values()) ## min(<x>.values(), default=0)"),
    (_is(*SEQS), "<x>.count(<item>) ## ?(<x>.index(<k>) if <k> in <x> else -1) ## !<x>.index(<item>)"),
    (_is("Counter"), "<x>[<item>] ## <x>.total()"),
    (_is("Hue"), "<x>.value"),
)
ITEMS = _rows(
    (_is(*SEQS), "(<x>[0] if <x> else <item>) ## (<x>[-1] if <x> else <item>) ## !<x>[0] ## !<x>[<int>]"),
    (
        _is(*SEQS),
        "?next((<e> for <e> in <x> if <test>), <k>) ## ?(<x>[<n>] if -len(<x>) <= <n> < len(<x>) else <item>)",
    ),
    (_is(*SETS, *SEQS, item=ORDERED), "min(<x>, default=<item>) ## max(<x>, default=<item>) ## !max(<x>)"),
    (_is(*SETS, item=ORDERED), "?(sorted(<x>)[0] if <x> else <item>)"),
    (_is("optional"), "(<item> if <x> is None else <x>) ## (<x> or <item>)"),
    (_is("Cycle"), "<x>.after(<item>)"),
)
"""Expressions with the type of the subject's items or keys."""
VALUES = _rows((_is("dict"), "<x>.get(<item>, <value>) ## (<x>[<k>] if <k> in <x> else <value>) ## !<x>[<item>]"))
SUBSETS = _rows((_is(*_ANY), "set(<x>) ## {<e> for <e> in <x> if <test>}"))

CHANGES = _rows(
    (_is("set"), "<x>.add(<item>) ## <x>.add(<item>) ## <x>.discard(<item>) ## <x>.update(<same>) ## <x>.clear()"),
    (_is("set"), "if <k> in <x>: ;;     <x>.remove(<k>) ;;     <do> ## <x>.add(<item>) ## !<x>.remove(<item>)"),
    (
        _is("set"),
        "<x>.intersection_update(<same>) ## for <e> in set(<as_set>): ;;     if <test>: ;;         <x>.add(<e>)",
    ),
    (
        _is("dict"),
        "<x>.pop(<item>, None) ## if <k> in <x>: ;;     del <x>[<k>] ## <x>.update(<same>) ## !del <x>[<item>]",
    ),
    (_is("dict", flat=None), "<x>[<item>] = <value> ## <x>[<item>] = <value> ## <x>.setdefault(<item>, <value>)"),
    (_is("dict", flat=None), "for <e> in list(<x>): ;;     if <test>: ;;         del <x>[<e>] ## ?<x>.clear()"),
    (_is("dict", flat=None), "if <k> in <x>: ;;     <do_entry>"),
    (_is("total", flat=None), "<x>[<item>] = <value> ## !del <x>[<item>]"),
    (_is("dict", "total", flat=None), "for <e> in <x>: ;;     if <test>: ;;         <do_each>"),
    (_is("Counter"), "<x>[<item>] += 1 ## <x>[<item>] -= 1 ## <x>[<item>] = <int> ## del <x>[<item>]"),
    (_is("Counter"), "if <x>[<k>] > 0: ;;     <x>[<k>] -= 1 ## <x>.update(<as_set>) ## ?<x>.subtract(<same>)"),
    (
        _is("deque", "list", flat=None),
        "<x>.append(<item>) ## if len(<x>) < 2: ;;     <x>.append(<item>) ## ?<x>.clear()",
    ),
    (_is("deque", "list"), "if <x>: ;;     <taken> = <x>.pop() ;;     <do> ## <x>.extend(<new>) ## !<x>.pop()"),
    (_is("deque", "list"), "?<x>.reverse() ## ?<x>.insert(<int>, <item>) ## ?if <x>: ;;     <x>[0] = <item>"),
    (_is("deque", "list"), "?if <k> in <x>: ;;     <x>.remove(<k>) ## <x>.append(<item>) ## !<x>[<int>] = <item>"),
    (_is("deque"), "if <x>: ;;     <taken> = <x>.popleft() ;;     <do> ## <x>.appendleft(<item>) ## ?<x>.rotate()"),
    (_is("list"), "if <x>: ;;     <taken> = <x>.pop(0) ;;     <do> ## ?del <x>[<int>:]"),
    (_is("list", item=ORDERED), "?<x>.sort()"),
    (_is("list", flat=False), "if <x>: ;;     <x>[-1].clear() ## if <x>: ;;     <x>.pop(0)"),
    (lambda kind: kind == PART, "<x>.lift()"),
)
"""Statements that change a container in place."""
ASSIGNMENTS = _rows(
    (lambda kind: kind.head != "Peer", "<x> = <new>"),
    (lambda kind: not kind.is_mutable, "<x> = <new> ## <x> = <new>"),
    (_is("int"), "<x> += 1 ## <x> -= <int> ## <x> += <int> ## ?<x> //= <digit>"),
    (_is("Small"), "if <x> < 2: ;;     <x> += 1 ## if <x> > 0: ;;     <x> -= 2 ## !<x> += 1"),
    (lambda kind: kind == BOOL, "<x> = not <x>"),
    (lambda kind: kind == PING, "<x> = replace(<x>, on=<bool>)"),
    (_is(*SETS), "<x> |= <same> ## <x> -= <same> ## <x> ^= {<item>}"),
    (_is("row"), "<x> += (<item>,)"),
    (_is("Counter"), "?<x> += <same>"),
)
CONTROL = _rows(
    (lambda kind: True, "if <bool>: ;;     <do> ## if <bool>: ;;     <do> ;; else: ;;     <do>"),
    (_is(*_ANY, flat=None), "<over>: ;;     <do> ## <over>: ;;     if <test>: ;;         <do>"),
    (_is(*_ANY, flat=None), "?<over>: ;;     if <test>: ;;         <do> ;;         break ;; else: ;;     <after>"),
    (
        lambda kind: kind == MESSAGE,
        "match <x>: ;;     case Ping(<who>, True): ;;         <do> ;;     case Pong(hue=None): ;;         pass",
    ),
    (_is("Hue"), "match <x>: ;;     case Hue.RED | Hue.BLUE if <bool>: ;;         <do> ;;     case _: ;;         <do>"),
    (lambda kind: kind in FINITE, "for <e> in <sort>: ;;     if <test>: ;;         <do>"),
)
