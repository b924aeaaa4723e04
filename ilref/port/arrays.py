"""Each memory as an array of one type, and each access as indexing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import LANES
from ilref.ir.bits import ALL_ONES
from ilref.ir.interface import Interface
from ilref.ir.memory import LDS, Kind, Memory
from ilref.ir.nodes import Instruction
from ilref.ir.symbols import Symbol
from ilref.ir.uses import Use, Uses
from ilref.port import atomics
from ilref.port.algebra import Terms
from ilref.port.alignment import Alignment, Residue
from ilref.port.cells import scalar_for
from ilref.port.languages import CUDA, GLSL, OPENCL
from ilref.port.parameters import Declarations, Parameter
from ilref.port.printer import Printer
from ilref.port.terms import U32, Term, Type
from ilref.port.translate import Translator, assembled

_CONSTANT = (Kind.CONSTANTS, Kind.LOOP_CONSTANTS, Kind.INTERPOLANT)
_BYTES_IN_GLSL = 4096
_MOST_CONSTANT_ARGUMENTS, _MOST_ROWS, _BYTES_IF_UNDECLARED = 8, 4096, 32768


class Site(NamedTuple):
    node: Instruction
    address: Residue


def region(memory: Memory) -> Hashable:
    """Two memories of the launch may be one array, so a write to any orders the reads of all."""
    return {"launch": "global", "group": "local"}.get(memory.scope, memory)


def likeliest(uses: Uses, memory: Memory, otherwise: str) -> str:
    """The scalar type that most of a memory's words have."""
    found = [use for use in (*uses.reads(memory).values(), *uses.writes(memory).values()) if use & ~Use.BITS]
    counts = Counter(scalar_for(use, Use(0)) for use in found)
    if len(counts) > 1:  # Words of other types read badly as halves.
        counts = Counter({scalar: count for scalar, count in counts.items() if Type(scalar).bits == 32})
    return max(sorted(counts), key=counts.__getitem__) if counts else otherwise


def _has_literals(table: Sequence[int], scalar: str) -> bool:
    """A table must be written with literals, and there are none for NaN or, to be safe, denormals."""
    if not Type(scalar).is_float:
        return True
    high_words, exponent = (table[1::2], 0x7FF00000) if scalar == "f64" else (table, 0x7F800000)
    lows = table[::2] if scalar == "f64" else [0] * len(table)
    return all(
        0 < high & exponent < exponent or not (high << 1 | low) & ALL_ONES
        for high, low in zip(high_words, lows, strict=False)
    )


def _fits(site: Site, size: int) -> bool:
    """Whether the access lies in one element of that size, at a known place."""
    access, (modulus, rest) = site.node.access, site.address
    return modulus >= size and rest % size // 4 + access.components[-1] < size // 4


def _words(site: Site, size: int) -> list[int]:
    """Of each component, counted from the start of the element that holds component 0."""
    return [site.address.rest % size // 4 + k for k in site.node.access.components]


def _uniforms_in(symbols: Sequence[Symbol], memory: Memory) -> str:
    members = (x for x in symbols if (x.kind, x.binding) == ("uniform", memory.name))
    return ", ".join(f"{x.type} {x.name}{f'[{x.elements}]' * (x.elements > 1)} at byte {4 * x.offset}" for x in members)


class Arrays:
    def __init__(self, declarations: Declarations, interface: Interface, uses: Uses, all_: Sequence[Alignment]) -> None:
        self.declared, self.language, self.interface = declarations, declarations.language, interface
        self.sites: dict[Memory, list[Site]] = defaultdict(list)
        self._site_of: dict[Hashable, Site] = {}
        for alignment in all_:
            for node in alignment.accesses:
                self._site_of[node.args, node.attrs] = site = Site(node, alignment.address(node))
                self.sites[node.access.memory].append(site)
        self.elements = {memory: self._element(memory, sites, uses) for memory, sites in self.sites.items()}
        self._declared: dict[Memory, str] = {}

    def _element(self, memory: Memory, sites: list[Site], uses: Uses) -> Type:
        argument = next((x for x in self.declared.context.arguments or () if x.memory == memory), None)
        stated = argument.type if argument and argument.type and argument.type.bits >= 32 else None
        sizes = {site.node.access.size for site in sites}
        if sizes != {4}:
            return Type(f"u{8 * min(sizes)}") if len(sizes) == 1 else stated if stated and stated.bits == 32 else U32
        is_bytes = argument and argument.type == Type("u8") and self.language is OPENCL
        if is_bytes and all(x.node.op is not ops.ATOMIC and x.node.access.components == (0,) for x in sites):
            return Type("u8", 4)
        if any(site.node.op is ops.ATOMIC for site in sites):
            is_signed = any(site.node.access.update in ("min", "max") for site in sites)
            return Type("i32" if is_signed or (stated and stated.scalar == "i32") else "u32")
        scalar = stated.scalar if stated else likeliest(uses, memory, "f32" if uses.partners(memory) else "u32")
        if not _has_literals(self.declared.context.tables.get(memory, ()), scalar):
            scalar = "u32"
        stores = [site for site in sites if site.node.op is ops.STORE]
        if Type(scalar).bits == 64:
            is_paired = all({word ^ 1 for word in _words(x, 8)} == set(_words(x, 8)) for x in stores)
            scalar = scalar if is_paired and all(site.address.modulus >= 8 for site in sites) else "u32"
        widest = max(16 if x.node.access.stride % 16 == 0 else 4 * (x.node.access.components[-1] + 1) for x in sites)
        for size in (16, 8):
            # OpenCL may write part of a vector by rewriting all of it, and so undo another work-item's write.
            is_safe = self.language is not OPENCL or memory.scope == "item"
            is_safe = is_safe or all(len(site.node.access.components) == size // 4 for site in stores)
            if widest > size // 2 and is_safe and all(_fits(site, size) for site in sites):
                return Type(scalar, size // Type(scalar).bytes)
        return Type(scalar)

    def name(self, memory: Memory) -> str:
        """Declares it on first use."""
        declared, kind, sites = self.declared, self.elements.get(memory, U32), self.sites.get(memory, [])
        if memory.kind is Kind.SHARED_REGISTERS:
            raise error("not-portable", "shared registers pass values from one wavefront to the next")
        if memory.kind is Kind.LOCAL_ARGUMENT and self.language is OPENCL:
            return declared.pointer(
                memory, kind, "local", Parameter("", "", "local", "its size in bytes", written=True)
            )
        if memory.scope != "launch" or memory in declared.context.tables:
            if memory not in self._declared:
                self._declared[memory] = declared.memory_name(memory)
                self._declare_own(memory, self._declared[memory], kind)
            return self._declared[memory]
        if memory in declared.parameters:
            return declared.use(memory)
        written = any(site.node.op is not ops.LOAD for site in sites)
        constants = sum(x.memory is not None and x.memory.kind in _CONSTANT for x in declared.parameters.values())
        space = "constant" if memory.kind in _CONSTANT and constants < _MOST_CONSTANT_ARGUMENTS else "global"
        rows = [index if isinstance(index := site.node.args[0], int) else _MOST_ROWS - 1 for site in sites]
        about = {Kind.GDS: "zeros at first", Kind.LOOP_CONSTANTS: "each loop's count, start and step"}.get(memory.kind)
        about = about or _uniforms_in(declared.context.symbols, memory)
        return declared.pointer(
            memory, kind, space, Parameter("", "", "buffer", about or "", written=written), max(rows, default=0) + 1
        )

    def _declare_own(self, memory: Memory, name: str, kind: Type) -> None:
        declared, words, element = self.declared, self.language.words, self.declared.type_name(kind)
        if memory in declared.context.tables:
            declared.outside += self._table(name, kind, declared.context.tables[memory])
        elif memory.kind is Kind.LOCAL_ARGUMENT:
            self._share_out(memory, name, element)
        else:
            size = self.interface.sizes.get(memory.name, _BYTES_IF_UNDECLARED)
            size = declared.context.local_bytes or size if memory == LDS else size
            text = f"{element} {name}[{max(1, -(-size // kind.bytes))}]"
            if memory == LDS:
                (declared.outside if self.language is GLSL else declared.inside).append(
                    f"{words['local array']}{text};"
                )
            else:
                zeros = {OPENCL: " = {0}", CUDA: " = {}"}.get(self.language, "") * (declared.context.arguments is None)
                declared.inside.append(f"{text}{zeros};")

    def _share_out(self, memory: Memory, name: str, element: str) -> None:
        """CUDA has one piece of shared memory whose size is set at the launch."""
        declared = self.declared
        if self.language is GLSL:
            declared.outside.append(f"shared {element} {name}[{_BYTES_IN_GLSL // self.elements[memory].bytes}];")
            declared.notes[f"GLSL cannot size {name} at the launch, so set its length here."] = None
            return
        pool = declared.name("pool", "shared")
        if (line := f"extern __shared__ __align__(16) char {pool}[];") not in declared.inside:
            declared.inside += [line, f"{element} *{name} = ({element} *){pool};"]
            declared.notes[f"{name} starts the launch's dynamic shared memory."] = None
            return
        about = Parameter("", "", "local", f"where {name} starts in the dynamic shared memory, in bytes", memory)
        start = declared.value((memory, "start"), f"{name}_at", U32, about)
        declared.inside.append(f"{element} *{name} = ({element} *)({pool} + {start});")

    def _table(self, name: str, kind: Type, table: Sequence[int]) -> list[str]:
        terms, printer = Terms(self.language, []), Printer(self.language, self.declared.names)
        words, step = [*map(terms.constant, table or (0,) * 4)], kind.bytes // 4
        words += [terms.constant(0)] * (-len(words) % 4)
        rows = [assembled(terms, kind, words[k : k + step]) for k in range(0, len(words), step)]
        texts = [printer.write(row) for row in rows]
        if self.language is CUDA:
            texts = [f"{{{text.partition('(')[2][:-1]}}}" if kind.width > 1 else text for text in texts]
        start = f"{self.language.words['constant array']}{self.declared.type_name(kind)} {name}[{len(rows)}] = {{"
        return [start, *(f"    {', '.join(texts[k : k + 4 // step])}," for k in range(0, len(rows), 4 // step)), "};"]

    def _index(self, site: Site, size: int, into: Translator) -> Term:
        """Of the element that holds component 0."""
        node, terms = site.node, into.terms
        access, index = node.access, into.typed(node.args[0])
        if access.update == "transpose":
            raise error("not-portable", "`_neighborExch` passes values between the work-items of a wavefront")
        has_extra = node.op is not ops.ATOMIC and len(node.args) > 1 + len(access.components) * (node.op is ops.STORE)
        if access.stride % size == 0 and not has_extra:
            return terms.plus(terms.times(index, access.stride // size), access.offset // size)
        within = site.address.rest % size if site.address.modulus >= size else 0
        address = terms.plus(terms.times(index, access.stride), access.offset - within)
        return terms.divided(terms.integer("add", address, into.typed(node.args[-1])) if has_extra else address, size)

    def access(self, node: Instruction, into: Translator) -> list[Term]:
        site, memory = self._site_of[node.args, node.attrs], node.access.memory
        name, kind = self.name(memory), self.elements[memory]
        if node.access.size < 4:
            return self._narrow(site, name, kind, into)
        index = self._index(site, kind.bytes, into)
        if node.op is ops.ATOMIC:
            return [atomics.update(node, f"{name}[{{0}}]", index, kind, region(memory), into)]
        places = [divmod(word, kind.bytes // 4) for word in _words(site, kind.bytes)]
        if node.op is ops.STORE:
            self._store(memory, name, index, dict(zip(places, map(into.term, node.args[1:]), strict=False)), into)
            return []
        steps, terms = sorted({step for step, _ in places}), into.terms
        if self._is_run(kind, steps):
            start = f"vload{len(steps)}(0, {name} + {{0}})"
            whole = self._read(memory, start, Type(kind.scalar, len(steps)), terms.plus(index, steps[0]), terms)
            elements = {step: terms.lane(whole, k) for k, step in enumerate(steps)}
        else:
            elements = {k: self._read(memory, f"{name}[{{0}}]", kind, terms.plus(index, k), terms) for k in steps}
        return [word_in(terms, elements[step], word) for step, word in places]

    def _is_run(self, kind: Type, steps: list[int]) -> bool:
        """Whether one `vload` or `vstore` reaches these scalars."""
        return self.language is OPENCL and kind.width == 1 and steps[-1] - steps[0] + 1 == len(steps) > 1

    @staticmethod
    def _read(memory: Memory, template: str, kind: Type, index: Term, terms: Terms) -> Term:
        if not memory.is_read_only:
            return terms.reading(template, kind, [index], region(memory))
        return (
            terms.text(template, kind, index) if index.value is None else terms.name(template.format(index.value), kind)
        )

    def _store(
        self, memory: Memory, name: str, index: Term, words: dict[tuple[int, int], Term], into: Translator
    ) -> None:
        kind, terms, writes = self.elements[memory], into.terms, [region(memory)]
        steps, each = sorted({step for step, _ in words}), kind.bits // 32
        if kind.bits == 8:
            into.add("store", f"{name}[{{0}}]", [index, terms.bytes_of(words[0, 0])], writes)
            return
        if self._is_run(kind, steps):
            value = into.stored(Type(kind.scalar, len(steps)), list(words.values()))
            into.effect(f"vstore{len(steps)}({{1}}, 0, {name} + {{0}})", [terms.plus(index, steps[0]), value], writes)
            return
        for step in steps:
            lanes = sorted({word // each for at, word in words if at == step})
            for part in [lanes] if self.language.swizzles or len(lanes) == kind.width else [[k] for k in lanes]:
                value = into.stored(kind, [words[step, each * k + half] for k in part for half in range(each)])
                mask = "" if len(part) == kind.width else "." + "".join(LANES[k] for k in part)
                into.add("store", f"{name}[{{0}}]{mask}", [terms.plus(index, step), value], writes)

    def _narrow(self, site: Site, name: str, kind: Type, into: Translator) -> list[Term]:
        """In an array of words, it goes a byte at a time: only that type may stand for another."""
        node, terms = site.node, into.terms
        size, memory = node.access.size, node.access.memory
        index, piece, count = self._index(site, size, into), kind, 1
        if kind.bytes != size:
            index, piece, count = terms.times(index, size), Type("u8"), size
            space = self.language.words.get({"launch": "global", "group": "local"}.get(memory.scope, ""), "")
            name = f"(({space}{self.declared.type_name(piece)} *){name})"
        found = []
        for position, component in enumerate(node.access.components):
            word = terms.constant(0)
            for k in range(count):
                at, shift = terms.plus(index, component * count + k), terms.constant(8 * k)
                if node.op is ops.STORE:
                    value = terms.convert(terms.integer("shr", into.term(node.args[1 + position]), shift), piece.scalar)
                    into.add("store", f"{name}[{{0}}]", [at, value], [region(memory)])
                else:
                    part = terms.convert(self._read(memory, f"{name}[{{0}}]", piece, at, terms), "u32")
                    word = terms.integer("or", word, terms.integer("shl", part, shift))
            found.append(word)
        return found if node.op is ops.LOAD else []


def word_in(terms: Terms, element: Term, word: int) -> Term:
    if element.type.bits == 8:
        return terms.bits(element, "u32")
    if element.type.bits == 64:
        return terms.half(terms.lane(element, word // 2), word % 2)
    return terms.lane(element, word)
