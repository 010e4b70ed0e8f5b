"""Opening hours, as in "Mon-Fri 09:00-12:30, 14:00-17:00; Sat 09:00-12:00"."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Final
from zoneinfo import ZoneInfo

from geeg.spec.language import opaque

_DAYS: Final = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY: Final = 24 * 60
_WEEK: Final = 7 * _DAY
_TIMES = re.compile(r"(\d\d?):([0-5]\d) *- *(\d\d?):([0-5]\d)", re.ASCII)


@opaque
def is_within(hours: str, zone: str, time: int) -> bool:
    try:
        local = datetime.fromtimestamp(time // 1000, zone_named(zone))
        minute = local.weekday() * _DAY + local.hour * 60 + local.minute
        return any((minute - start) % _WEEK < length for start, length in spans_in(hours))
    except (ValueError, OverflowError, OSError):
        return False


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"no time zone is called {name!r:.80}; give one such as 'Europe/Lisbon'") from None


@lru_cache(256)
def spans_in(hours: str) -> tuple[tuple[int, int], ...]:
    """The minute of the week at which each starts, and its length."""
    spans = []
    for clause in hours.replace("\N{EN DASH}", "-").rstrip("; ").split(";"):
        split = next((at for at, char in enumerate(clause) if char.isdigit()), len(clause))
        days, times = clause[:split].strip(), clause[split:]
        for start, length in map(_span, times.split(",") if times or not days else ["00:00-24:00"]):
            spans += [(day * _DAY + start, length) for day in _days(days or "Mon-Sun")]
    return tuple(spans)


def _span(text: str) -> tuple[int, int]:
    """One that ends before it starts runs past midnight."""
    if found := _TIMES.fullmatch(text.strip()):
        start, end = int(found[1]) * 60 + int(found[2]), int(found[3]) * 60 + int(found[4])
        if start < _DAY and end <= _DAY and start != end:
            return start, (end - start) % _DAY or _DAY
    raise ValueError(f"{text.strip()!r:.80} is not two different times of day, such as '09:00-17:00'")


def _days(text: str) -> set[int]:
    days: set[int] = set()
    for run in text.split(","):
        ends = [name.strip().lower() for name in run.split("-", 1)]
        if not set(ends) <= set(_DAYS):
            raise ValueError(f"{run.strip()!r:.80} is not a day such as 'Sat', or days such as 'Mon-Fri'")
        first, last = _DAYS.index(ends[0]), _DAYS.index(ends[-1])
        days.update((first + later) % 7 for later in range((last - first) % 7 + 1))
    return days
