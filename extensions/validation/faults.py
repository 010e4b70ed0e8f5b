"""How a bounce names a fault."""

from geeg.extensions.documents import Unfit, brief


def breach(path: str, rule: str, detail: str) -> Unfit:
    """Each part is cut by itself, so that a long one hides no other."""
    return Unfit(f"{brief(path, 180)} breaks {brief(rule, 60)}: {brief(detail, 240)}")
