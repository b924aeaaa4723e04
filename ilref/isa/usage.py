"""What a program takes from the chip, counted from its instructions."""

from collections.abc import Iterator

from ilref.isa.conventions import DISCARD_T
from ilref.isa.flow import trace
from ilref.isa.model import FIRST_TEMPORARY, GPRS, INDEX_SHARED, SEL_0, SEL_MASK, Alu, Code, Fielded
from ilref.isa.opcodes import opcodes
from ilref.isa.words import layout_of


def stack_needed(code: Code) -> int:
    """The least STACK_SIZE."""
    return trace(code).stack_size


def gprs_used(code: Code) -> int:
    """One more than the highest GPR, leaving out clause temporaries and the registers that only take discards."""
    family = code.chip.family
    used = {gpr for gpr, _ in code.entry or ()}
    table = opcodes(family)
    for instruction in code.instructions():
        if isinstance(instruction, Alu):
            shared = instruction.index_mode >= INDEX_SHARED
            for source in instruction.sources[: table[instruction.op].source_count]:
                if not (shared and source.rel):
                    used.add(source.sel)
            if instruction.write and instruction.gpr < DISCARD_T and not (instruction.rel and shared):
                used.add(instruction.gpr)
        else:
            used.update(registers_named(instruction, family))
    return max((gpr for gpr in used if gpr < FIRST_TEMPORARY), default=0) + 1


def indexes_gprs(code: Code) -> bool:
    """Whether a register is chosen at run time, in which case `gprs_used` may be too few."""
    return any(
        alu.index_mode < INDEX_SHARED and (alu.rel or any(source.rel and source.sel < GPRS for source in alu.sources))
        for bundle in code.bundles()
        for alu in bundle.ops
    )


def registers_named(instruction: Fielded, family: str) -> Iterator[int]:
    """The GPRs that a fetch, export or memory instruction reads or writes."""
    layout = layout_of(instruction.op, family)
    burst = instruction["burst_count"]
    if "rw_gpr" in layout.widths:
        yield instruction["rw_gpr"] + burst
        if layout.name != "export" and instruction["type"] & 1:
            yield instruction["index_gpr"]
    if "src_gpr" in layout.widths and (layout.name != "memory_read" or instruction["indexed"]):
        yield instruction["src_gpr"] + (burst if layout.name == "share_write" else 0)
    if "dst_gpr" in layout.widths and set(instruction.swizzle("dst_sel")) != {SEL_MASK}:
        yield instruction["dst_gpr"] + burst


def lanes_read(instruction: Fielded, family: str) -> set[tuple[int, int]]:
    """The (GPR, lane) pairs that a fetch, export or memory write reads, leaving any loop index aside."""
    layout = layout_of(instruction.op, family)
    if "rw_gpr" in layout.widths:
        masked = [lane for lane in range(4) if instruction["comp_mask"] >> lane & 1]
        lanes = instruction.swizzle("sel") if layout.name == "export" else masked
        gprs = range(instruction["rw_gpr"], instruction["rw_gpr"] + instruction["burst_count"] + 1)
        is_indexed = layout.name != "export" and instruction["type"] & 1
        index = {(instruction["index_gpr"], 0)} if is_indexed else set()
        return {(gpr, lane) for gpr in gprs for lane in lanes if lane < SEL_0} | index
    if "src_gpr" not in layout.widths or (layout.name == "memory_read" and not instruction["indexed"]):
        return set()
    selectors = (instruction[name] for name in layout.widths if name.startswith("src_sel"))
    return {(instruction["src_gpr"], lane) for lane in selectors if lane < SEL_0}


def lanes_written(fetch: Fielded, family: str) -> set[tuple[int, int]]:
    widths = layout_of(fetch.op, family).widths
    if "dst_gpr" not in widths or fetch.op.startswith("SET_") or fetch.op == "VSEMANTIC":
        return set()
    if "write_mask" in widths:
        lanes = [lane for lane in range(4) if fetch["write_mask"] >> lane & 1]
    else:
        lanes = [lane for lane, selector in enumerate(fetch.swizzle("dst_sel")) if selector != SEL_MASK]
    return {(fetch["dst_gpr"] + step, lane) for step in range(fetch["burst_count"] + 1) for lane in lanes}


def known_stage(code: Code) -> str | None:
    """As `stage_of`, but None where having no exports is the only sign of a compute kernel."""
    stage = stage_of(code)
    return None if stage == "cs" and not (code.interface or code.stage) else stage


def stage_of(code: Code) -> str:
    """The declared stage, or else the one that the exports suggest."""
    if declared := code.interface.stage if code.interface else code.stage:
        return declared
    kinds = {cf["type"] for cf in code.cf if cf.op.startswith("EXPORT")}
    return "cs" if not kinds else "ps" if kinds == {0} else "vs"
