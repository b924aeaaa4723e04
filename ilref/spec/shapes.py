"""What each kind of record holds. Type checks read this, and `schema.py` makes the JSON Schema of it.

A lookup cannot afford to import `typing`, so its modules name these types only in annotations.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Literal, NotRequired, Required, TypedDict, TypeVar

Generation = Literal["r520", "r600", "rv670", "r700", "evergreen", "cayman", "si"]
Stage = Literal["vs", "ps", "gs", "cs", "hs", "ds"]
OpcodeField = Literal["cf", "cf_export", "cf_alu", "alu_op2", "alu_op3", "lds", "tex", "vtx", "mem", "gds", "rat"]
OperandType = Literal["float", "int", "uint", "bits", "double", "int64", "mask"]
Slots = Literal["any", "vec", "trans", "pair", "triple", "quad"]
Space = Literal["resource", "uav", "lds", "gds"]
Layout = Literal["raw", "struct", "typed", "typeless", "arena"]
Declared = Literal["literal", "constants", "input", "output", "array", "shared_registers", "persistent"]
Setting = Literal["group_size", "max_group_size", "group_count", "lds_per_item", "lds_sharing"]
BlockEnd = Literal["endif", "endloop", "endswitch"]
# A dictionary among the annotations goes into the schema as it is.
ValueType = Annotated[str, {"pattern": "^(f32|i32|u32|f64)(x[234])?$"}]
BY_FAMILY = {"propertyNames": {"enum": ["r600", "r700", "evergreen", "cayman"]}}
BY_LANGUAGE = {"propertyNames": {"enum": ["cuda", "opencl", "hlsl", "glsl"]}}
MaybeEmpty = Annotated[str, {"minLength": 0}]
Pair = Annotated[list[int], {"minItems": 2, "maxItems": 2}]
# An argument of `Kernel.run` as an example writes it. A string is an array, and a table is a sampler or a format.
Argument = bool | float | str | list[int] | list[str] | dict[str, str | float | list[float] | list[str]]


class OperandRow(TypedDict, total=False):
    name: Required[Annotated[str, "Its variable in the operation."]]
    role: Required[Annotated[Literal["dst", "src"], "Written or read."]]
    type: Required[Annotated[OperandType, "Decides which modifiers it takes, and what they do."]]
    doc: Annotated[str, "What it holds."]
    plain: Annotated[bool, "The guide allows it no modifier."]
    registers: Annotated[int, "It names the first of this many consecutive registers."]


class SuffixRow(TypedDict, total=False):
    name: Required[Annotated[str, "Its variable in the operation."]]
    type: Required[Annotated[Literal["flag", "choice", "integer", "fixed", "lanes"], "What it takes."]]
    spelling: Annotated[MaybeEmpty, "How it is written, if not as its name."]
    aliases: Annotated[list[str], "Other spellings."]
    modifier: Annotated[str, "The record that explains it."]
    doc: Annotated[str, "What it means here, where its modifier's summary does not fit."]
    required: Annotated[bool, "It cannot be left out."]
    default: Annotated[int | float | str | list[float], "Its value when left out."]
    needs: Annotated[str, "Another suffix that must be there too."]
    since: Annotated[Generation, "The first generation that has it."]
    stages: Annotated[list[Stage], "The stages that have it."]
    idle_in: Annotated[list[Stage], "Other stages in which it is accepted with a warning, and does nothing."]
    values: Annotated[list[str], "Its choices, in token order, if its modifier record does not list them."]
    refuses: Annotated[list[str], "Choices that this instruction does not take."]
    numbered: Annotated[bool, "Its value is the position of the choice."]
    bare: Annotated[bool, "`_value` may stand for `_name(value)`."]
    prefix: Annotated[str, "What comes before a bare value."]
    option: Annotated[str, "A word that may follow the choice."]
    option_bit: Annotated[int, "The token bit of that word."]
    step: Annotated[int, "Its value is a multiple of this."]
    count: Annotated[int, "How many numbers it takes."]
    fraction: Annotated[int, "Bits after the binary point."]
    shown: Annotated[bool, "Printed even when it has its default."]
    word: Annotated[str, "The token word that holds it."]
    bits: Annotated[Pair, "Its lowest and highest bit there."]
    code: Annotated[int, "What those bits hold, for a flag."]


class SuffixNote(TypedDict, total=False):
    doc: Annotated[str, "What the suffix means on this instruction."]
    choices: Annotated[list[str], "The values that the guide gives a meaning here. The others are read with a warning."]


class NumberRow(TypedDict, total=False):
    name: Required[Annotated[str, "What the number is."]]
    type: Annotated[Literal["word", "float", "int", "uint"], "How it is spelt."]
    repeated: Annotated[bool, "There may be several."]
    optional: Annotated[bool, "It may be left out."]
    form: Annotated[str, "The form of the instruction that has it."]
    bits: Annotated[Pair, "Its bits in the opcode word, if it has no word of its own."]
    step: Annotated[int, "It is a multiple of this."]
    least: Annotated[int, "Its smallest value."]
    most: Annotated[int, "Its largest value."]


class Choice(TypedDict, total=False):
    name: Required[Annotated[str, "As written."]]
    doc: Required[Annotated[str, "What it means."]]
    spellings: Annotated[list[str], "Other spellings."]


class Evidence(TypedDict, total=False):
    kind: Required[Annotated[Literal["documented", "seen", "inferred"], "In a manual, in a real program, or reasoned."]]
    source: Annotated[str, "The manual or program."]
    page: Annotated[int, "The page of the PDF."]
    note: Annotated[str, "What it shows."]


class ExampleRow(TypedDict, total=False):
    title: Required[Annotated[str, "What it shows."]]
    source: Required[Annotated[str, "IL, a listing, or OpenCL C."]]
    language: Annotated[Literal["il", "isa", "opencl", "python"], "Of the source."]
    target: Annotated[str, "The chip."]
    run: Annotated[dict[str, Argument], "The arguments of `Kernel.run`."]
    expect: Annotated[dict[str, str], "Results, worked out from the definition."]
    prints: Annotated[str, "What one in Python prints, worked out from the definition."]
    tolerance: Annotated[float, "The error allowed, times max(1, |expected|)."]
    warns: Annotated[list[str], "The codes of the warnings that it gives."]
    fails: Annotated[str, "The code of the error that it gives."]
    note: Annotated[str, "Why the result is what it is."]


class InstructionRules(TypedDict, total=False):
    spellings: Annotated[list[str], "Its mnemonics, the usual one first."]
    closed_by: Annotated[BlockEnd, "The line that ends its block."]
    inside: Annotated[list[BlockEnd], "The ends of the blocks in which it may stand."]
    calls: Annotated[bool, "Its number is the label of a function."]
    declares: Annotated[Space | Declared | Setting, "What it declares. A kernel declares each thing once."]
    layout: Annotated[Layout, "How the memory that it declares is addressed."]
    repeatable: Annotated[bool, "It may declare the same thing again, in another way."]
    sample: Annotated[str, "The line to suggest where it is missing, with `{}` for the number."]
    register_prefix: Annotated[str, "It can declare any register that has a name which starts so."]
    needs: Annotated[list[str], "The declarations that it needs one of."]
    excludes: Annotated[list[str], "The declarations that cannot share a kernel with it."]
    registers: Annotated[list[str], "The registers that it can declare."]
    bare_size: Annotated[str, "The operand that a bare number stands for."]
    most: Annotated[int, "A limit on the product of its numbers."]
    masks: Annotated[list[str], "The write masks that the guide allows."]
    detached: Annotated[str, "Its suffixes follow a space, joined by this text."]
    needs_suffix: Annotated[bool, "It must have at least one suffix."]
    ext_sources: Annotated[int, "How many more sources `_ext` brings."]
    unused_bits: Annotated[Pair, "The lowest and highest of the opcode word's bits that mean nothing."]


class RegisterRules(TypedDict, total=False):
    spellings: Annotated[list[str], "Its names, the usual one first."]
    writable: Annotated[bool, "It can be a destination."]
    indexes: Annotated[Pair, "The fewest and most pairs of brackets."]
    declared_by: Annotated[list[str], "The declarations that it needs one of."]
    sample: Annotated[str, "The declaration to suggest where it has none, with `{}` for the number."]
    counted: Annotated[bool, "One declaration gives how many there are, in place of a number."]
    highest: Annotated[int, "Its highest number."]
    highest_in_pixel: Annotated[int, "Its highest number in a pixel kernel."]
    most: Annotated[int, "How many elements a declaration may ask for."]


Home = Annotated[Literal["cal", "graphics", "gcn", "internal"], "Where it belongs; `cal` is R600 to Cayman's kernels."]
_Classed = TypedDict("_Classed", {"class": Home}, total=False)


class Record(_Classed, total=False):
    """The keys that a record of any kind may have."""

    id: Annotated[str, "The kind, a slash and the name. The loader adds it."]
    kind: Annotated[str, "From the folder. The loader adds it."]
    name: Required[Annotated[str, "As people write it; `#` stands for a register's number."]]
    aliases: Annotated[list[str], "Other real spellings."]
    lookup: Annotated[list[str], "More names that only lookup takes."]
    enum: Annotated[str, "Its name in AMD's header."]
    token: Annotated[int, "Its number in binary IL."]
    family: Annotated[str, "Its group in the manual, or a chip's instruction set."]
    status: Annotated[Literal["runs", "checks", "name-only"], "How far ilref takes it."]
    why_not_run: Annotated[str, "Why it does not run."]
    since: Annotated[Generation, "The first generation that has it."]
    until: Annotated[Generation, "The last generation that has it."]
    needs_doubles: Annotated[bool, "Only chips with double precision have it."]
    stages: Annotated[list[Stage], "The kernel stages that have it."]
    summary: Required[Annotated[str, "One plain sentence."]]
    description: Required[Annotated[str, "Markdown, for a reader with no graphics background."]]
    syntax: Annotated[list[str], "The ways to write it."]
    accuracy: Annotated[str, "The bound on its error, or that no source gives one."]
    pitfalls: Annotated[list[str], "What goes wrong."]
    errata: Annotated[list[str], "Errors in AMD's documents."]
    unsettled: Annotated[list[str], "What no source settles, with ilref's choice."]
    operands: Annotated[list[OperandRow], "Its register operands, in order."]
    suffixes: Annotated[list[SuffixRow], "What may hang on the mnemonic."]
    values: Annotated[list[Choice], "A modifier's choices, in token order."]
    operation: Annotated[str, "What it does, in the operation language."]
    parameters: Annotated[dict[str, str | int | float], "Static values for a shared operation."]
    construct: Annotated[str, "The piece of ilref that handles it, where an operation cannot."]
    keywords: Annotated[list[str], "Other words that people use for it."]
    related: Annotated[list[str], "The names of other entries."]
    equivalents: Annotated[dict[str, MaybeEmpty], "The nearest thing in other languages.", BY_LANGUAGE]
    evidence: Annotated[list[Evidence], "Where the facts come from."]
    examples: Annotated[list[ExampleRow], "Whole programs, which the tests and the manual's build run."]


class Instruction(Record, total=False):
    suffix_notes: Annotated[dict[str, SuffixNote], "By suffix, what its entry says where the shared row does not fit."]
    numbers: Annotated[list[NumberRow], "The plain numbers after the operands."]
    rules: Annotated[InstructionRules, "What the checker enforces beyond operands and suffixes."]


class Register(Record, total=False):
    rules: Annotated[RegisterRules, "How it may be written and used."]


class BuildsOn(TypedDict, total=False):
    distance: Required[Annotated[int, "How many units further towards w the other slot lies."]]
    opcodes: Annotated[list[str], "What that slot must hold, if not just anything."]


class Opcode(Record, total=False):
    numbers: Required[Annotated[dict[str, int], "Its number in each family.", BY_FAMILY]]
    field: Required[Annotated[OpcodeField, "The instruction field that holds an ISA opcode."]]
    mnemonic: Annotated[str, "The manuals' name, where that alone would be ambiguous."]
    listing: Annotated[str, "The name in AMD's listings, where it differs."]
    slots: Annotated[dict[str, Slots], "The units that can run it, in each family.", BY_FAMILY]
    units: Annotated[Literal["x", "w", "xy", "zw", "xyz"], "The only units that may hold it, of those in `slots`."]
    source_count: Annotated[int, "Source fields in its encoding."]
    sources: Annotated[dict[str, ValueType], "The typed inputs of its operation."]
    results: Annotated[dict[str, ValueType], "The typed outputs of its operation."]
    builds_on: Annotated[BuildsOn, "The slot of the same bundle whose result is its last source."]
    queued: Annotated[int, "The words that an LDS opcode leaves: one in queue A, and perhaps one in queue B."]
    commutative: Annotated[bool, "Its first two sources can change places."]


class Finding(Record):
    severity: Annotated[Literal["error", "warning"], "Of a diagnostic."]


class ChipRecord(Record):
    board: Annotated[str, "A chip's reference board."]
    generation: Annotated[Generation, "A chip's place in `since` and `until`."]
    simds: Annotated[int, "SIMD engines."]
    lanes: Annotated[int, "Work-items that one SIMD runs in a clock."]
    wavefront: Annotated[int, "Work-items in a wavefront."]
    mhz: Annotated[int, "Engine clock."]
    gigabytes_per_second: Annotated[float, "Memory bandwidth."]
    fetch_units: Annotated[int, "Fetches in a clock."]
    export_units: Annotated[int, "Writes in a clock."]
    gprs: Annotated[int, "Registers in the pool of one lane."]
    lds_kib: Annotated[int, "LDS of one SIMD."]
    doubles: Annotated[bool, "It has double precision."]
    quirks: NotRequired[
        Annotated[
            list[Literal["stack_boundary", "nested_push", "relative_write"]],
            "Faults of the silicon, which the compiler avoids and `chip-erratum` describes.",
        ]
    ]


class Declarator(TypedDict, total=False):
    name: Required[Annotated[str, "As in C."]]
    type: Required[Annotated[str, "Its type in C."]]
    doc: Required[Annotated[str, "What it holds."]]
    out: Annotated[bool, "It only receives a result, which Python returns."]
    count: Annotated[str, "The argument that has the length of this array."]
    optional: Annotated[bool, "It may be a null pointer."]


class Constant(TypedDict, total=False):
    name: Required[Annotated[str, "As in C."]]
    value: Required[Annotated[int, "Its number."]]
    doc: Required[Annotated[str, "What it means; for a format, what a kernel reads."]]
    aliases: Annotated[list[str], "Older names for the same number."]
    lanes: Annotated[int, "The numbers in an element of a format."]
    chip: Annotated[str, "The chip that stands for a target."]


HostRole = Literal["function", "structure", "enumeration", "constant", "type", "format", "term"]


class Host(Record, total=False):
    role: Required[Annotated[HostRole, "What part of CAL's host interface it is."]]
    header: Annotated[str, "The header that declares it."]
    arguments: Annotated[list[Declarator], "A function's, in order."]
    returns: Annotated[str, "A function's type, if not `CALresult`."]
    extension: Annotated[str, "The extension that hands a function out."]
    pointer_type: Annotated[str, "The type of a pointer to such a function."]
    exported: Annotated[bool, "The library exports it as well."]
    tag: Annotated[str, "The name after `struct` or `enum`."]
    members: Annotated[list[Declarator], "A structure's, in order."]
    constants: Annotated[list[Constant], "The names that it gives to numbers."]
    typedef: Annotated[str, "A type's declaration, after `typedef`."]
    typedefs: Annotated[list[Declarator], "Several plain types."]
    dtype: Annotated[str, "A format's type in NumPy."]
    binding: Annotated[str, "The `format` with which `Kernel.run` binds it."]
    python_examples: Annotated[list[ExampleRow], "Whole programs for `ilref.cal`, which the tests and the build run."]


class FunctionRow(TypedDict, total=False):
    calls: Required[Annotated[list[str], "A call of each function that the row is about."]]
    doc: Required[Annotated[str, "What they give."]]
    il: Annotated[list[str], "The instructions or registers at the heart of what each call becomes on Cypress."]
    ulps: Annotated[float, "The most error that OpenCL allows, in units in the last place."]


class Builtin(Record, total=False):
    functions: Required[Annotated[list[FunctionRow], "The members of a family of OpenCL C's functions."]]


class Section(Record):
    """Part of a guide page or tutorial, as the search finds it. It has no file of its own, and no `id`."""

    page: Annotated[MaybeEmpty, "The title of its page, unless it is the page's opening."]
    url: Annotated[str, "Its address within the manual."]


Built = TypeVar("Built")


def from_table(build: Callable[..., Built], table: Mapping[str, object]) -> Built:
    """A frozen dataclass from the keys of a table that are its fields, with lists as tuples."""
    wanted = {key: value for key, value in table.items() if key in vars(build)["__dataclass_fields__"]}
    return build(**{key: tuple(value) if isinstance(value, list) else value for key, value in wanted.items()})
