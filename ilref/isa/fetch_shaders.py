"""Joins a fetch shader to the vertex shader that calls it, as the driver's state does."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from numbers import Integral

from ilref.errors import error
from ilref.ir.memory import Kind, Memory, kind_of, memory_named
from ilref.ir.symbols import Symbol
from ilref.isa import flow
from ilref.isa.attributes import has_clause
from ilref.isa.model import SEL_MASK, Cf, Code, FetchOp, swizzle_fields

STREAMS = 16
MOST_STRIDE = 2047  # Bytes. It is the size of the field in a buffer's description.
_FETCH_RESOURCES = 160  # Where an early chip numbers a fetch shader's buffers from.
# A joined program reads its streams through numbers that vertex shaders leave alone.
_FIRST_BUFFER, _FIRST_RESOURCE = 144, 112


def _stream(number: int) -> Memory:
    return Memory(Kind.RESOURCE, _FIRST_RESOURCE + number)


def stream_symbols(code: Code) -> list[Symbol]:
    used = {memory for memory, _ in code.buffers.values()}
    return [Symbol(f"stream{n}", "block", "", _stream(n).name) for n in range(STREAMS) if _stream(n) in used]


def attribute_registers(code: Code) -> dict[int, int]:
    """The GPR of each semantic, for a shader with no header: that of vN for N, or else R1 for 0 and so on."""
    if code.entry is None:
        return {semantic: semantic + 1 for semantic in range(32)}
    held = ((source.name, gpr) for (gpr, _), source in code.entry.items())
    return {memory_named(name).number: gpr for name, gpr in held if kind_of(name) is Kind.INTERPOLANT}


def joined(vertex: Code, fetch: Code, registers: Mapping[int, int], strides: Sequence[int]) -> Code:
    """CALL_FS becomes a call of the fetch shader's code. `registers` has the GPR of each semantic."""
    if not isinstance(strides, Sequence) or not all(isinstance(n, Integral) and 0 <= n <= MOST_STRIDE for n in strides):
        raise error("bad-argument", f"strides must be a list, with up to {MOST_STRIDE} bytes for each stream")
    if fetch.chip.family != vertex.chip.family:
        raise error("wrong-chip", f"the fetch shader is for {fetch.chip.name}, and the other for {vertex.chip.name}")
    if not any(cf.op == "CALL_FS" for cf in vertex.cf):
        raise error("wrong-input", "this is not a vertex shader that calls a fetch shader")
    if fetch.cf[-1].op != "RETURN" or any(cf["end_of_program"] for cf in fetch.cf):
        raise error("wrong-input", "a fetch shader ends with RETURN")
    code, routine = deepcopy(vertex), deepcopy(fetch.cf)
    for cf in routine:
        if cf.op in flow.BRANCHES:
            cf.fields["addr"] = cf["addr"] + len(code.cf)
        cf.fetches = [_resolved(each, code, registers, strides) for each in cf.fetches]
    call = {"addr": len(code.cf), "call_count": 1}
    code.cf = [Cf("CALL", call) if cf.op == "CALL_FS" else cf for cf in code.cf] + routine
    for cf in code.cf:
        if has_clause(cf.op, code.chip.family):
            cf.fields.pop("addr", None)
    code.data, code.gprs, code.stack_size = {}, None, None
    if code.interface and code.entry is not None:
        code.interface.names -= {name for name in code.interface.names if kind_of(name) is Kind.INTERPOLANT}
        code.entry = {at: held for at, held in code.entry.items() if kind_of(held.name) is not Kind.INTERPOLANT}
    return code


def _resolved(fetch: FetchOp, code: Code, registers: Mapping[int, int], strides: Sequence[int]) -> FetchOp:
    if fetch.op not in ("VFETCH", "VSEMANTIC"):
        return fetch
    stream = fetch["buffer_id"] % _FETCH_RESOURCES
    if stream >= min(len(strides), STREAMS):
        raise error("bad-argument", f"the fetch shader reads stream {stream}, and `strides` has {len(strides)}")
    code.buffers[_FIRST_BUFFER + stream] = _stream(stream), strides[stream]
    fields = fetch.fields | {"buffer_id": _FIRST_BUFFER + stream}
    if fetch.op == "VSEMANTIC":
        gpr = registers.get(fetch["dst_gpr"] | fetch["dst_rel"] << 7)
        fields |= {"dst_gpr": gpr or 0, "dst_rel": 0} | ({} if gpr else swizzle_fields("dst_sel", [SEL_MASK] * 4))
    return FetchOp("VFETCH", fields)
