"""Lets a run of compiled code warn about its `x#` arrays, which the machine code no longer knows as arrays."""

from collections.abc import Callable

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Operand
from ilref.isa.lift.registers import Registers
from ilref.isa.model import Cf, Fielded, Watch


def watch_arrays(builder: Registers, watches: tuple[Watch, ...], read: Callable[[int], Operand]) -> Operand:
    """Makes each access to an array of zeros, so that the run reports an index past its end. `read` gives a source.

    For a move that clears a word, this returns a 0 that the sanitizer knows to be unwritten.
    """
    for access, writes, size, line, source in () if builder.stepped else watches:
        builder.line, builder.watched[access.memory.name] = line, size
        if source is None:
            return builder.load(0, access)[0]
        if writes:
            builder.emit(ops.STORE, (read(source), *(0 for _ in access.components)), access)
        else:  # A load whose result went nowhere would be removed.
            builder.emit(ops.STORE, (0, builder.load(read(source), access)[-1]), Access(Memory(Kind.FORWARDING), 4))
    return 0


def watch_scratch(builder: Registers, instruction: Fielded) -> None:
    if instruction.watches:
        builder.clamped.update(watch.access.memory for watch in instruction.watches)
        is_export = isinstance(instruction, Cf)
        place = (instruction["index_gpr"], 0) if is_export else (instruction["src_gpr"], instruction["src_sel_x"])
        watch_arrays(builder, instruction.watches, lambda _: builder.selected(*place))
