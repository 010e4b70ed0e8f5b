"""Turns functions into machine code for this processor."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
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


class Effort(Enum):
    """Each value is about the seconds that a line takes. Their code takes 3, 1 and 0.8 units of time to run."""

    ROUGH, QUICK, FULL = 6e-6, 25e-6, 50e-6


def effort_for(lines: int, spent: float) -> Effort:
    """The most that will pay, for code that has run for so many seconds."""
    if spent > 4 * lines * Effort.FULL.value + 0.5:
        return Effort.FULL
    return Effort.QUICK if max(spent, 0.25) > lines * Effort.QUICK.value else Effort.ROUGH


class Library:
    """Some functions, each of which may call those before it. The code lives as long as this object."""

    def __init__(
        self, functions: Sequence[Function], effort: Effort = Effort.QUICK, pause: Callable[[], None] = lambda: None
    ) -> None:
        if any(function.stack > _STACK for function in functions):
            raise Unfit("a method's variables need more than 2 MB")
        wanted = dict.fromkeys(name for function in functions for name in function.calls if name in HELPERS)
        machine, self._holdings = _machine(effort), [function.holdings for function in functions]
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        for piece in _pieces([*(HELPERS[name]() for name in wanted), *functions]):
            pause()
            self._engine.add_module(_optimised(f"{module(piece)}\n@zeros = external constant i64", machine, effort))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def function(self, name: str, count: int) -> Callable[..., int]:
        """One that takes so many words or addresses. Other Python threads run during a call."""
        function: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * count)(self.address(name))
        function.library = self
        return function  # type: ignore[no-any-return]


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


def _machine(effort: Effort) -> Any:
    _start()
    target, features = llvm.Target.from_default_triple(), llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(
        llvm.get_host_cpu_name(), features, opt=int(effort is not Effort.ROUGH), jit=True
    )


def _optimised(text: str, machine: Any, effort: Effort) -> Any:
    parsed = llvm.parse_assembly(text)
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    parsed.verify()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    if effort is Effort.FULL:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        if effort is Effort.QUICK:
            passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
    passes.run(parsed, builder)
    return parsed
