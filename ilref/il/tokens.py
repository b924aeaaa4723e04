"""The layout of IL's 32-bit tokens, where it is the same for every instruction."""

from ilref.il.grammar import Form

# The opcode word. The records place each suffix in the bits above the code.
CODE = 0xFFFF
CONTROL_SHIFT = 16
# Words that come between the opcode and the operands, in order, and the opcode's bit that announces each.
ANNOUNCED = {"primary": 31, "secondary": 30, "type": 28, "offset": 29}
TRAILING = ("first", "second")  # Words of suffixes that always follow the operands.
IMMEDIATE_BUFFER = 1 << 31  # On `dcl_cb`.

# The version word.
MULTIPASS, REALTIME = 1 << 24, 1 << 25

# An operand word.
TYPE_SHIFT = 16
HAS_MODIFIER, SECOND_DIMENSION, HAS_IMMEDIATE, EXTENDED = 1 << 22, 1 << 25, 1 << 26, 1 << 31
ADDRESSING_SHIFT, BY_REGISTER = 23, 2

# A destination's modifier word: two bits for each lane, where "w" stands for the lane's own letter.
WRITES = "_w01"
SATURATE, SCALE_SHIFT = 1 << 8, 9

# A source's modifier word: four bits for each lane, then the modifiers, each as a mask and a value.
SELECTORS = "xyzw01"
NEGATE = 8
SOURCE_BITS = {
    **{name: (1 << bit, 1 << bit) for name, bit in (("invert", 16), ("bias", 17), ("x2", 18), ("sign", 19))},
    **{f"divcomp({by})": (7 << 21, code << 21) for code, by in enumerate((*"yzw", "unknown"), 1)},
    **{name: (1 << bit, 1 << bit) for name, bit in (("abs", 20), ("clamp", 24))},
}


def words_of(form: Form) -> set[str]:
    """The words in which an instruction's suffixes lie."""
    return {suffix.word for suffix in form.suffixes.values()}


def has_count_in_opcode(form: Form) -> bool:
    """Whether the control field says how many numbers follow."""
    return any(number.optional and not number.bits for number in form.numbers)
