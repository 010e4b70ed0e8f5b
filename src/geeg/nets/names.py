"""What people call a net's places and transitions."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby

from geeg.spec.nets import Net


class Names:
    """A node goes by its label, with its id in brackets if the label could also mean another."""

    def __init__(self, net: Net) -> None:
        self._labels, self._uses = net.labels, Counter(net.labels.values())

    def __call__(self, node: str) -> str:
        label = self._labels[node]
        is_clear = label == node or (self._uses[label] == 1 and label not in self._labels)
        return _word(label) if is_clear else f"{_word(label)}[{_word(node)}]"

    def marking(self, tokens: Mapping[str, int]) -> str:
        terms = (self(place) if count == 1 else f"{count}*{self(place)}" for place, count in tokens.items())
        return " + ".join(terms) or "no tokens"

    def run(self, transitions: tuple[str, ...]) -> str:
        repeats = ((self(transition), len(list(same))) for transition, same in groupby(transitions))
        return ", ".join(name if count == 1 else f"{name} ({count:,} times)" for name, count in repeats)


def _word(text: str) -> str:
    return text if text.isidentifier() else repr(text)
