"""The rules of memory: which resources and RATs exist, how they are written, and how an atomic's result comes back."""

from collections.abc import Iterator
from itertools import product

from ilref.isa.conventions import ATOMIC_RETURNS, RATS, buffer_memory, entry_registers
from ilref.isa.flow import BRANCHES
from ilref.isa.model import GPRS, SEL_MASK, Cf, Code, FetchOp
from ilref.isa.opcodes import EARLY_FAMILIES, numbered, opcodes
from ilref.isa.ports import is_constant
from ilref.isa.rules.fault import Fault, or_recompile
from ilref.isa.usage import known_stage, lanes_written
from ilref.isa.words import layout_of

SAMPLERS = 18  # REG 134
COLOUR_TARGETS = 8
_INDEXED, _ACKNOWLEDGED = 1, 2
_WRITERS = {"RD_SCRATCH": "MEM_SCRATCH", "RD_SCATTER": "MEM_EXPORT", "RD_REDUC": "MEM_REDUCTION"}
_RAW_STORES = ("RAT_STORE_RAW", "RAT_STORE_DWORD")


class MemoryRules:
    def __init__(self, code: Code) -> None:
        self.code, self.family = code, code.chip.family
        self.stage = known_stage(code)
        self.ops = {cf.op for cf in code.cf}
        self.is_straight = self.ops.isdisjoint(BRANCHES | {"PUSH", "ALU_PUSH_BEFORE"})
        self.may_come_later = "CALL" in self.ops  # A subroutine's writes are listed after what uses them.
        # The lanes that may differ between work-items. A host may fill any register of code that does not say.
        entry = code.entry or entry_registers("cs")
        says = code.entry is not None or self.stage in ("cs", None)
        self.varying = set(entry) if says else set(product(range(GPRS), range(4)))
        colours = [
            cf["array_base"] + cf["burst_count"]
            for cf in code.cf
            if cf.op.startswith("EXPORT") and cf["type"] == 0 and set(cf.swizzle("sel")) != {SEL_MASK}
        ]
        self.first_rat = 1 + max((target for target in colours if target < COLOUR_TARGETS), default=-1)
        self.returning: Cf | None = None  # The last atomic that returns a word.
        self.has_waited = self.has_own_slot = False

    def write_faults(self, cf: Cf) -> Iterator[Fault]:
        self.has_waited |= cf.op == "WAIT_ACK"
        if "WAIT_ACK" in self.ops:
            self._note_writes(cf)
        form = layout_of(cf.op, self.family).name
        if form not in ("rat", "memory"):
            return
        if "COMBINED" in cf.op and (cf["type"] & _INDEXED or cf["burst_count"]):
            yield Fault("memory-rule", "a combined write has no index and no burst", "use a plain write")  # EG 418
        is_read = self.family == "r600" and cf["type"] & _ACKNOWLEDGED
        if self.stage == "ps" and not cf["valid_pixel_mode"] and not is_read and cf.op != "MEM_SCRATCH":
            message = "killed pixels, and those that only fill a quad, would write too"  # EG 417
            yield Fault("memory-rule", message, or_recompile("add VPM"), runs=form != "rat")
        yield from self._rat_faults(cf) if form == "rat" else _element_faults(cf.op, cf["elem_size"])

    def _note_writes(self, cf: Cf) -> None:
        """A lane stops varying only if nothing can have left some work-items out, or lead back here."""
        for fetch in cf.fetches:
            self.varying |= lanes_written(fetch, self.family)
        for alu in (alu for bundle in cf.bundles for alu in bundle.ops if alu.write):
            sources = alu.sources[: opcodes(self.family)[alu.op].source_count]
            is_uniform = all(map(is_constant, sources)) and not (alu.pred_sel or alu.op.startswith("MBCNT"))
            if is_uniform and self.is_straight:
                self.varying.discard((alu.gpr, alu.chan))
            else:
                self.varying.add((alu.gpr, alu.chan))

    def _rat_faults(self, cf: Cf) -> Iterator[Fault]:
        if cf["rat_id"] >= RATS:
            yield Fault("memory-rule", f"there are {RATS} RATs", or_recompile(f"use 0 to {RATS - 1}"))  # PG 7
        elif cf["rat_id"] < self.first_rat:
            message = f"RAT({cf['rat_id']}) is not above the colour targets, with which RATs share numbers"  # PG 25
            yield Fault("memory-rule", message, or_recompile(f"use RAT({self.first_rat}) or above"))
        opcode = numbered(self.family).get(("rat", cf["rat_inst"]))
        if opcode is None:
            yield Fault("memory-rule", f"there is no RAT operation {cf['rat_inst']}", "name one, as in MEM_RAT_ADD")
            return
        is_cached = "CACHELESS" not in cf.op
        is_raw = opcode.name in (*_RAW_STORES, "RAT_STORE_RAW_FDENORM")
        may_be_cacheless = opcode.name in _RAW_STORES or (self.family, opcode.name) == ("cayman", "RAT_STORE_TYPED")
        if not is_cached and not may_be_cacheless:
            yield Fault("memory-rule", f"{opcode.mnemonic} cannot be cacheless", "use MEM_RAT")  # EG 414, CM 92
        elif is_cached and is_raw and cf["comp_mask"] != 1:
            yield Fault("memory-rule", "a cached raw store writes only x", "use MEM_RAT_CACHELESS")  # EG 414, CM 400
        elif not is_raw and cf["comp_mask"] != 0xF:
            message = f"{opcode.mnemonic} needs all four lanes of its register"  # EG 417
            yield Fault("memory-rule", message, or_recompile("leave out the mask"))
        if opcode.name.endswith("_RTN"):
            self.returning, self.has_waited = cf, False
            self.has_own_slot = (cf["rw_gpr"], 1) in self.varying or self.may_come_later

    def fetch_faults(self, cf: Cf) -> Iterator[tuple[FetchOp, Fault]]:
        for fetch in cf.fetches:
            field = opcodes(self.family)[fetch.op].field
            if field in ("tex", "vtx"):
                yield from ((fetch, fault) for fault in self._resource_faults(fetch, field == "tex"))
            elif fetch.op in _WRITERS:
                yield from ((fetch, fault) for fault in self._read_faults(fetch))

    def _resource_faults(self, fetch: FetchOp, is_texture: bool) -> Iterator[Fault]:
        number = fetch["resource_id" if is_texture else "buffer_id"]
        # REG 128. An early chip gives each stage 160, and a vertex shader reaches its fetch shader's 16 above those.
        fewer = self.stage == ("ps" if self.family in EARLY_FAMILIES else "vs")
        if number >= (count := 160 if fewer else 176):
            yield Fault("memory-rule", f"there are {count} resources", or_recompile(f"use 0 to {count - 1}"))
        if is_texture and fetch["sampler_id"] >= SAMPLERS:
            yield Fault("memory-rule", f"there are {SAMPLERS} samplers", f"use s0 to s{SAMPLERS - 1}")
        is_return = number in ATOMIC_RETURNS and number not in self.code.buffers and self.family not in EARLY_FAMILIES
        if fetch.op == "VFETCH" and is_return:
            yield from self._return_faults()
        memory, interface = buffer_memory(number), self.code.interface
        image = memory and interface and interface.images.get(self.code.memories.get(memory, memory).name)
        if not image or not image.type or "GRADIENTS" in fetch.op or fetch.op.startswith("SET_"):
            return
        if is_texture and image.type == "buffer":
            message = f"{fetch.op} needs a texture, and resource {number} is a buffer"  # REG 128
            yield Fault("memory-rule", message, or_recompile("read it with VFETCH"))
        elif not is_texture and image.type != "buffer":
            yield Fault("memory-rule", f"{fetch.op} needs a buffer, and resource {number} is a texture", "use LD")

    def _return_faults(self) -> Iterator[Fault]:
        """PG 26."""
        atomic = self.returning
        if atomic is None:
            yield Fault("memory-rule", "no atomic has returned a word", "put an _RTN operation before this")
        elif not (atomic["type"] & _ACKNOWLEDGED and atomic["mark"] and self.has_waited):
            advice = "give the atomic _ACK and MARK, and put WAIT_ACK after it"
            yield Fault("memory-rule", "the atomic's word may not have arrived", advice)
        elif not self.has_own_slot:
            message = f"R{atomic['rw_gpr']}.y names the same return slot for every work-item"
            yield Fault("memory-rule", message, or_recompile("give each a number of its own there, and fetch that"))

    def _read_faults(self, fetch: FetchOp) -> Iterator[Fault]:
        yield from _element_faults(fetch.op, fetch["elem_size"])
        if _WRITERS[fetch.op] in self.ops and not fetch["uncached"]:
            message = "the program writes this memory, so the cache may be stale"  # EG 102
            yield Fault("memory-rule", message, "add UNCACHED", runs=True)
        if self.family == "r700" and not fetch["mega_fetch"]:
            yield Fault("memory-rule", "a memory read is always a mega-fetch", "add MEGA_FETCH", runs=True)  # R7 357


def _element_faults(op: str, size: int) -> Iterator[Fault]:
    """EG 48 and 457."""
    if size == 2 or (size != 3 and ("SCRATCH" in op or "REDUC" in op)):
        yield Fault("memory-rule", f"{op} has no elements of {size + 1} word(s)", "use ELEM_SIZE(3)", runs=True)
