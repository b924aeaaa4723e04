"""Draw triangles with a vertex shader and a pixel shader, and write a PNG picture.

  ilref draw pair.gsh -o look.png
  ilref draw shader.vsh shader.psh corner=mesh.npy indices=faces.npy wall=bricks.jpg --size 1280,720 -o frame.png
  ilref draw vertex.il pixel.il 'v0=[[-1,-1],[1,-1],[0,1]]' 'pixel.cb0=[1,0.5,0,1]' --trace 128,128

With no NAME=VALUE, or with --quad, whatever is not bound gets a stand-in: a square, identity matrices and a chequer.
"""

from __future__ import annotations

import io
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ilref.cli import compiling, files, terminal

if TYPE_CHECKING:
    from ilref.kernel import Kernel
    from ilref.sim.draw.pipeline import Picture
    from ilref.sim.named import Bound

# The options of `draw` that are written as bindings, and as flags.
_VALUES = ("indices", "vertices", "clear", "max_iterations")
_FLAGS = ("size", "level", "engine", "device", "depth_test", "cull", "reciprocal_w")
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tga", ".dds", ".tif", ".tiff", ".webp", ".ppm")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words",
        metavar="FILE|NAME=VALUE",
        nargs="+",
        help="a .gsh file or two shaders; then bindings as for `run`, picture files, indices= and vertices=",
    )
    parser.add_argument("--program", metavar="NAME", action="append", help="take this one of a file's programs")
    compiling.add_compiler_options(parser)
    files.add_dialect(parser)
    parser.add_argument("--size", metavar="W,H", type=pair, default=(256, 256), help="the default is 256,256")
    parser.add_argument("--quad", action="store_true", help="use stand-ins for whatever is not bound")
    parser.add_argument("--depth-test", action="store_true", help="keep the nearest fragment, and not the last")
    parser.add_argument("--cull", choices=("back", "front"), help="counter-clockwise is the front")
    parser.add_argument("--filter", choices=("nearest", "linear"), help="for every texture")
    parser.add_argument("--wrap", metavar="MODE", help="for every texture: repeat, clamp_to_edge and so on")
    parser.add_argument("--reciprocal-w", action="store_true", help="give the position 1/w, as some emulators do")
    parser.add_argument("--as-written", action="store_true", help="run machine code that breaks a rule for read ports")
    parser.add_argument("--level", choices=("il", "isa"), default="il", help="run the IL or its machine code")
    files.add_engine(parser)
    files.add_device(parser)
    parser.add_argument("--show", metavar="NAME", default="o0", help="the result to write: o0, o1, ... or depth")
    parser.add_argument("--trace", metavar="X,Y", type=pair, help="print each step of this pixel, and write nothing")
    files.add_output(parser, "a PNG picture, or with the suffix .npy the floats,")


def pair(text: str) -> tuple[int, int]:
    first, second = map(int, text.lower().replace("x", ",").split(","))
    return first, second


def run(arguments: Namespace) -> int:
    from ilref.drawing import draw, pair_in, with_stand_ins

    assignments = [word.partition("=")[::2] for word in arguments.words if "=" in word and not os.path.isfile(word)]
    sources = [word for word in arguments.words if "=" not in word or os.path.isfile(word)]
    arguments.files = [*sources, *(value for _, value in assignments if os.path.isfile(value))]
    if not arguments.output.lower().endswith((".png", ".npy")) and arguments.output != files.STANDARD:
        arguments.parser.error("the output is a .png or a .npy file")
    kernels = pair_in(tuple(_kernels(sources, arguments)))
    kernels = (kernels[0].as_written(), kernels[1].as_written()) if arguments.as_written else kernels
    shared: Bound = {}
    own: dict[str, Bound] = {"vertex": {}, "pixel": {}}
    for name, word in assignments:
        stage, _, rest = name.partition(".")
        own.get(stage, shared)[rest if stage in own else name] = _value(word)
    options: Bound = {name: shared.pop(name) for name in _VALUES if name in shared}
    options |= {name: getattr(arguments, name) for name in _FLAGS}
    wanted = arguments.quad or not assignments
    vertex, pixel = with_stand_ins(kernels, arguments.level, shared, own["vertex"], own["pixel"], wanted)
    sampling = {name: value for name in ("filter", "wrap") if (value := getattr(arguments, name))}
    for kernel, bound in zip(kernels, (vertex, pixel), strict=True):
        for sampler in kernel.launcher(arguments.level).requirements.samplers if sampling else ():
            bound.setdefault(sampler, sampling)
    picture = draw(*kernels, vertex=vertex, pixel=pixel, **options)  # type: ignore[arg-type]
    terminal.report(picture.warnings + picture.blankness())
    if arguments.trace:
        terminal.print_lines(picture.debug(*arguments.trace).trace())
    else:
        files.write(arguments, _product(picture, arguments))
    return 0


def _kernels(sources: list[str], arguments: Namespace) -> list[Kernel]:
    from ilref.loading import kernel_of, named, programs

    kernels, unseen = [], dict.fromkeys(arguments.program or ())
    for name in sources:
        arguments.file = name  # What an error is reported against.
        data = files.read(name)
        found = programs(data)
        chosen = [program for program in found if program.name in (arguments.program or ())]
        unseen = {wanted: None for wanted in unseen if all(wanted != program.name for program in chosen)}
        if unseen and name == sources[-1]:
            named(found, next(iter(unseen)))
        options = compiling.compiler_options(arguments)
        kernels += [
            kernel_of(each, **options, dialect=files.dialect(arguments, name, data)) for each in chosen or found
        ]
    vars(arguments).pop("file", None)
    return kernels


def _value(word: str) -> object:
    from ilref.cli import arrays

    return word if word.lower().endswith(_PICTURES) else arrays.read(word)


def _product(picture: Picture, arguments: Namespace) -> bytes:
    import numpy as np

    if not arguments.output.lower().endswith(".npy") or arguments.show not in picture:
        return picture.png(arguments.show)
    np.save(file := io.BytesIO(), picture[arguments.show])
    return file.getvalue()
