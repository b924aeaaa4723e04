"""Compile IL or OpenCL C to an ISA listing, to machine code, or to a Wii U .gsh file.

ilref compile kernel.il --target rv770
ilref compile kernel.il --skip muladd --passes
ilref compile kernel.cl --kernel sum -D N=4 --il
ilref compile vertex.il pixel.il -o pair.gsh
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import ilref
from ilref.cli import compiling, files, forms, products, terminal
from ilref.errors import error
from ilref.opencl.recognise import is_opencl

if TYPE_CHECKING:
    from ilref.kernel import CompiledKernel


def configure(parser: ArgumentParser) -> None:
    files.add_inputs(parser, "IL text or tokens, or OpenCL C")
    files.add_program(parser)
    compiling.add_compiler_options(parser)
    product = parser.add_mutually_exclusive_group()
    product.add_argument("--binary", action="store_true", help="write machine code, not a listing")
    product.add_argument("--il", action="store_true", help="write the IL that OpenCL C becomes")
    product.add_argument("--ir", action="store_true", help="write the IR that the back end is given")
    product.add_argument("--passes", action="store_true", help="write the IR after each pass, with what changed")
    products.add_options(parser)
    files.add_json(parser)
    files.add_output(parser, "the result")


def run(arguments: Namespace) -> int:
    shows_ir, form = arguments.ir or arguments.passes, products.form(arguments)
    if (shows_ir or arguments.il) and form:
        arguments.parser.error("--il, --ir and --passes write the text of one kernel")
    kernels = []
    for name in arguments.files:
        arguments.file = name  # What an error is reported against.
        kernel = _compiled(files.read(arguments.file), arguments)
        if arguments.il:
            text = "\n".join(kernel.source_lines)
            files.write(arguments, terminal.json_text({"il": text}) if arguments.json else text)
            return 0
        if not shows_ir:  # A fault must be raised while its file is the current one.
            _ = kernel.binary if form or arguments.binary else kernel.isa
        if shows_ir or not arguments.json:
            terminal.report(kernel.warnings, files.display_name(arguments.file))
        kernels.append(kernel)
    if shows_ir:
        _write_stages(kernels[0].stages(), arguments)
    elif arguments.json:
        compiling.write_json(arguments, kernels)
    elif form or arguments.binary:
        products.write(arguments, [("", kernel) for kernel in kernels], strict=True)
    else:
        files.write_listing(arguments, kernels[0].isa)
    return 0


def _compiled(data: bytes, arguments: Namespace) -> CompiledKernel:
    from ilref.embedded.finding import is_executable, is_host_source
    from ilref.kernel import CompiledKernel

    options = compiling.compiler_options(arguments)
    options["target"] = products.default_target(arguments)
    source: str | bytes = data
    if is_executable(data) or is_host_source(files.as_text(data)):
        from ilref.loading import load

        build = files.build(arguments, arguments.file)
        found = load(data, name=arguments.program, options=build.options, **options)
        assert isinstance(found, CompiledKernel)
        return found
    if arguments.program or is_opencl(files.as_text(data)):
        from ilref.loading import named, programs, text_of

        build = files.build(arguments, arguments.file)
        first, *others = named(programs(data, build, options["target"]), arguments.program)
        if others and not arguments.program:
            advice = f"choose with --kernel from {', '.join(each.name for each in (first, *others))}"
            raise error("c-kernel", f"the source has {len(others) + 1} kernels", suggestion=advice)
        source = text_of(first, options["target"], True, build)
    with forms.expecting(data, "il", "opencl"):
        return ilref.compile(source, **options)


def _write_stages(stages: list[tuple[str, str, str]], arguments: Namespace) -> None:
    if arguments.json:
        rows = [dict(zip(("pass", "note", "ir"), stage, strict=True)) for stage in stages]
        files.write(arguments, terminal.json_text(rows if arguments.passes else rows[-1]))
    elif arguments.ir:
        files.write(arguments, stages[-1][2])
    else:
        earlier = ["", *(text for _, _, text in stages)]
        blocks = (
            f"; {name}: {note}\n{'' if text == before else text.rstrip()}".rstrip()
            for (name, note, text), before in zip(stages, earlier, strict=False)
        )
        files.write(arguments, "\n\n".join(blocks))
