"""The operations of the local and the global data share, which differ only in how they are issued."""

from collections.abc import Sequence

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import LDS, Memory
from ilref.ir.nodes import Operand
from ilref.isa.conventions import SHARE_UPDATES
from ilref.isa.lift.registers import Registers

_UPDATES = {name: update for update, name in SHARE_UPDATES.items()} | {"CMP_STORE": "cmpxchg"}
_SIZES = {"BYTE": 1, "UBYTE": 1, "SHORT": 2, "USHORT": 2}
# Forms with a second address, and the bytes by which it lies further on for each unit of the offset.
_TWICE = {"WRITE_REL": 4, "WRITE2": 256, "XCHG_REL": 4, "XCHG2": 256, "READ_REL": 4}


def share_operation(
    builder: Registers, op: str, memory: Memory, args: Sequence[Operand], offset: int = 0
) -> list[Operand]:
    """Takes a byte address and the operands, and gives the words returned."""
    name = op.split("_", 1)[1].removesuffix("_RET")
    address, a, b = (*args, 0, 0)[:3]
    word = Access(memory, 1)
    accesses: list[tuple[str, Access, Operand, Operand, Operand]]
    if name in _TWICE:
        if memory != LDS:
            raise builder.unsupported(op)  # A GDS instruction has no offset for its second address.
        single = name.removesuffix("_REL").removesuffix("2")
        accesses = [(single, word, address, a, 0), (single, word._replace(offset=offset * _TWICE[name]), address, b, 0)]
    elif name == "READ2":
        accesses = [("READ", word, address, 0, 0), ("READ", word, a, 0, 0)]
    elif name == "READWRITE":
        accesses = [("READ", word, address, 0, 0), ("WRITE", word, a, b, 0)]
    elif name in _UPDATES or name.endswith(("READ", "WRITE")):
        accesses = [(name, word, address, a, b)]
    else:
        raise builder.unsupported(op)
    returned = [value for access in accesses for value in _access(builder, *access)]
    return returned if op.endswith("_RET") else []


def _access(
    builder: Registers, name: str, access: Access, address: Operand, a: Operand, b: Operand
) -> Sequence[Operand]:
    if name in _UPDATES:
        return builder.emit(ops.ATOMIC, (address, a, b), access._replace(update=_UPDATES[name]))
    width, _, action = name.rpartition("_")
    access = access._replace(size=_SIZES.get(width, 4))
    if action == "WRITE":
        return builder.emit(ops.STORE, (address, a), access)
    (value,) = builder.load(address, access)
    return [builder.compute("BFE_INT", value, 0, 8 * access.size) if width in ("BYTE", "SHORT") else value]
