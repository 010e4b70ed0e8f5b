"""Whether a file in an outbox is still being written."""

import fcntl
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO


def is_being_written(file: BinaryIO) -> bool | None:
    """Whether any process has it open for writing. Linux tells a file's owner, and a process with CAP_LEASE."""
    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A writer that comes meanwhile would end us with SIGIO.
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except (AttributeError, OSError):
        return None
    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


class Watch:
    """For other users' files. Linux tells whoever may read a folder of each write, close and rename in it."""

    def __init__(self, path: Path) -> None:
        self._path, self._watch = path, None
        self._events: Any = None
        self.is_open: dict[str, bool] = {}
        """By name, for the files that have been written or have come since it began."""
        if sys.platform == "linux":
            from inotify_simple import INotify

            with suppress(OSError):
                self._events = INotify()
        self.look()

    def look(self) -> None:
        if self._events is None:
            return
        from inotify_simple import flags

        finished, replaced = flags.CLOSE_WRITE | flags.MOVED_TO, flags.CREATE | flags.DELETE | flags.MOVED_FROM
        watch = None
        with suppress(OSError):
            watch = self._events.add_watch(self._path, flags.MODIFY | finished | replaced)
        if watch != self._watch:  # The folder is another one.
            self._watch, self.is_open = watch, {}
        for event in self._events.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                self.is_open.clear()
            elif event.wd == watch and event.mask & replaced:
                self.is_open.pop(event.name, None)
            elif event.wd == watch and event.name:
                self.is_open[event.name] = not event.mask & finished

    def close(self) -> None:
        if self._events is not None:
            self._events.close()
