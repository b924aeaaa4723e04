"""Where a work-item is in the launch, what it starts with, and where its outputs go."""

from __future__ import annotations

from ilref.containers.gx2.header import PixelInput
from ilref.errors import error
from ilref.ir.attributes import Input
from ilref.ir.interface import Interface
from ilref.ir.memory import Kind, Memory, kind_of, memory_named
from ilref.ir.nodes import Instruction
from ilref.ir.uses import Uses
from ilref.port import linkage
from ilref.port.arrays import likeliest
from ilref.port.languages import CUDA, GLSL
from ilref.port.linkage import VEC4
from ilref.port.operations import number
from ilref.port.parameters import Declarations, Parameter
from ilref.port.terms import BOOL, F32, I32, U32, Place, Term, Type
from ilref.port.translate import Translator

_HINTS = {"local_id": "lid", "group_id": "group", "global_id": "gid", "group_size": "size", "group_count": "groups"}
_WIDEST_DOMAIN = 1 << 23
_MOST = {"local_id": 1023, "group_size": 1024, "group_id": 0xFFFFFF, "group_count": 0xFFFFFF}


class WorkItems:
    """For one function at a time."""

    def __init__(self, declarations: Declarations, interface: Interface, uses: Uses, into: Translator) -> None:
        self.declared, self.language, self.interface = declarations, declarations.language, interface
        self.uses, self.into, self.terms = uses, into, into.terms
        self._checks = 0  # The statements that must come before any read of an array.
        self._made: dict[object, Term] = {}
        self._header = declarations.context.header if self.language is GLSL else None
        if interface.stage == "cs":
            for axis in range(3):
                self._know_global_id(axis)
        elif interface.stage == "ps" and self.language is not GLSL:
            self._know_position()

    def _know_position(self) -> None:
        """It is the middle of a pixel, and most kernels go straight back from it to the pixel's number."""
        terms, ids = self.terms, [self.launch("global_id", axis) for axis in (0, 1)]
        corner = [terms.convert(x, "f32") for x in ids]
        middle = terms.fresh("add", Type("f32", 2), [terms.vector(corner), terms.vector([number(terms, 0.5)] * 2)])
        self._at_start("position", "position", middle)
        for axis, whole in enumerate(ids):
            whole.most, centre = _WIDEST_DOMAIN, terms.lane(middle, axis)
            back = [terms.real(name, F32, centre) for name in ("floor", "trunc")]
            for term in (*back, terms.real("add", F32, centre, number(terms, -0.5))):
                terms.equate(term, corner[axis])
            for scalar in ("i32", "u32"):
                terms.equate(terms.convert(centre, scalar), terms.bits(whole, scalar))

    def _know_global_id(self, axis: int) -> None:
        terms, group, size = self.terms, self.launch("group_id", axis), self.launch("group_size", axis)
        starts = [terms.integer("mul", *pair) for pair in ((group, size), (size, group))]
        if size.value and size.value.bit_count() == 1:
            starts.append(terms.integer("shl", group, terms.constant(size.value.bit_length() - 1)))
        for start in starts if size.value != 1 and group.value is None else ():
            terms.equate(terms.integer("add", start, self.launch("local_id", axis)), self.launch("global_id", axis))

    def _at_start(self, key: object, hint: str, term: Term, reads_memory: bool = False) -> Term:
        """A value of the whole function, with a name."""
        pending = [term]
        while pending:
            part = pending.pop()
            part.place, part.line = part.place and Place(self.into.body, self._checks if reads_memory else 0), 0
            pending += [arg for arg in part.args if not arg.pinned]
        term.hint, term.pinned = hint, True
        self._made[key] = term
        return term

    def launch(self, name: str, axis: int) -> Term:
        size = self.interface.group_size
        if size and (name == "group_size" or (name == "local_id" and size[axis] == 1)):
            return self.terms.constant(size[axis] if name == "group_size" else 0)
        if self.declared.is_flat and axis and name in ("group_id", "group_count"):
            return self.terms.constant(name == "group_count")
        if name not in self.language.words:
            raise error("not-portable", f"{self.language.title} cannot ask for the launch's {name}")
        if (name, axis) not in self._made:
            term = self.terms.fresh("name", U32, (), self.language.words[name].format(axis, "xyz"[axis]))
            term.most = _MOST.get(name)
            hint = "xy"[axis] if self.interface.stage == "ps" and name == "global_id" else ""
            self._at_start((name, axis), hint or f"{_HINTS.get(name, name)}_{'xyz'[axis]}", term)
        return self._made[name, axis]

    def domain(self, axis: int) -> Term:
        if self.language.name == "opencl":
            term = self.launch("global_size", axis)
            term.hint = ("width", "height")[axis]
            return term
        about = Parameter("", "", "size", "of the domain", place=(axis,))
        wish = "count" if self.interface.stage == "vs" else ("width", "height")[axis]
        return self.terms.name(self.declared.value(("domain", axis), wish, U32, about), U32)

    def keep_inside(self) -> None:
        """CUDA launches whole blocks, so some threads lie beyond the domain."""
        if self.language is CUDA and self.interface.stage != "cs":
            terms, beyond = self.terms, self.terms.constant(0, BOOL)
            for axis in range(2 if self.interface.stage == "ps" else 1):
                beyond = terms.logical(
                    "either", beyond, terms.compare("ge", self.launch("global_id", axis), self.domain(axis), "u32")
                )
            with self.into.when(beyond):
                self.into.add("jump", "return")
            self._checks = len(self.into.body)

    def _flat(self, index: str, extent: str) -> Term:
        terms, found = self.terms, self.launch(index, 2)
        for axis in (1, 0):
            found = terms.integer(
                "add", terms.integer("mul", found, self.launch(extent, axis)), self.launch(index, axis)
            )
        return found

    def item(self) -> Term:
        """Its element in an array that has one for each work-item."""
        terms = self.terms
        if self.interface.stage == "vs":
            return self.launch("global_id", 0)
        if "item" not in self._made:
            with terms.inside(self.into.body):
                if self.interface.stage == "ps":
                    row, width, column = self.launch("global_id", 1), self.domain(0), self.launch("global_id", 0)
                else:
                    row, column = self._flat("group_id", "group_count"), self._flat("local_id", "group_size")
                    width = terms.integer("mul", self.launch("group_size", 0), self.launch("group_size", 1))
                    width = terms.integer("mul", width, self.launch("group_size", 2))
                found = self._made["item"] = terms.integer("add", terms.integer("mul", row, width), column)
                if found.args:
                    self._at_start("item", "item", found.with_args(found.args)).pinned = False
        return self._made["item"]

    def _position(self, lane: int) -> Term:
        terms = self.terms
        if self.language is GLSL and self.interface.stage == "ps":
            place = terms.lane(terms.name("gl_FragCoord", VEC4), lane)
            return terms.real("div", F32, number(terms, 1), place) if lane == 3 else place
        if lane > 1 or self.interface.stage != "ps":
            return terms.constant(0)
        return terms.lane(self._made["position"], lane)

    def input(self, wanted: Input) -> Term:
        (name, lane), terms, stage, context = wanted, self.terms, self.interface.stage, self.declared.context
        if source := linkage.pixel_input(self._header, name):
            return self._rasterised(memory_named(name), source, lane)
        if name == "position":
            name = next((x for x in ("R0", *["v0"] * self.interface.v0_is_position) if x in context.bound), name)
        elif name not in context.bound:
            first = {"cs": "local_id", "vs": "vertex"}.get(stage, "position")
            unbound = {"R0": first, **({"R1": "group_id", "v0": first} if stage == "cs" else {})}
            if (name, stage) == ("R0", "ps"):
                self.declared.notes[
                    "R0 is taken to be the pixel's position. If it was an input, put that in its place."
                ] = None
            name = unbound.get(name, name)
        if name == "timer":
            raise error("not-portable", f"{self.language.title} has no clock that counts as the chip's did")
        if name in ("position", "weights"):
            return self._position(lane % 2 if name == "weights" else lane)
        if name == "face":
            front = terms.name("gl_FrontFacing", BOOL) if self.language is GLSL else terms.constant(1, BOOL)
            return terms.constant(0) if lane else terms.select(front, number(terms, 1), number(terms, -1))
        if name == "vertex":
            if self.language is GLSL and lane in (0, 3):
                return terms.name("gl_InstanceID" if lane else "gl_VertexID", I32)
            return terms.constant(0) if lane else self.item()
        if kind_of(name):
            return self._register(memory_named(name), lane)
        return self.launch(name, lane) if stage == "cs" and lane < 3 else terms.constant(0)

    def _rasterised(self, memory: Memory, source: PixelInput, lane: int) -> Term:
        """What a header puts in a pixel shader's register."""
        terms, declared = self.terms, self.declared
        if source.kind == "varying":
            return terms.lane(terms.name(linkage.varying(declared, memory, source, "in"), VEC4), lane)
        if source.kind.startswith("face") and lane != source.lane:
            return terms.constant(0)
        if source.kind.startswith("face"):
            return terms.name("gl_FrontFacing", BOOL) if source.kind == "face_bits" else self.input(Input("face", 0))
        if (origin := "layout(origin_upper_left) in vec4 gl_FragCoord;") not in declared.outside:
            declared.outside.append(origin)
        if source.kind == "position":
            return self._position(lane)
        return terms.convert(self._position(lane), "u32") if lane < 2 else terms.constant(0)

    def _type_of(self, memory: Memory) -> Type:
        scalar, words = likeliest(self.uses, memory, "f32"), self.declared.context.channels.get(memory.name, 4)
        if scalar == "f64" and memory.kind is Kind.OUTPUT and self.language is not GLSL and words > 1:
            return Type(scalar, words // 2)
        return Type("f32" if scalar == "f32" else "u32", words)

    def _register(self, memory: Memory, lane: int) -> Term:
        terms, declared, stage = self.terms, self.declared, self.interface.stage
        is_plane = memory.kind is Kind.INTERPOLANT and stage == "ps"
        kind = VEC4 if is_plane and self.language is not GLSL else self._type_of(memory)
        if self.language is GLSL and stage != "cs":
            return self._varying(memory, kind, lane)
        if is_plane:
            about = Parameter("", "", "buffer", "its value at the corner (0, 0), and its steps across and down")
            name = declared.pointer(memory, kind, "constant", about)
        else:
            name = declared.pointer(memory, kind, "global", Parameter("", "", "items", "an element for each work-item"))
        if memory not in self._made:
            with terms.inside(self.into.body):
                value = (
                    terms.fresh("name", kind, (), f"{name}[0]")
                    if is_plane
                    else terms.fresh("text", kind, [self.item()], f"{name}[{{0}}]")
                )
                for axis in range(2 if is_plane and memory.name not in self.interface.flat else 0):
                    step = terms.fresh(
                        "mul", kind, [terms.vector([self._position(axis)] * 4), terms.name(f"{name}[{axis + 1}]", kind)]
                    )
                    value = terms.fresh("add", kind, [value, step])
                self._at_start(memory, f"{name}_here", value, reads_memory=True)
        return terms.lane(self._made[memory], lane)

    def _varying(self, memory: Memory, kind: Type, lane: int) -> Term:
        declared, terms, stage = self.declared, self.terms, self.interface.stage
        symbol = next((x for x in declared.context.symbols if x.binding == memory.name and x.kind == "attribute"), None)
        if symbol and symbol.shape.columns == 1 and symbol.shape.scalar in ("float", "int", "uint"):
            kind = Type({"float": "f32", "int": "i32", "uint": "u32"}[symbol.shape.scalar], symbol.shape.lanes)
        name = declared.memory_name(memory)
        is_flat = stage == "ps" and (memory.name in self.interface.flat or not kind.is_float)
        how = "flat " if is_flat else "noperspective " * (memory.name in self.interface.noperspective)
        location: int | None = memory.number - (
            memory.kind is Kind.PRELOADED and stage == "vs" and "R0" not in declared.context.bound
        )
        if self._header and stage == "vs":
            location = linkage.attribute_location(self._header, memory.number)
        if location is None or (self._header and stage == "ps"):  # The header puts nothing there.
            return terms.constant(0)
        text = f"layout(location = {location}) {how}in {declared.type_name(kind)} {name}"
        declared.use(memory, Parameter(name, text, "items", "", memory, kind))
        if lane >= kind.width:
            return (number(terms, 1) if kind.is_float else terms.constant(1)) if lane == 3 else terms.constant(0)
        return terms.lane(terms.name(name, kind), lane)

    def export(self, node: Instruction) -> None:
        memory, into, declared = node.having(Memory), self.into, self.declared
        kind, words = self._type_of(memory), [into.term(arg) for arg in node.args]
        words = words[: kind.bytes // 4]
        # An output is written at the end, but its line is where its value was worked out.
        self.terms.line = max(word.line for word in words) or node.line
        if self.language is not GLSL or self.interface.stage == "cs":
            about = Parameter("", "", "items", "an element for each work-item", written=True)
            name = declared.pointer(memory, kind, "global", about)
            into.add("store", f"{name}[{{0}}]", [self.item(), into.stored(kind, words)], ["global"])
            return
        if memory.kind is Kind.DEPTH or memory == Memory(Kind.POSITION, 1):
            name, kind, words = "gl_FragDepth" if memory.kind is Kind.DEPTH else "gl_PointSize", F32, words[:1]
        elif memory == Memory(Kind.POSITION) or memory.name == self.interface.position_output:
            name, kind = "gl_Position", VEC4
        elif memory.kind is Kind.POSITION:
            raise error("not-portable", f"what {memory} means is set outside the shader")
        elif self._header and memory.kind is Kind.PARAMETER:
            if (semantic := self._header.output_semantics().get(memory.number)) is None:
                return
            name, kind = linkage.varying(declared, memory, PixelInput("varying", semantic), "out"), VEC4
        else:
            name = declared.memory_name(memory)
            text = f"layout(location = {memory.number}) out {declared.type_name(kind)} {name}"
            declared.use(memory, Parameter(name, text, "items", "", memory, kind, written=True))
        into.add("store", name, [into.stored(kind, words)])
