"""A solver process. It runs each line of its input as SMT-LIB, and answers with one line.

It calls Z3's library directly and imports nothing else, which saves a third of a small proof's time. It ends as
soon as its input does, even in the middle of a query, so it never outlives the process that started it.
"""

import _thread
import ctypes
import os
import sys
from _queue import SimpleQueue


def listen(requests: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def serve(library: str) -> None:
    requests: SimpleQueue[bytes] = SimpleQueue()
    _thread.start_new_thread(listen, (requests,))
    z3 = ctypes.CDLL(library)
    z3.Z3_mk_config.restype = z3.Z3_mk_context.restype = ctypes.c_void_p
    z3.Z3_eval_smtlib2_string.restype = ctypes.c_char_p
    config, context = ctypes.c_void_p(z3.Z3_mk_config()), None
    while True:
        request = requests.get()
        if context is None or request.startswith(b"(reset)"):  # Z3's own reset leaves it slow after a hard query.
            if context is not None:
                z3.Z3_del_context(context)
            context = ctypes.c_void_p(z3.Z3_mk_context(config))
            z3.Z3_set_error_handler(context, None)  # Errors then come back as answers.
        answer = z3.Z3_eval_smtlib2_string(context, request.removeprefix(b"(reset)"))
        sys.stdout.buffer.write(b" ".join(answer.split()) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        serve(sys.argv[1])
    except BrokenPipeError:  # Its input has ended too, though the thread has yet to see that.
        os._exit(0)
