"""Turns functions into machine code for this processor."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from llvmlite import binding as llvm

from geeg.refine.native.assembly import Function, module
from geeg.refine.native.bits import HELPERS, SLACK
from geeg.refine.native.layout import WIDEST
from geeg.refine.native.memory import Words
from geeg.refine.native.shapes import Unfit

_PIECE = 4000
"""How many lines are compiled at a time, since nothing can interrupt LLVM."""

_STACK = 1 << 18
"""The most words that one function may reserve."""


class Library:
    """Some functions, each of which may call those before it. The code lives as long as this object."""

    def __init__(self, functions: Sequence[Function], pause: Callable[[], None] = lambda: None) -> None:
        if any(function.stack > _STACK for function in functions):
            raise Unfit("a method's variables need more than 2 MB")
        wanted = dict.fromkeys(name for function in functions for name in function.calls if name in HELPERS)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        for piece in _pieces([*(HELPERS[name]() for name in wanted), *functions]):
            pause()
            self._engine.add_module(_optimised(f"{module(piece)}\n@zeros = external constant i64"))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def function(self, name: str, count: int) -> Callable[..., int]:
        """One that takes so many words or addresses. Other Python threads run during a call."""
        return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * count)(self.address(name))


def _pieces(functions: Sequence[Function]) -> Iterator[list[Function]]:
    piece: list[Function] = []
    for function in functions:
        if piece and sum(map(len, piece)) + len(function) > _PIECE:
            yield piece
            piece = []
        piece.append(function)
    yield piece


@cache
def _start() -> Words:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    zeros = Words(WIDEST // 64 + SLACK)
    llvm.add_symbol("zeros", zeros.address)
    return zeros


def _machine() -> Any:
    _start()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu, features, opt=int(os.environ.get("CG", 1)), jit=True
    )


@cache
def _tuning() -> Any:
    return _machine()


def _optimised(text: str) -> Any:
    parsed = llvm.parse_assembly(text)
    parsed.triple, parsed.data_layout = _tuning().triple, str(_tuning().target_data)
    if os.environ.get("VERIFY"):
        parsed.verify()
    level = os.environ.get("OPT", "2")
    builder = llvm.create_pass_builder(
        _tuning(), llvm.create_pipeline_tuning_options(int(level) if level.isdigit() else 1)
    )
    if level.isdigit():
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        for name in level.split(","):
            getattr(passes, f"add_{name}_pass")()
    passes.run(parsed, builder)
    return parsed
