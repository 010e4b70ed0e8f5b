"""What a running extension's port sends into."""

from typing import TYPE_CHECKING, Any

from geeg.core.runtime.extend.catalogue import Kind, path_of
from geeg.core.runtime.limits import MAX_NOTE
from geeg.core.runtime.signals import Memo, Name
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Journal, Violation
from geeg.spec.language import types as t
from geeg.spec.language.node import ports_of
from geeg.spec.language.primitives import conforms

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host


class Outlet:
    """A note is a write: it is in the journal, and leaves only when that is committed."""

    def __init__(self, host: "Host", cls: Kind, journal: Journal) -> None:
        self._host, self._journal, self._unsent = host, journal, list[Memo]()
        self._kinds = {kind.cls: (path_of(kind.cls), kind) for _, all in ports_of(cls) for kind in t.variants(all)}

    def send(self, source: Name, to: Name, note: Any, /) -> None:
        name, kind = self._kinds.get(type(note), ("", t.NONE))
        if not (name and conforms(note, kind) and type(to) in (Member, Channel)):
            raise Violation(f"its port cannot send this {type(note).__name__} to a {type(to).__name__}")
        if getattr(note, "is_a_message", False) and self._is_shut_out(source, to):
            return
        packed = self._host.store.packed(note, kind)
        if len(packed.data or b"") > MAX_NOTE:
            raise Violation(f"a note takes at most {MAX_NOTE:,} bytes")
        self._unsent.append(Memo(source, to, name, packed))
        self._journal.append((self, None, None))

    def _is_shut_out(self, source: Name, to: Name) -> bool:
        site = self._host.memos.channels.get(source) if isinstance(source, Channel) else None
        return site is not None and isinstance(to, Member) and site.shuts_out(to)

    def _restore(self, key: None, old: None) -> None:
        self._unsent.pop()

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        for memo in unsent:
            self._host.memos.send(memo)
