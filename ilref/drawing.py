"""`draw`: a vertex shader, a pixel shader and some triangles make a picture."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from ilref.containers.gx2.usage import Usage
from ilref.errors import error, wrong_type
from ilref.kernel import AssembledKernel, Kernel
from ilref.loading import kernel_of, programs
from ilref.sim.draw import arguments
from ilref.sim.draw.frame import Frame
from ilref.sim.draw.linking import Shader
from ilref.sim.draw.pipeline import Drawing, Picture, Settings, in_stage
from ilref.sim.draw.shading import FragmentKernel
from ilref.sim.draw.stand_ins import stand_ins
from ilref.sim.grid import size_of
from ilref.sim.launch import Options
from ilref.sim.limits import MAX_ITERATIONS
from ilref.sim.named import Bound
from ilref.sim.runnable import flag

_TITLES = {"vs": "vertex", "ps": "pixel"}


def draw(
    *shaders: Kernel | bytes | str,
    size: object = (256, 256),
    level: str = "il",
    indices: object = None,
    vertices: int | None = None,
    depth_test: bool | str = False,
    cull: str | None = None,
    clear: object = (0, 0, 0, 0),
    reciprocal_w: bool = False,
    as_written: bool = False,
    engine: str | None = None,
    threads: int | None = None,
    device: object = None,
    max_iterations: int = MAX_ITERATIONS,
    vertex: Mapping[str, object] | None = None,
    pixel: Mapping[str, object] | None = None,
    **bindings: object,
) -> Picture:
    """Takes two kernels, or whatever `load` does, such as a `.gsh` file. Each three vertices or indices are a triangle.

    The other keywords bind attributes, uniforms and textures. `vertex` and `pixel` hold those meant for one shader.
    """
    as_written, reciprocal_w = flag("as_written", as_written), flag("reciprocal_w", reciprocal_w)
    test = depth_test if isinstance(depth_test, str) else flag("depth_test", depth_test)
    kernels = [_as_written(kernel) if as_written else kernel for kernel in pair_in(shaders)]
    vertex_shader, pixel_shader = (shader_of(kernel, str(level)) for kernel in kernels)
    width, height, _ = size_of("size", size, 2)
    if max(width, height) > arguments.LARGEST_SIDE:
        raise error("too-large", f"a picture is at most {arguments.LARGEST_SIDE:,} pixels on a side")
    if cull is not None and str(cull) not in ("back", "front"):
        raise error("bad-launch", f'cull must be "back", "front" or None, not {cull!r:.40}')
    for_vertices, for_pixels = arguments.shared_out(vertex_shader, pixel_shader, bindings, (vertex, pixel))
    with in_stage("vertex", vertex_shader):
        for_vertices = arguments.launch_bindings(vertex_shader, for_vertices, is_vertex=True)
    with in_stage("pixel", pixel_shader):
        for_pixels = arguments.launch_bindings(pixel_shader, for_pixels, is_vertex=False)
    index_array = arguments.index_array(indices)
    count = arguments.vertex_count(for_vertices, vertices, index_array)
    triangles = arguments.triangles_of(index_array, count)
    frame = Frame(width, height, test, arguments.clear_colour(clear))
    options = Options((count, 1), max_iterations=max_iterations, threads=threads, device=device)
    settings = Settings(frame, cull, engine, options)
    fragment_kernel = _fragment_kernel(pixel_shader.kernel, level, reciprocal_w)
    return Drawing(vertex_shader, fragment_kernel, (for_vertices, for_pixels), triangles, settings).picture()


def with_stand_ins(
    kernels: tuple[Kernel, Kernel], level: str, shared: Bound, vertex: Bound, pixel: Bound, wanted: bool = True
) -> tuple[Bound, Bound]:
    """The bindings of each shader and, if wanted, a stand-in for each that it lacks."""
    shaders = [shader_of(kernel, level) for kernel in kernels]
    shares = arguments.shared_out(shaders[0], shaders[1], shared, (vertex, pixel))
    for shader, share in zip(shaders, shares, strict=True) if wanted else ():
        bindings = {symbol.name: symbol.binding for symbol in shader.kernel.symbols}
        found = stand_ins(shader, is_vertex=shader is shaders[0])
        share |= {name: x for name, x in found.items() if name not in share and bindings.get(name) not in share}
    return shares


def pair_in(sources: tuple[Kernel | bytes | str, ...]) -> tuple[Kernel, Kernel]:
    kernels = [kernel for source in sources for kernel in _kernels(source)]
    by_stage = {stage: [kernel for kernel in kernels if kernel.stage == stage] for stage in _TITLES}
    for stage, found in by_stage.items():
        if len(found) != 1:
            message = f"a drawing takes one {_TITLES[stage]} shader, and there are {len(found) or 'none'}"
            advice = "choose each of the pair with --program, or with `ilref.load(data, name=...)`" if found else ""
            raise error("wrong-input", message, suggestion=advice)
    if len(kernels) > 2:
        raise error("not-supported", "ilref draws with a vertex shader and a pixel shader, and here there are others")
    return by_stage["vs"][0], by_stage["ps"][0]


def _kernels(source: object) -> tuple[Kernel, ...]:
    if isinstance(source, Kernel):
        return (source,)
    if not isinstance(source, str | bytes | bytearray | memoryview):
        raise wrong_type("a shader", "a Kernel, or text or bytes to load", source)
    return _loaded(source if isinstance(source, str) else bytes(source))


@lru_cache(8)
def _loaded(data: str | bytes) -> tuple[Kernel, ...]:
    """Kept, so that the next frame finds its code compiled."""
    return tuple(kernel_of(program) for program in programs(data))


@lru_cache(8)
def _as_written(kernel: Kernel) -> Kernel:
    return kernel.as_written()


@lru_cache(8)
def shader_of(kernel: Kernel, level: str) -> Shader:
    if kernel.stage not in _TITLES:
        raise error("wrong-input", "only a vertex or a pixel shader has attributes and can be drawn")
    is_bare = isinstance(kernel, AssembledKernel) and kernel.code.entry is None
    shader = Shader(kernel, level, kernel.header, frozenset(Usage(kernel.code).never_written()) if is_bare else None)
    with in_stage(_TITLES[kernel.stage], shader):
        kernel.launcher(level)
    return shader


@lru_cache(8)
def _fragment_kernel(kernel: Kernel, level: str, reciprocal_w: bool) -> FragmentKernel:
    return FragmentKernel(shader_of(kernel, level), reciprocal_w)
