"""A log's file. One gateway at a time writes it."""

import mmap
import os
from pathlib import Path

from geeg.spec.language import refuse

_FIRST = b'{"step":"start",'


class Log:
    def __init__(self, path: Path, has_bodies: bool) -> None:
        import fcntl  # Only Unix has it, and a gateway that does not record needs no Unix.

        self.path, self.has_bodies = path, has_bodies
        try:
            if path.exists() and not path.is_file():
                refuse(f"cannot record in {str(path)!r}: it is not a file")
            self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            refuse(f"cannot record in {str(path)!r}: {error.strerror}")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fault = None if _FIRST.startswith(self.read(0, len(_FIRST))) else "it holds something other than a log"
        except OSError as error:
            fault = "another gateway records in it" if isinstance(error, BlockingIOError) else error.strerror
        if fault:
            self.close()
            refuse(f"cannot record in {str(path)!r}: {fault}")

    @property
    def size(self) -> int:
        return os.fstat(self._file).st_size

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._file, length, offset)

    def write(self, offset: int, data: bytes) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self._file, data[done:], offset + done)

    def trim(self) -> None:
        """Take off a last line that was never finished."""
        if self.size:
            with mmap.mmap(self._file, 0, access=mmap.ACCESS_READ) as data:
                whole = data.rfind(b"\n") + 1
            os.ftruncate(self._file, whole)

    def sync(self) -> None:
        os.fsync(self._file)

    def close(self) -> None:
        os.close(self._file)
        self._file = -1  # The number may go to another file.
