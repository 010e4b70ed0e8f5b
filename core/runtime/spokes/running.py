"""From a member's `spoke` table to a spoke, which is kept running."""

import asyncio
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from pkgutil import resolve_name
from time import monotonic
from typing import Any, get_args, get_origin

import msgspec

from geeg.core.runtime import Refusal
from geeg.core.runtime.serve import inboxes
from geeg.core.runtime.serve.logs import facts
from geeg.core.runtime.serve.settings import BadSettings, Settings
from geeg.core.runtime.spokes.spoke import LOG, Spoke
from geeg.spec.language import Refused

GROUP = "geeg.spokes"
FIRST_WAIT, LAST_WAIT = 0.1, 4.0


def built(settings: Settings) -> Iterator[tuple[str, Spoke[Any]]]:
    folder, shared, points = settings.path.absolute().parent, dict[Any, Any](), None
    for name, member in settings.members.items():
        if member.spoke is not None:
            try:
                table, points = dict(member.spoke), points or entry_points(group=GROUP)
                cls = _class_of(table.pop("kind", None), points)
                spoke = cls(name, _config(cls, table, folder), folder, shared)
                spoke.check()
            except OSError as error:
                raise BadSettings(f"the spoke of {name!r}: cannot use {error.filename}: {error.strerror}") from None
            except (AttributeError, ImportError, Refused, ValueError, msgspec.ValidationError) as error:
                raise BadSettings(f"the spoke of {name!r}: {str(error).replace('`$.', '`')}") from None
            yield name, spoke


def _class_of(kind: object, points: EntryPoints) -> type[Spoke[Any]]:
    if not isinstance(kind, str) or (":" not in kind and kind not in points.names):
        raise ValueError(f"`kind` must be module:Class, or one of: {', '.join(sorted(points.names))}")
    cls = resolve_name(kind) if ":" in kind else points[kind].load()
    if not (isinstance(cls, type) and issubclass(cls, Spoke)):
        raise ValueError("its `kind` is not a subclass of geeg.spokes.Spoke")
    return cls


def _config(cls: type, table: dict[str, Any], folder: Path) -> Any:
    def path(kind: type, text: Any) -> Path:
        if kind is not Path or not isinstance(text, str) or not text:
            raise TypeError("Expected a path")
        return folder / text

    bases = [base for each in cls.__mro__ for base in vars(each).get("__orig_bases__", ())]
    kind: Any = next((get_args(base)[0] for base in bases if get_origin(base) is Spoke), None)
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else []
    if unknown := table.keys() - names:
        raise ValueError(f"there is no setting `{min(unknown)}`; there are: {', '.join(['kind', *names])}")
    return msgspec.convert(table, kind, dec_hook=path) if names else None


async def keep_running(spoke: Spoke[Any]) -> None:
    wait = FIRST_WAIT
    while True:
        began = monotonic()
        try:
            await spoke.run()
            reason = "it has ended"
        except (OSError, Refused) as error:
            if isinstance(error, Refused) and not isinstance(error, Refusal) and not spoke._has_been_ready:
                raise Refused(f"the spoke of {spoke.name!r}: {error}") from None
            reason = str(error)
        except Exception as error:
            reason = f"it has failed with {type(error).__name__}"
            if spoke._troubles.get(Spoke) != reason:
                LOG.exception("a spoke has failed", extra=facts(member=spoke.name))
        spoke._troubles = {about: text for about, text in spoke._troubles.items() if about is Spoke}
        spoke.trouble(reason, about=Spoke)
        spoke._has_tried.set()
        spoke._counts["restarts"] += 1
        inboxes.give_back(spoke.member._seat, spoke.member._seat.unacknowledged)
        await asyncio.sleep(wait := FIRST_WAIT if monotonic() - began > LAST_WAIT else min(2 * wait, LAST_WAIT))
