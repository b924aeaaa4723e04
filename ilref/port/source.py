"""A whole port, from a program: the steps in order, and the text around the functions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Input
from ilref.ir.interface import Interface
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Operands, Program
from ilref.ir.rewrite import Rewriter, Rule
from ilref.ir.uses import Uses
from ilref.port.alignment import Alignment
from ilref.port.arguments import Named, launch_values
from ilref.port.arrays import Arrays
from ilref.port.calls import Frame, with_typed_calls
from ilref.port.cells import Cells
from ilref.port.flat_groups import uses_only_flat_groups
from ilref.port.functions import separate_functions
from ilref.port.heading import FLOAT_OPTIONS, ROUNDED_DIVISION, heading, spans
from ilref.port.host import PortHost, Shared
from ilref.port.images import Images
from ilref.port.languages import CUDA, GLSL, OPENCL, Language
from ilref.port.lockstep import Lockstep
from ilref.port.operations import Operations
from ilref.port.parameters import Context, Declarations, Parameter
from ilref.port.printer import INDENT, Line, Printer, signature
from ilref.port.simplify import simplified, with_plain_jumps
from ilref.port.terms import Function
from ilref.port.translate import Translator
from ilref.spec.chips import Chip

_DEFAULT_GROUP = (64, 1, 1)


@dataclass(frozen=True)
class Source:
    name: str
    lines: list[Line]
    parameters: list[Parameter]
    options: tuple[str, ...]  # For the compiler.
    inexact: Mapping[tuple[str, str], set[int]]
    has_doubles: bool
    is_flat: bool  # Its groups are launched in one dimension.
    comparing: set[int]  # The samplers whose comparison it does itself.


def write_port(program: Program, chip: Chip, language: Language, context: Context, exact: bool) -> Source:
    declared, operations, interface = (
        Declarations(language, context),
        Operations(language, chip, exact),
        program.interface,
    )
    name = "main" if language is GLSL else declared.names.new(context.name)

    rules: list[Rule] = [partial(launch_values, context.arguments), partial(_fewer_channels, context.channels)]

    def prepared(part: Program) -> Program:
        return simplified(with_plain_jumps(part, chip), chip, exact, rules)

    def in_cells(part: Program) -> Cells:
        found = Cells(with_typed_calls(part, frames))
        leaner = found.without_idle_variables()
        return Cells(simplified(leaner, chip, exact)) if leaner else found

    main, kept = separate_functions(program)
    frames: dict[int, Frame] = {}
    cells: dict[int | None, Cells] = {}
    for label, function in kept.items():
        cells[label] = in_cells(prepared(function.program))
        frames[label] = Frame(label, function, cells[label], frames)
    cells[None] = in_cells(_in_step(prepared(main), chip, exact, declared))
    uses = Uses(program) if kept else cells[None].uses

    if interface.stage == "cs" and context.arguments is None:
        inputs = {node.attrs.name for node in program.instructions() if isinstance(node.attrs, Input)}
        declared.is_flat = "R1" not in inputs and all(uses_only_flat_groups(each.program) for each in cells.values())
    alignments = [Alignment(each) for each in cells.values()]
    arrays = Arrays(declared, interface, uses, alignments)
    for alignment in alignments:
        alignment.scale_variables({memory: kind.bytes for memory, kind in arrays.elements.items()}, exact)
    images = Images(declared, interface, uses, arrays)
    for each in cells.values():
        images.look_at(each.program)
    shared = Shared(declared, interface, uses, arrays, images, Named(declared, uses, arrays, images), frames)
    shared.named.declare_arguments()

    kernel = Function(name, [], None, [])
    for key, each in cells.items():
        frame, declared.used = None if key is None else frames[key], {}
        written = frame.function if frame else kernel
        written.body, written.passed = Translator(each, operations, PortHost(shared, frame)).run(), declared.used
    return _laid_out(kernel, declared, operations, interface)


def _fewer_channels(channels: Mapping[str, int], into: Rewriter, node: Instruction) -> Operands | None:
    """A rule. What an output has no room for need not be worked out."""
    count = channels.get(node.having(Memory).name, 4) if node.op is ops.EXPORT else 4
    if all(arg == 0 for arg in node.args[count:]) or node.op is not ops.EXPORT:
        return None
    return into.emit(node.op, (*node.args[:count], 0, 0, 0)[:4], node.attrs)


def _in_step(program: Program, chip: Chip, exact: bool, declared: Declarations) -> Program:
    lockstep = Lockstep(program, declared.context.arguments is not None)
    if lockstep.unplaced:
        declared.notes[f"It assumes that work-items do not read each other's writes at {spans(lockstep.unplaced)}."] = (
            None
        )
    if not lockstep.added:
        return program
    declared.notes["The original may rely on a wavefront's lockstep, so barriers were added."] = None
    return simplified(lockstep.program, chip, exact)


def _in_order(declared: Declarations) -> list[Parameter]:
    """OpenCL's own arguments keep their places. The rest go by kind and number, with what is written last."""
    found = list(declared.parameters.values())
    if declared.context.arguments is not None:
        return found

    def place(parameter: Parameter) -> tuple[object, ...]:
        memory = parameter.memory
        return parameter.role == "size", parameter.written, not memory, memory or (), parameter.place

    return sorted(found, key=place)


def _laid_out(kernel: Function, declared: Declarations, operations: Operations, interface: Interface) -> Source:
    language, printer = declared.language, Printer(declared.language, declared.names)
    body = printer.body(kernel)
    parameters, scalars = _in_order(declared), printer.scalars | declared.scalars
    computes = "f32" in printer.computed or (language is CUDA and "f64" in printer.computed)
    offered = FLOAT_OPTIONS.get(language, ()) if computes else ()
    options = tuple(x for x in offered if printer.rounds_division or x != ROUNDED_DIVISION)
    texts = [x.declaration for x in parameters]
    if language is GLSL:
        start = _glsl_start(
            interface,
            any("64_t" in x.text or "64vec" in x.text for x in printer.definitions + body)
            or bool(scalars & {"u64", "i64"}),
        )
        outside, head = [*declared.outside, *(f"{text};" for text in texts)], [Line("void main()")]
    else:
        start = ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] * (language is OPENCL and "f64" in scalars)
        start += ["#pragma OPENCL FP_CONTRACT OFF"] * (language is OPENCL and bool(printer.computed))
        outside, head = declared.outside, signature(f"{language.words['kernel']} {kernel.name}", texts)
        if language is OPENCL and interface.group_size:
            head.insert(0, Line(f"__attribute__((reqd_work_group_size{tuple(interface.group_size)}))"))
    top = heading(declared, interface, parameters, options, operations.inexact)
    lines = [Line(text) for part in (top + start, outside) if part for text in (*part, "")]
    lines += [*printer.definitions, *head, Line("{"), *(Line(INDENT + x) for x in declared.inside), *body, Line("}")]
    return Source(
        kernel.name,
        lines,
        parameters,
        options,
        operations.inexact,
        "f64" in scalars,
        declared.is_flat,
        declared.comparing,
    )


def _glsl_start(interface: Interface, has_longs: bool) -> list[str]:
    start = ["#version 450", *["#extension GL_ARB_gpu_shader_int64 : require"] * has_longs]
    if interface.stage == "cs":
        sizes = zip("xyz", interface.group_size or _DEFAULT_GROUP, strict=True)
        start.append(
            f"layout({', '.join(f'local_size_{axis} = {n}' for axis, n in sizes if n > 1 or axis == 'x')}) in;"
        )
    return start
