"""Finds what this CPU can do, and compiles LLVM IR for it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import llvmlite.binding as llvm

from ilref.errors import error
from ilref.llvm import context
from ilref.llvm.context import lock as _compiling
from ilref.sim.native.objects import expected_seconds, is_kept, machine_code

# The values of ILREF_CPU: the x86 level, and the features that it needs.
LEVELS = {
    "sse2": ("x86-64", ("sse2",)),
    "avx2": ("x86-64-v3", ("avx2", "fma", "bmi", "bmi2", "lzcnt", "movbe", "f16c")),
    "avx512": ("x86-64-v4", ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")),
}
# LLVM forgets the table of library functions when it asks for memory, so this makes it ask for a page.
_ROOM_FOR_LINKS = "@room = hidden global i64 1\n"
# A call then spoils only the registers that its function uses. Our loops have no use for strength reduction, which is
# slow, and sinking would put off a long sum until all its terms had been loaded and spilled.
_OPTIONS = ["enable-ipra", "disable-lsr", "disable-machine-sink"]
# These find next to nothing in our code. Others that take longer, such as "cgp" and "machine-licm", earn their time.
_OPTIONS += ["disable-constant-hoisting", "disable-partial-libcall-inlining", "disable-copyprop"]
_SHORTEST_WITH_OPTIONS = 5000  # Characters. Setting them takes a millisecond.
_MOST_OPTIMISED = 6000  # Blocks. Keeping values in registers across more takes time that grows with their square.
_MOST_COMMON = 1000
_common_code: dict[tuple[str, Cpu], bytes] = {}  # The modules that kernels share.


class Cpu(NamedTuple):
    triple: str
    name: str
    features: str
    vectors: str  # A key of LEVELS, or "neon".
    gathers_quickly: bool = False
    most_lanes: int = 16

    @property
    def is_x86(self) -> bool:
        return self.vectors in LEVELS

    @property
    def links_near(self) -> bool:
        """Whether code and constants are loaded as one block, so that no address needs 64 bits."""
        return self.is_x86 and "linux" in self.triple

    @property
    def lanes(self) -> int:
        return min(self.most_lanes, {"avx512": 16, "avx2": 8}.get(self.vectors, 4))

    @property
    def registers(self) -> int:
        return 32 if self.vectors in ("avx512", "neon") else 16

    @property
    def permutes(self) -> bool:
        """Whether it has masked stores, and can pick lanes by a vector of numbers."""
        return self.vectors in ("avx2", "avx512")

    def for_only(self, items: int) -> Cpu:
        """With vectors no longer than they need, since idle lanes cost as much as busy ones in a scattered access."""
        if 2 * items > self.lanes or self.lanes == 4:
            return self
        return self._replace(vectors="avx2", gathers_quickly=False, most_lanes=8 if items > 4 else 4)

    def masks(self, size: int) -> bool:
        """Whether it can store only some of a vector's elements of that many bytes."""
        return self.vectors == "avx512" or (self.vectors == "avx2" and size in (4, 8))


@cache
def host_features() -> frozenset[str]:
    return frozenset(name for name, present in llvm.get_host_cpu_features().items() if present)


@cache
def cpu(level: str | None = None) -> Cpu:
    """This CPU with all its features, or held down to one of LEVELS."""
    triple = llvm.get_process_triple()
    present = [name for name, (_, needed) in LEVELS.items() if host_features().issuperset(needed)]
    name = llvm.get_host_cpu_name()
    # On AMD's CPUs, and on Intel's whose microcode guards against Downfall, a load for each lane is quicker.
    gathers = "rapids" in name and "avx512" in present and level in (None, "", "avx512")
    if not level:
        return Cpu(triple, name, llvm.get_host_cpu_features().flatten(), (["neon", *present])[-1], gathers)
    if level not in present:
        fault = "this CPU lacks it" if level in LEVELS else f"the levels are {', '.join(LEVELS)}"
        raise error("no-native-engine", f"ILREF_CPU asks for {level!r}, but {fault}", suggestion="unset ILREF_CPU")
    return Cpu(triple, LEVELS[level][0], "", level, gathers)


def chosen_cpu() -> Cpu:
    return cpu(os.environ.get("ILREF_CPU", "").lower())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _machine(target: Cpu, optimises: bool = True) -> llvm.TargetMachine:
    # A higher `opt` takes longer and gives code that is no faster. The kernel clears the upper halves once, at its end.
    features = target.features + ",-vzeroupper" * target.permutes
    near = {"reloc": "pic", "codemodel": "small"} if target.links_near else {}
    return context.target(target.triple).create_target_machine(
        target.name, features, opt=int(optimises), jit=True, **near
    )


_kept_machine = cache(_machine)  # Its first use takes as long as a small module. Only code is made with it.


def _prepared(text: str, target: Cpu) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
    machine = _kept_machine(target, optimises := text.count(":\n") <= _MOST_OPTIMISED)
    module = context.parsed(_ROOM_FOR_LINKS + text, machine)
    if not optimises:
        return module, machine
    # The IR is already optimised and vectorised, so the full pipeline would only cost time.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_dead_code_elimination_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1)))
    return module, machine


def _options(text: str, target: Cpu) -> list[str]:
    return _OPTIONS if target.links_near and len(text) > _SHORTEST_WITH_OPTIONS else []


def assembly(text: str, target: Cpu) -> str:
    with _compiling, context.switched_on(*_options(text, target)):
        module, machine = _prepared(text, target)
        return str(machine.emit_assembly(module))


class Compiled(NamedTuple):
    run: Callable[[int, int], None]  # Takes the addresses of the two tables. ctypes releases the GIL around it.
    owner: llvm.ExecutionEngine  # Holds the machine code.


def description(text: str, target: Cpu) -> str:
    """All that the machine code depends on."""
    return f"{llvm.llvm_version_info} {target}\n{text}"


def _object_code(text: str, target: Cpu) -> bytes:
    with _compiling, context.switched_on(*_options(text, target)):
        module, machine = _prepared(text, target)
        return bytes(machine.emit_object(module))


def _code(text: str, target: Cpu) -> bytes:
    return machine_code(description(text, target), partial(_object_code, text, target))


def _common(text: str, target: Cpu) -> bytes:
    if len(_common_code) > _MOST_COMMON:
        _common_code.clear()
    return _common_code.get((text, target)) or _common_code.setdefault((text, target), _code(text, target))


def seconds_to_compile(text: str, target: Cpu, common: Sequence[str]) -> float:
    missing = (each for each in (text, *common) if (each, target) not in _common_code)
    return sum(expected_seconds(each) for each in missing if not is_kept(description(each, target)))


def compiled(text: str, target: Cpu, common: Sequence[str] = ()) -> Compiled:
    """`common` has modules that other kernels may be linked with too."""
    objects = [_code(text, target), *(_common(each, target) for each in common)]
    with _compiling:
        machine = _machine(target)
        owner = llvm.create_mcjit_compiler(context.parsed("", machine), machine, use_lmm=target.links_near or None)
        for code in objects:
            owner.add_object_file(llvm.ObjectFileRef.from_data(code))
        owner.finalize_object()
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        return Compiled(prototype(owner.get_function_address("run")), owner)
