"""Resources as the language's images and textures, and typed UAVs and buffers as arrays of four-lane elements."""

from __future__ import annotations

from ilref.errors import Error, error
from ilref.ir.attributes import Fetch
from ilref.ir.interface import Image, Interface
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Instruction, Program
from ilref.ir.uses import Use, Uses
from ilref.port.arrays import Arrays
from ilref.port.languages import CUDA, GLSL, OPENCL
from ilref.port.operations import LAST_BITS, number
from ilref.port.parameters import Declarations, Parameter
from ilref.port.terms import F32, I32, U32, Term, Type
from ilref.port.translate import Translator

# For each type: the coordinates that it takes, and its name in OpenCL C, GLSL and CUDA. A cube is its six faces.
_SHAPES = {
    "buffer": ((0,), "", "", ""),
    "1d": ((0,), "image1d_t", "1D", "1D"),
    "2d": ((0, 1), "image2d_t", "2D", "2D"),
    "3d": ((0, 1, 2), "image3d_t", "3D", "3D"),
    "1darray": ((0, 2), "image1d_array_t", "1DArray", "1DLayered"),
    **dict.fromkeys(("2darray", "cubemap", "cubemaparray"), ((0, 1, 2), "image2d_array_t", "2DArray", "2DLayered")),
}
_OF_SYMBOL = {"sampler1D": "1d", "sampler3D": "3d", "samplerCube": "cubemap"}
_LETTERS = {"f32": "f", "u32": "ui", "i32": "i"}


def _of_neighbours(term: Term) -> Term:
    """It needs the neighbouring pixels to work it out too, so it must not move into a branch."""
    term.reads = "neighbours"
    return term


class Images:
    def __init__(self, declarations: Declarations, interface: Interface, uses: Uses, arrays: Arrays) -> None:
        self.declared, self.language = declarations, declarations.language
        self.interface, self.uses, self.arrays = interface, uses, arrays
        self._read_beyond_x: set[Memory | None] = set()

    def look_at(self, program: Program) -> None:
        used = {arg for node in program.nodes() for arg in node.args}
        for node in program.instructions():
            if isinstance(fetch := node.attrs, Fetch) and not node.op.name.startswith("GET"):
                is_gather = node.op.name.startswith(("GATHER", "FETCH4"))
                if fetch.mode if is_gather else "_C" not in node.op.name and not used.isdisjoint(node.results[1:]):
                    self._read_beyond_x.add(fetch.image)

    def _refusal(self, what: str) -> Error:
        return error(
            "not-portable", f"{self.language.title} has no {what}", 0, "GLSL has this" * (self.language is not GLSL)
        )

    def shape(self, memory: Memory) -> str:
        context = self.declared.context
        named = (_OF_SYMBOL.get(x.type, "") for x in context.symbols if x.binding == memory.name)
        declared = self.interface.images.get(memory.name, Image("")).type
        if declared and declared not in _SHAPES:
            raise error("not-supported", f"ilref does not run or port a {declared} resource")
        return declared or context.image_types.get(memory.name) or next(named, "") or "2d"

    def _texel(self, memory: Memory) -> Type:
        use, stated = self.uses.of(memory), self.interface.images.get(memory.name, Image("")).format
        if not use:  # It is only copied, so it is whatever the other image says.
            others = [self.interface.images.get(other.name, Image("")).format for other in self.uses.partners(memory)]
            stated = next((each for each in (stated, *sorted(others)) if each in ("sint", "uint")), stated)
        if stated in ("sint", "uint") and Use.FLOAT not in use:
            return Type("i32" if stated == "sint" else "u32", 4)
        return Type("u32" if use & Use.WIDE or (use & Use.INTEGER and Use.FLOAT not in use) else "f32", 4)

    def _is_array(self, memory: Memory) -> bool:
        is_argument = self.language is OPENCL and any(x.memory == memory for x in self.declared.context.arguments or ())
        is_raw = self.interface.images.get(memory.name, Image("")).stride or memory in self.arrays.sites
        return bool(self.shape(memory) == "buffer" or is_raw or (memory.kind is Kind.UAV and not is_argument))

    def name(self, memory: Memory, compares: bool = False) -> str:
        declared, shape, texel = self.declared, self.shape(memory), self._texel(memory)
        is_argument = any(x.memory == memory for x in declared.context.arguments or ())
        written = memory.kind is Kind.UAV and (is_argument or memory in self.uses.moves.written)
        if memory in self.arrays.sites:
            return self.arrays.name(memory)
        if self._is_array(memory):
            about = Parameter("", "", "texels", "its elements, row after row", written=written)
            return declared.pointer(memory, texel, "global", about)
        key, (_, opencl, glsl, _) = (memory, "shadow") if compares else memory, _SHAPES[shape]
        if key not in declared.parameters:
            name = declared.name(key, f"{memory}_shadow") if compares else declared.memory_name(memory)
            if self.language is GLSL:
                sampler = f"{texel.scalar[0].strip('f')}sampler{glsl}{'Shadow' * compares}"
                text = f"layout(binding = {declared.slot('texture')}) uniform {sampler} {name}"
            elif self.language is OPENCL:
                text = f"{'__write_only' if written else '__read_only'} {opencl} {name}"
            else:
                text = f"cudaTextureObject_t {name}"
            only_x = not written and memory not in self._read_beyond_x
            is_single = only_x and self.language is not CUDA
            holds = (
                f"{'one channel or more' if is_single else 'four channels'} of {self.language.type_name(texel.lane)}"
            )
            holds += ", a face to a layer" * ("cube" in shape)
            declared.parameters[key] = Parameter(
                name, text, "image", holds, memory, texel, written, (1 if is_single else 4,)
            )
            if not (only_x or written):
                declared.notes["A one-channel image must repeat its x in all four, as AMD's did."] = None
        return declared.use(key)

    def size(self, memory: Memory, axis: int, into: Translator, level: Term | None = None) -> Term:
        """Axis 2 is the depth, or the number of layers."""
        terms, axes = into.terms, _SHAPES[self.shape(memory)][0]
        if axis not in axes:
            return terms.constant(1)
        if self._is_array(memory) or self.language is CUDA:
            wish = f"{self.declared.memory_name(memory)}_{('width', 'height', 'depth')[axis]}"
            about = Parameter("", "", "size", "in elements", memory, place=(axis,))
            return terms.name(self.declared.value((memory, axis), wish, U32, about), U32)
        if self.language is GLSL:
            query = f"textureSize({self.name(memory)}, {{0}})"
            whole = terms.text(query, Type("i32", len(axes)), terms.bits(level or terms.constant(0), "i32"))
            return terms.lane(whole, axes.index(axis))
        query = ("width", "height", "depth" if self.shape(memory) == "3d" else "array_size")[axis]
        return terms.name(f"{'(int)' * (query == 'array_size')}get_image_{query}({self.name(memory)})", I32)

    def fetch(self, node: Instruction, into: Translator) -> list[Term]:
        fetch, name, terms = node.having(Fetch), node.op.name, into.terms
        if not (memory := fetch.image):
            if self.language is not GLSL:
                raise self._refusal("derivatives between neighbouring pixels")
            function = f"dFd{'x' if name.endswith('H') else 'y'}{'Fine' if fetch.mode else 'Coarse'}"
            slopes = [terms.text(f"{function}({{0}})", F32, into.typed(arg, "f32")) for arg in node.args]
            return [_of_neighbours(slope) for slope in slopes]
        if name.startswith(("GET_TEXTURE", "GET_NUMBER")):
            return self._sizes(memory, into.term(node.args[0]) if "TEXTURE" in name else terms.constant(0), into)
        if name in ("LD", "RAT_STORE_TYPED"):
            texel = self._element(node, fetch, memory, into)
        else:
            texel = self._sample(node, fetch, memory, into)
        return [terms.lane(texel, k % texel.type.width) for k in range(4)] if texel else []

    def _sizes(self, memory: Memory, level: Term, into: Translator) -> list[Term]:
        terms, sizes = into.terms, [self.size(memory, axis, into, level) for axis in range(3)]
        if self.shape(memory) == "cubemaparray":
            sizes[2] = terms.integer("div", sizes[2], terms.constant(6))
        if self.language is GLSL and not self._is_array(memory):
            return [*sizes, terms.name(f"textureQueryLevels({self.name(memory)})", I32)]
        is_first = terms.negated(terms.truth(level))
        return [*(terms.select(is_first, size, terms.constant(0)) for size in sizes), terms.constant(1)]

    def _element(self, node: Instruction, fetch: Fetch, memory: Memory, into: Translator) -> Term | None:
        terms, shape, name, kind = into.terms, self.shape(memory), self.name(memory), self._texel(memory)
        axes, moved = _SHAPES[shape][0], 3 if shape == "3d" else 1 + shape.startswith("2d")
        place = [terms.plus(into.typed(node.args[k]), fetch.offset[k] // 2 * (k < moved)) for k in axes]
        if memory in self.arrays.sites:
            if (kind := self.arrays.elements[memory]).bytes != 4:
                raise error("not-portable", f"{memory} is used both as an image and as plain bytes")
            self.declared.notes[f"{name} has one channel."] = None
        value = terms.vector([into.typed(arg, kind.scalar) for arg in node.args[4 : 4 + kind.width]] or place[:1])
        if self._is_array(memory):
            index = place[-1]
            for axis, coordinate in reversed(list(zip(axes, place[:-1], strict=False))):
                index = terms.integer("add", terms.integer("mul", index, self.size(memory, axis, into)), coordinate)
            if node.results:
                return terms.reading(f"{name}[{{0}}]", kind, [index], "global")
            into.add("store", f"{name}[{{0}}]", [index, value], ["global"])
            return None
        place = [terms.bits(x, "i32") for x in place]
        if self.language is CUDA:
            centres = [terms.real("add", F32, terms.convert(x, "f32"), number(terms, 0.5)) for x in place[:moved]]
            return self._cuda(memory, [*centres, *place[moved:]], into)
        if self.language is GLSL:
            return terms.text(
                f"texelFetch({name}, {{0}}, {{1}})", kind, terms.vector(place), into.typed(node.args[3], "i32")
            )
        at = terms.vector(place + [terms.constant(0, I32)] * (len(place) == 3))
        self._one_level()
        if node.results:
            return terms.text(f"read_image{_LETTERS[kind.scalar]}({name}, {{0}})", kind, at)
        into.effect(f"write_image{_LETTERS[kind.scalar]}({name}, {{0}}, {{1}})", [at, value], ["global"])
        return None

    def _one_level(self) -> None:
        self.declared.notes["Each image has one level of detail."] = None

    def _cuda(self, memory: Memory, place: list[Term], into: Translator) -> Term:
        kind, blanks = self._texel(memory), ", ".join(f"{{{k}}}" for k in range(len(place)))
        self._one_level()
        function = f"tex{_SHAPES[self.shape(memory)][3]}<{self.declared.type_name(kind)}>"
        self.declared.notes["Textures take their coordinates in texels: leave normalizedCoords off."] = None
        return into.terms.text(f"{function}({self.name(memory)}, {blanks})", kind, *place)

    def _place(self, node: Instruction, fetch: Fetch, memory: Memory, scaled: bool, into: Translator) -> list[Term]:
        """The coordinates: from 0 to 1 if `scaled`, and otherwise in texels."""
        terms, shape, found = into.terms, self.shape(memory), []
        for axis in _SHAPES[shape][0]:
            x, is_scaled = into.typed(node.args[axis], "f32"), fetch.normalized[axis] or "cube" in shape
            if axis == 2 and shape != "3d":
                if shape == "cubemaparray":  # The chip numbers the faces of each cube from a multiple of 8.
                    cube = terms.real("floor", F32, terms.real("mul", F32, x, number(terms, 0.125)))
                    x = terms.real("sub", F32, x, terms.real("add", F32, cube, cube))
                found.append(x)
                continue
            x = terms.real("sub", F32, x, number(terms, 1)) if "cube" in shape else x
            needs_size = is_scaled != scaled or (scaled and fetch.offset[axis])
            size = terms.convert(self.size(memory, axis, into), "f32") if needs_size else x
            x = x if is_scaled == scaled else terms.real("div" if scaled else "mul", F32, x, size)
            if fetch.offset[axis]:
                step = number(terms, fetch.offset[axis] / 2)
                x = terms.real("add", F32, x, terms.real("div", F32, step, size) if scaled else step)
            found.append(x)
        return found

    def _sample(self, node: Instruction, fetch: Fetch, memory: Memory, into: Translator) -> Term:
        terms, name, shape = into.terms, node.op.name, self.shape(memory)
        is_scaled = fetch.normalized[0] and "cube" not in shape  # A face never repeats.
        if self._is_array(memory):
            raise error("not-portable", f"{memory} is sampled, and also used as a buffer")
        if self.language is GLSL:
            return self._glsl(node, fetch, memory, self._place(node, fetch, memory, True, into), into)
        if name.startswith("GET"):
            raise self._refusal("way to ask for a level of detail")
        if name.startswith("SAMPLE"):
            into.operations.note(terms, LAST_BITS, "sampling")
            is_scaled = is_scaled and self.language is OPENCL
            texel = self._sampled(fetch, memory, self._place(node, fetch, memory, is_scaled, into), is_scaled, into)
        else:
            texel = self._gathered(node, fetch, memory, into)
        parts = name.split("_")
        if "C" not in parts:
            return texel
        # These languages have no sampler that compares, so the port does it, in the way that is usual.
        self.declared.notes[f"It compares as s{fetch.sampler} would with `less_equal` and no filtering."] = None
        self.declared.comparing.add(fetch.sampler)
        reference = into.typed(node.args[2 if "L" in parts or "LB" in parts else 3], "f32")
        tests = [
            terms.compare("le", reference, terms.lane(texel, k), "f32") for k in range(1 if parts[0] == "SAMPLE" else 4)
        ]
        return terms.vector([terms.select(test, number(terms, 1), number(terms, 0)) for test in tests])

    def _sampled(self, fetch: Fetch, memory: Memory, place: list[Term], is_scaled: bool, into: Translator) -> Term:
        terms, kind, shape = into.terms, self._texel(memory), self.shape(memory)
        if self.language is CUDA:
            if "array" in shape or "cube" in shape:
                place = [*place[:-1], terms.convert(terms.real("round", F32, place[-1]), "i32")]
            return self._cuda(memory, place, into)
        self._one_level()
        at = terms.vector(place + [number(terms, 0)] * (len(place) == 3))
        image, sampler = self.name(memory), self._sampler(fetch.sampler, is_scaled)
        return terms.text(f"read_image{_LETTERS[kind.scalar]}({image}, {sampler}, {{0}})", kind, at)

    def _gathered(self, node: Instruction, fetch: Fetch, memory: Memory, into: Translator) -> Term:
        """One channel of the four texels around a point, each sampled at its middle."""
        terms, has_offsets = into.terms, node.op.name.endswith("_O")
        is_scaled = self.language is OPENCL and fetch.normalized[0] and "cube" not in self.shape(memory)
        place = self._place(node, fetch._replace(offset=(0, 0, 0)) if has_offsets else fetch, memory, False, into)
        sides = []
        for axis, u in enumerate(place[:2]):
            if has_offsets:  # Only six bits count.
                step = terms.integer("shl", into.term(node.args[4 + axis]), terms.constant(26))
                u = terms.real(
                    "add", F32, u, terms.convert(terms.integer("shr", step, terms.constant(26), "i32"), "f32")
                )
            first = terms.real("floor", F32, terms.real("add", F32, u, number(terms, -0.5)))
            middles = [terms.real("add", F32, first, number(terms, k + 0.5)) for k in (0, 1)]
            size = terms.convert(self.size(memory, axis, into), "f32") if is_scaled else None
            sides.append([terms.real("div", F32, x, size) if size else x for x in middles])
        corners = ([sides[0][x], sides[1][y], *place[2:]] for x, y in ((0, 1), (1, 1), (1, 0), (0, 0)))
        return terms.vector(
            [terms.lane(self._sampled(fetch, memory, at, is_scaled, into), fetch.mode) for at in corners]
        )

    def _sampler(self, index: int, is_scaled: bool) -> str:
        declared, key = self.declared, ("sampler", index, is_scaled)
        name = declared.name(key, f"s{index}")
        if flags := declared.context.samplers.get(index):
            text = f"__constant sampler_t {name} = CLK_NORMALIZED_COORDS_{str(is_scaled).upper()} | {flags};"
            declared.outside += [text] * (text not in declared.outside)
            return name
        about = f"coordinates {'from 0 to 1' if is_scaled else 'in texels'}"
        about += "; nearest and clamp to edge, unless the old host set others"
        return declared.use(key, Parameter(name, f"sampler_t {name}", "sampler", about, place=(index, is_scaled)))

    def _glsl(self, node: Instruction, fetch: Fetch, memory: Memory, place: list[Term], into: Translator) -> Term:
        terms, (stem, *parts), kind = into.terms, node.op.name.split("_"), self._texel(memory)
        given = [into.typed(arg, scalar) for arg, scalar in zip(node.args, node.op.arg_types, strict=True)]
        compares, axes = "C" in parts, len(place) - (self.shape(memory) not in ("1d", "2d", "3d"))
        if compares and self.shape(memory) != "2d":
            raise self._refusal("comparing sampler of this shape that takes all that AMD's does")
        image, has_level = self.name(memory, compares), "L" in parts or "LB" in parts
        if stem == "GET":
            levels = terms.text(f"textureQueryLod({image}, {{0}})", Type("f32", 2), terms.vector(place[:axes]))
            _of_neighbours(levels)
            return terms.vector([terms.lane(levels, 0), terms.lane(levels, 1), *[number(terms, 0)] * 2])
        if stem != "SAMPLE":
            function, args = "textureGather" + "Offset" * ("O" in parts), [terms.vector(place)]
            args += given[3:4] * compares + [terms.vector(given[4:6] or given[:1])] * ("O" in parts)
            args += [terms.constant(fetch.mode, I32)] * (not compares)
        else:
            function, args = "texture", [terms.vector(place + [given[2 if has_level else 3]] * compares)]
            if "LZ" in parts or "L" in parts or (self.interface.stage != "ps" and "G" not in parts):
                function, args = "textureLod", [*args, given[3] if has_level else number(terms, 0)]
            elif "G" in parts:
                function, args = "textureGrad", [*args, *(terms.vector(given[k : k + axes]) for k in (4, 7))]
            elif has_level:
                args.append(given[3])
            kind = F32 if compares else kind
        blanks = ", ".join(f"{{{k}}}" for k in range(len(args)))
        sample = terms.text(f"{function}({image}, {blanks})", kind, *args)
        return _of_neighbours(sample) if function == "texture" else sample
