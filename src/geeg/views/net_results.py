"""What was found about a net, with a drawing of each fault."""

from geeg.nets.results import Fault, NetResult
from geeg.spec.nets.machine import machine_of
from geeg.views.markup import Content, code, folded, note, tag
from geeg.views.nets import game_view


def net_result_view(result: NetResult) -> Content:
    lines = [*(section.title for section in result.behaviour_sections()), *result.notes]
    structure = [(tag("p", title), _listed(items)) for title, items in result.structure_sections()]
    return [
        [_fault_view(result, fault) for fault in result.faults] or game_view(machine_of(result.net)()),
        note(tag("span", line, tag("br")) for line in lines),
        folded("Its structure", structure) if structure else None,
    ]


def _fault_view(result: NetResult, fault: Fault) -> Content:
    game, (title, items) = machine_of(result.net)(), result.told(fault)
    for transition in (*(fault.run or ()), *(fault.loop or ())):
        game.fire(transition)
    stray = [place for place, count in (fault.marking or {}).items() if place != result.net.sink or count > 1]
    return tag("p", tag("b", title)), _listed(items), game_view(game, fault.nodes or stray)


def _listed(items: Content) -> Content:
    return tag("p", ((code(str(item), 2000), tag("br")) for item in items)) if items else None
