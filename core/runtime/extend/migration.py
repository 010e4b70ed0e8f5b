"""Reads a stored extension whose class may have changed. Nothing is written unless the whole gateway then opens."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from geeg.core.runtime.codec import Misfit, Packed, codec_of, decode, encode
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.edges import notice_type
from geeg.core.runtime.extend.records import Edition
from geeg.core.runtime.extend.running import LOG, Running
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.forms import Form, form_of, loose, typed
from geeg.core.runtime.store.holders import shape_of
from geeg.spec.extension.kinds import Edge
from geeg.spec.language import Refused, refuse
from geeg.spec.language import types as t
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.core.runtime.extend.site import Site

State = dict[str, Any]

NOTICES = "_notices"
"""What an edge's migrations find beside its fields."""


def edition_of(cls: Kind) -> Edition:
    return Edition(len(migrations_of(cls)), _forms(cls))


def migrations_of(cls: Kind) -> Sequence[Callable[[State], State | None]]:
    steps = getattr(cls, "migrations", ())
    if not isinstance(steps, tuple | list) or not all(map(callable, steps)):
        refuse(f"`migrations` of {cls.__name__} must be a tuple of functions, with no annotation but ClassVar")
    return steps


@cache
def _forms(cls: Kind) -> bytes:
    kind = model_of(cls).type
    forms = {name: form_of(kind.type_of(name)) for name in shape_of(kind).fields}
    return encode(forms | ({NOTICES: form_of(notice_type(cls))} if issubclass(cls, Edge) else {}))


def loaded(site: "Site", serial: int, cls: Kind) -> Running:
    """One that was stored with no edition is taken to be of this one, if it fits."""
    name, now = cls.__name__, edition_of(cls)
    then, machine = site.shelf.editions.get(serial, now), None
    if then.migrations > now.migrations:
        refuse(f"a later {name} stored its state, with {then.migrations} migrations where this has {now.migrations}")
    if then.migrations < now.migrations:
        try:
            machine = _Migration(site, serial, cls, then).run()
        except Refused:
            raise
        except Exception as error:  # The extension's own classes may raise anything.
            fault = str(error) if isinstance(error, Misfit) else repr(error)
            refuse(f"after its migrations, the state of {name} does not fit its class: {fault}")
        LOG.info("migrated the state of %s", name)
    elif changes := _changes(decode(then.forms), decode(now.forms)):
        refuse(f"the state of {name} has changed shape ({changes}), so add a function to its `migrations`")
    if site.shelf.editions.get(serial) != now:
        site.shelf.editions[serial] = now
    return Running(site.host, cls, serial, None, machine)


def _changes(old: dict[str, Form], new: dict[str, Form]) -> str:
    return ", ".join(
        f"{name} {'is new' if name not in old else 'is gone' if name not in new else 'has another type'}"
        for name in old | new
        if old.get(name) != new.get(name)
    )


class _Migration:
    def __init__(self, site: "Site", serial: int, cls: Kind, then: Edition) -> None:
        store = site.host.store
        assert isinstance(store, Durable)
        self._site, self._serial, self._cls, self._store = site, serial, cls, store
        self._first, self._forms = then.migrations, decode(then.forms)
        self._rows, self._kind = store.take(("extension", serial)), model_of(cls).type
        self._notices = site.notices(serial, cls)

    def run(self) -> Any:
        state = self._migrated()
        if NOTICES in self._forms:
            notices, kind = state.pop(NOTICES), notice_type(self._cls)
            if len(notices) != len(self._notices):
                raise Misfit("the number of notices has changed")
            self._site.replace_notices(self._serial, self._cls, [_packed(each, kind, "a notice") for each in notices])
        machine = typed(state, self._kind, "")
        self._cls.check(machine.config)
        self._store.check_whole(machine)
        self._site.replace_configs(self._serial, self._config)
        return machine

    def _config(self, old: Packed) -> Packed:
        """One that a channel keeps for an epoch. It goes through the migrations with a copy of the state."""
        config = _packed(self._migrated(old)["config"], self._kind.type_of("config"), "config")
        self._cls.check(config.value)
        return config

    def _migrated(self, config: Packed | None = None) -> State:
        state = {name: loose(value, self._forms[name]) for name, value in self._rows}
        if config is not None:
            state["config"] = self._opened(config, "config")
        if NOTICES in self._forms:
            state[NOTICES] = [self._opened(notice, NOTICES) for notice in self._notices]
        had = list(state)
        for number, step in enumerate(migrations_of(self._cls)[self._first :], self._first + 1):
            try:
                state = state if (result := step(state)) is None else dict(result)
            except Exception as error:
                LOG.exception("migration %d of %s failed", number, self._cls.__name__)
                refuse(f"migration {number} of {self._cls.__name__} failed: {error!r}")
        if lost := [name for name in had if name not in state and name in (*self._kind.names, NOTICES)]:
            raise Misfit(f"{lost[0]} is left out. To start it afresh, give it an empty value")
        return state

    def _opened(self, packed: Packed, name: str) -> Any:
        assert packed.data is not None
        return loose(decode(packed.data), self._forms[name])


def _packed(value: Any, kind: t.Type, what: str) -> Packed:
    return Packed(value := typed(value, kind, what), codec_of(kind).dumps(value))
