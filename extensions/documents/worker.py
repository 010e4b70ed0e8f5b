"""The worker process. It ends when its input does, or when a request passes the limit of time or of memory."""

import decimal
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from geeg.extensions.documents.limits import MAX_DEPTH, MAX_DIGITS, MAX_MEMORY, MAX_SECONDS, Unfit, brief
from geeg.extensions.documents.wire import DONE, LOAD, UNFIT, receive, send

_programs: dict[int, Callable[[bytes], bytes]] = {}


def _confine() -> None:
    for kind, limit in ((resource.RLIMIT_AS, MAX_MEMORY), (resource.RLIMIT_CORE, 0)):
        inherited = resource.getrlimit(kind)[0]
        lower = limit if inherited == resource.RLIM_INFINITY else min(limit, inherited)
        resource.setrlimit(kind, (lower, lower))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    sys.setrecursionlimit(32 * MAX_DEPTH)
    sys.set_int_max_str_digits(0)
    decimal.getcontext().prec = 5 * MAX_DIGITS  # Sums and remainders of numbers within the limits are exact.


def _answer(kind: int, number: int, content: bytes) -> tuple[int, bytes]:
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        if kind == LOAD:
            compiler, source = pickle.loads(content)
            _programs[number] = import_module(compiler).compiled(source)
            return DONE, b""
        return DONE, _programs[number](content)
    except MemoryError:
        raise
    except Unfit as unfit:
        reason = str(unfit)
    except RecursionError:
        reason = "it recurses too deeply"
    except Exception as error:
        reason = f"it cannot be processed: {type(error).__name__}: {error}"
    return UNFIT, brief(reason).encode()


def main() -> None:
    _confine()
    with suppress(EOFError, BrokenPipeError, MemoryError):
        while True:
            kind, number, content = receive(sys.stdin.buffer)
            outcome, reply = _answer(kind, number, content)
            send(sys.stdout.buffer, outcome, number, reply)


if __name__ == "__main__":
    main()
