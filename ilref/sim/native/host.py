"""Finds what this CPU can do, and compiles LLVM IR for it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import llvmlite.binding as llvm

from ilref.errors import error
from ilref.llvm import context
from ilref.llvm.context import lock as _compiling
from ilref.sim.native.objects import machine_code

# The values of ILREF_CPU: the x86 level, and the features that it needs.
LEVELS = {
    "sse2": ("x86-64", ("sse2",)),
    "avx2": ("x86-64-v3", ("avx2", "fma", "bmi", "bmi2", "lzcnt", "movbe", "f16c")),
    "avx512": ("x86-64-v4", ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")),
}


class Cpu(NamedTuple):
    triple: str
    name: str
    features: str
    vectors: str  # A key of LEVELS, or "neon".

    @property
    def is_x86(self) -> bool:
        return self.vectors in LEVELS

    @property
    def gathers(self) -> bool:
        return self.vectors in ("avx2", "avx512")

    @property
    def register_lanes(self) -> int:
        """The 32-bit lanes in all the vector registers together."""
        return {"avx512": 512, "sse2": 64}.get(self.vectors, 128)


@cache
def host_features() -> frozenset[str]:
    return frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)


@cache
def cpu(level: str | None = None) -> Cpu:
    """This CPU with all its features, or held down to one of LEVELS."""
    triple = llvm.get_process_triple()
    present = [name for name, (_, needed) in LEVELS.items() if host_features().issuperset(needed)]
    if not level:
        return Cpu(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), (["neon", *present])[-1])
    if level not in present:
        fault = "this CPU lacks it" if level in LEVELS else f"the levels are {', '.join(LEVELS)}"
        raise error("no-native-engine", f"ILREF_CPU asks for {level!r}, but {fault}", suggestion="unset ILREF_CPU")
    return Cpu(triple, LEVELS[level][0], "", level)


def chosen_cpu() -> Cpu:
    return cpu(os.environ.get("ILREF_CPU", "").lower())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _machine(target: Cpu) -> llvm.TargetMachine:
    # A higher `opt` takes longer and gives code that is no faster.
    return context.target(target.triple).create_target_machine(target.name, target.features, opt=1, jit=True)


def _prepared(text: str, target: Cpu) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
    machine = _machine(target)
    module = context.parsed(text, machine)
    # The IR is already optimised and vectorised, so the full pipeline would only cost time.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)))
    return module, machine


def assembly(text: str, target: Cpu) -> str:
    with _compiling:
        module, machine = _prepared(text, target)
        return str(machine.emit_assembly(module))


class Compiled(NamedTuple):
    run: Callable[[int, int], None]  # Takes the addresses of the two tables. ctypes releases the GIL around it.
    owner: llvm.ExecutionEngine  # Holds the machine code.


def description(text: str, target: Cpu) -> str:
    """All that the machine code depends on."""
    return f"{llvm.llvm_version_info} {target}\n{text}"


def _object_code(text: str, target: Cpu) -> bytes:
    with _compiling:
        module, machine = _prepared(text, target)
        return bytes(machine.emit_object(module))


def compiled(text: str, target: Cpu) -> Compiled:
    code = machine_code(description(text, target), partial(_object_code, text, target))
    with _compiling:
        machine = _machine(target)
        owner = llvm.create_mcjit_compiler(context.parsed("", machine), machine)
        owner.add_object_file(llvm.ObjectFileRef.from_data(code))
        owner.finalize_object()
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        return Compiled(prototype(owner.get_function_address("run")), owner)
