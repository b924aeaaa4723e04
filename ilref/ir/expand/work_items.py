"""What a work-item finds in its registers at the start, in primitives: its place in the launch, and its inputs."""

from __future__ import annotations

from functools import lru_cache

from ilref.ir import ops
from ilref.ir.attributes import Access, Input, Variable
from ilref.ir.builder import Builder
from ilref.ir.interface import GroupShape, Interface, Output, Specialisation
from ilref.ir.language.in_primitives import PrimitiveTracer
from ilref.ir.language.tracer import Traced, Word, flattened, lanewise
from ilref.ir.memory import DOMAIN_ROW, GROUP_COUNT_ROW, LAUNCH_CONSTANTS, ORIGIN_ROW, PITCH_ROW, memory_named
from ilref.ir.nodes import Operand
from ilref.ir.template import Recorder, Template

TICKS = Variable("ticks")
# Where a work-item is, from its row and column. `item` numbers them as outputs and preloaded registers are stored.
_PIXELS = f"""
width, height = load(launch, {DOMAIN_ROW}, stride=16, count=2)
x, y = ((column >> 2) * 2 + (column & 1), row * 2 + (column >> 1 & 1)) if quads else (column, row)
inside = (x < width) & (y < height)
item = min(y, height - 1) * width + min(x, width - 1) if quads else y * width + x
def centre_of(x, y):
    return (to_f32(i32(x)) + 0.5, to_f32(i32(y)) + 0.5, f32(0), f32(0))
centre = position = centre_of(x, y)
if has_origin:
    left, top = load(launch, {ORIGIN_ROW}, stride=16, count=2)
    position = centre_of(x + left, y + top)
local_id = group_id = u32((0, 0, 0, 0))
weights, face = (centre.x, centre.y, centre.x, centre.y), f32((1, 0, 0, 0))
vertex = (item, u32(0), u32(0), u32(0))
"""
_GROUPS = f"""
size = u32(groups.size)
count = load(launch, {GROUP_COUNT_ROW}, stride=16, count=3)
def spread(n, extent, dimensions):
    if dimensions == 1:
        return (n, u32(0), u32(0), u32(0))
    rest = n // extent.x
    return (n - rest * extent.x, rest % extent.y, rest // extent.y, u32(0))
local_id, group_id = spread(column, size, groups.group_dimensions), spread(row, count, groups.grid_dimensions)
item = row * (size.x * size.y * size.z) + column
centre = position = f32((0, 0, 0, 0))
"""
_PITCHED = f"index = y * load(launch, {PITCH_ROW}, stride=16, offset=4 * word) + x"
_WAVEFRONT = """
columns = size.x * size.y * size.z if groups else (width + 1) * 2 if quads else width
number = row * ((columns + (wavefront - 1)) // wavefront) + column // wavefront
"""
_INTERPOLATED = """
origin, across, down = (f32(load(plane, k, stride=16, offset=4 * lane)) for k in range(3))
value = origin if flat else origin + centre.x * across + centre.y * down
"""


def _tracer(into: Builder) -> PrimitiveTracer:
    return PrimitiveTracer(into, row=Word(into.emit(ops.ROW)[0], "u32"), launch=LAUNCH_CONSTANTS)


@lru_cache(maxsize=64)
def _start(quads: bool, groups: GroupShape | None, has_origin: bool) -> tuple[Template[int], dict[str, Traced]]:
    """The start of every program for such a launch, and the words that it gives by name."""
    recorder = Recorder[int]()
    found = _tracer(recorder).run(_GROUPS if groups else _PIXELS, quads=quads, groups=groups, has_origin=has_origin)
    place = {name: value for name, value in found.items() if isinstance(flattened(value)[0], Word)}
    return recorder.finish([word.operand for word in flattened(tuple(place.values()))]), place


class WorkItem:
    """Making one writes the start of the program. With `quads`, a row holds 2 x 2 quads, four columns each."""

    def __init__(self, into: Builder, interface: Interface, bound: Specialisation, quads: bool) -> None:
        self.into, self.interface, self.bound = into, interface, bound
        self.components = dict(bound.components)
        self.tracer = _tracer(into)
        template, place = _start(quads, bound.groups, bound.has_origin)
        made = dict(zip(template.results, template.run(into.emit, []), strict=True))
        self._place: dict[str, Traced] = {"quads": quads, "groups": bound.groups}
        for name, words in place.items():
            self._place[name] = lanewise(lambda word: Word(made[word.operand], word.type), words)
        self.number: Operand = self._place["item"].operand
        # A quad's pixels beyond the edge of the domain run, but must not write.
        self.may_write: Operand | None = self._place["inside"].operand if quads else None

    def input(self, wanted: Input) -> Operand:
        name, lane = wanted
        if name == "timer":
            return 0 if lane else self._tick()
        if name == "wavefront":
            number: Word = self.tracer.run(_WAVEFRONT, wavefront=self.interface.wavefront, **self._place)["number"]
            return number.operand
        if name == "position" and self.interface.v0_is_position:
            name = "v0"
        if name == "position" and "R0" in self.components:
            name = "R0"
        if name in self.bound.planes:
            given = {"plane": memory_named(name), "lane": lane, "flat": name in self.interface.flat}
            value: Word = self.tracer.run(_INTERPOLATED, **given, **self._place)["value"]
            return value.operand
        if name in self.components:
            access = Access(memory_named(name), 4 * self.components[name], 0, (lane,))
            return self.into.emit(ops.LOAD, (self.number,), access)[0] if lane < self.components[name] else 0
        first, second = ("local_id", "group_id") if self.bound.groups else ("position", "local_id")
        first = "vertex" if self.interface.stage == "vs" else first
        name = {"v0": first, "R0": first, "R1": second}.get(name, name)
        return self._place[name][lane].operand if name in self._place else 0

    def element(self, output: Output) -> Operand:
        """Its index in an output."""
        if output.pitch_word is None:
            return self.number
        index: Word = self.tracer.run(_PITCHED, word=output.pitch_word, **self._place)["index"]
        return index.operand

    def _tick(self) -> Operand:
        """There is no clock to model; each reading is one tick after the last."""
        self.into.assign(TICKS, self.into.compute("add", self.into.get(TICKS), 1))
        return self.into.get(TICKS)
