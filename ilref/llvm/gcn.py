"""What LLVM's amdgcn back end makes of a compute kernel. ilref only shows this code: it never runs it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import llvmlite.binding as llvm

from ilref.errors import error
from ilref.llvm import context
from ilref.llvm.work_item import WorkItemFunction
from ilref.spec.chips import Chip

_TRIPLE = "amdgcn-amd-amdhsa"
_FIGURES = {"vgprs": "NumVgprs", "sgprs": "TotalNumSgprs", "scratch_bytes": "ScratchSize", "lds_bytes": "LDSByteSize"}
_FIGURES |= {"code_bytes": "codeLenInByte", "wavefronts": "Occupancy"}
_UNITS = {"s_load": "scalar_loads", "s_buffer": "scalar_loads", "s_": "scalar", "v_": "vector", "ds_": "lds"}
MOST_LINES = 100_000  # Of LLVM IR. Its back end takes about a millisecond for each.


@dataclass(frozen=True)
class GcnListing:
    rows: list[tuple[str, int]]  # Each with its line of IL, or 0.
    # vgprs, sgprs, scratch_bytes, lds_bytes, code_bytes, wavefronts (for each SIMD), and instructions by their kind:
    # scalar, scalar_loads, vector, lds and memory.
    stats: dict[str, int]
    llvm_ir: str

    @property
    def text(self) -> str:
        return "".join(f"{row}\n" for row, _ in self.rows)


def listing(function: WorkItemFunction, chip: Chip) -> GcnListing:
    if function.text.count("\n") > MOST_LINES:
        raise error("too-large", f"a GCN listing is made for at most {MOST_LINES:,} operations")
    assembly = _assembly(function.text, chip)
    code = _code(assembly)
    stats = {key: _figure(assembly, name) for key, name in _FIGURES.items()}
    mnemonics = [row.split()[0] for row, _ in code if row.startswith(" ")]
    kinds = Counter(next((kind for start, kind in _UNITS.items() if x.startswith(start)), "memory") for x in mnemonics)
    stats |= {kind: kinds[kind] for kind in (*_UNITS.values(), "memory")}
    version = llvm.llvm_version_info[0]
    head = [
        f"; {chip.name}, by LLVM {version}. This is not AMD's compiler, and ilref does not run this code.",
        f"; Pointers in the kernel's arguments: {', '.join(map(str, function.parameters)) or 'none'}",
    ]
    foot = [f"; {name} = {stats[key]}" for key, name in _FIGURES.items()]
    return GcnListing([*((row, 0) for row in head), *code, *((row, 0) for row in foot)], stats, function.text)


def _assembly(text: str, chip: Chip) -> str:
    with context.lock:
        machine = context.target(_TRIPLE).create_target_machine(chip.name, opt=2, reloc="pic", codemodel="small")
        machine.set_asm_verbosity(True)  # For the register counts.
        module = context.parsed(text, machine)
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        # The VLIW back end does neither, and the two are compared.
        options.loop_unrolling = options.loop_vectorization = False
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
        return str(machine.emit_assembly(module))


def _code(assembly: str) -> list[tuple[str, int]]:
    rows, line = [], 0
    for row in (
        assembly.partition("\nkernel:")[2].partition("\n.Lfunc_end")[0].partition("\t.section")[0].splitlines()[1:]
    ):
        words = row.partition(";")[0].split()
        if words[:1] == [".loc"]:
            line = int(words[2])
        elif words and words[0].startswith(".LBB"):
            rows.append((words[0], 0))
        elif words and not words[0].startswith("."):
            rows.append((f"    {words[0]:<23} {' '.join(words[1:])}".rstrip(), line))
    return rows


def _figure(assembly: str, name: str) -> int:
    found = re.search(rf"^; {name}(?::| =) (\d+)", assembly, re.MULTILINE)
    return int(found[1]) if found else 0
