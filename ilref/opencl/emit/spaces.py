"""Turns accesses into instructions, now that it is known which area each one reaches."""

from __future__ import annotations

from ilref.opencl.emit.builder import ONES, Builder
from ilref.opencl.emit.code import Access, Area, Instruction, Memory, Origin, Shape, Whereabouts, Word, Words, new_cells
from ilref.opencl.emit.resources import TAG_SHIFT, Resources
from ilref.opencl.types import CONSTANT, GLOBAL, LOCAL, PRIVATE

Code = list[Instruction | Access | Whereabouts]
_SIZES = {1: "byte", 2: "short", 4: "dword"}


def settle(code: Code, resources: Resources) -> None:
    """Finds the areas behind each pointer. Where there are several, the plan changes so that they become one."""
    for area in (resources.arguments, *(area for areas in resources.areas.values() for area in areas)):
        area.spread()
    plan, accesses = resources.plan, [each for each in code if isinstance(each, Access)]
    for space, origin in resources.compared + [(each.memory.space, each.memory.origin) for each in accesses]:
        if origin and len(origin.areas) > 1:
            plan.heap |= space == GLOBAL
            plan.tagged |= space == CONSTANT
            plan.shared.update(resources.variables[area] for area in origin.areas if area in resources.variables)
    for access in accesses:
        memory = access.memory
        resources.uses_lds |= memory.space == LOCAL
        for area in _areas(memory.origin):
            area.used = True
            area.written |= access.operation != "load"
            area.narrow |= access.size < 4
            if memory.space == PRIVATE and not isinstance(memory.address, int):
                area.indexed = True
                area.whole_elements &= memory.align >= 16
            elif memory.space == PRIVATE and isinstance(memory.address, int):
                # Only an array in memory can warn of this.
                area.indexed |= not area.holds(memory.address + memory.offset, access.size)
    for number, area in enumerate(area for area in resources.areas[PRIVATE] if area.indexed):
        area.name = f"x{number}"


def _areas(origin: Origin | None) -> list[Area]:
    return origin.areas if origin else []


def _mask(first: int, count: int) -> str:
    return "".join(letter if first <= k < first + count else "_" for k, letter in enumerate("xyzw"))


class Lowering(Builder):
    def __init__(self, resources: Resources) -> None:
        super().__init__(resources.chip, resources.kernel.at)
        self._resources, self._arenas = resources, resources.uavs()

    def lowered(self, code: Code) -> list[Instruction]:
        for each in code:
            if isinstance(each, Instruction):
                self.code.append(each)
                continue
            self.at = each.at
            if isinstance(each, Whereabouts):
                self._describe(each)
            else:
                self.assign(each.results, self._access(each, each.memory)[: len(each.results)])
        return [each for each in self.code if isinstance(each, Instruction) and each.text]

    def _access(self, access: Access, memory: Memory) -> Words:
        areas = _areas(memory.origin)
        if memory.space == LOCAL:
            return self._local(access, self._address(memory))
        if not areas:
            return [0] * 4  # The pointer can only be null.
        if memory.space == GLOBAL:
            return self._global(access, areas[0].name, self._address(memory))
        if memory.space == PRIVATE or not self._resources.plan.tagged or areas[0] is self._resources.arguments:
            return self._in_words(access, memory, areas[0])
        tag = self.word("ushr", self._address(memory), TAG_SHIFT)
        within = memory._replace(address=self.word("iand", memory.address, (1 << TAG_SHIFT) - 1))
        within = within._replace(offset=memory.offset % (1 << TAG_SHIFT))
        if len(areas) == 1:
            return self._in_words(access, within, areas[0])
        self.assign(result := new_cells(len(access.results), mutable=True), [0] * len(access.results))
        for area in areas:
            with self.when(self.word("ieq", tag, 0 if area.name == "icb" else int(area.name[2:]))):
                self.assign(result, self._in_words(access, within, area))
        return result

    def _address(self, memory: Memory) -> Word:
        return self.word("iadd", memory.address, memory.offset & ONES)

    def _global(self, access: Access, uav: str, address: Word) -> Words:
        arena, size, data = self._arenas[uav], access.size, access.data
        if access.operation not in ("load", "store"):
            return self._atomic(access, "uav", f"_id({uav})" + "_arena" * arena, address)
        if size >= 4 and not arena:
            if data:
                return self._do(f"uav_raw_store_id({uav}) mem.{_mask(0, len(data))}, {{0}}, {{1}}", [address], data)
            return self.emit(
                f"uav_raw_load_id({uav}) {{d}}, {{0}}", Shape.FIXED, new_cells(size // 4), [address]
            ).results
        unit, results = _SIZES[min(size, 4)], list[Word]()
        if arena:
            name = f"uav_arena_{access.operation}_id({uav})_size({unit})"
        else:
            name = f"uav_{unit}_store_id({uav})" if data else f"uav_u{unit}_load_id({uav})"
        for k in range(-(-size // 4)):
            place = [self.word("iadd", address, 4 * k)]
            results += self._do(name + " {0}, {1}", place, data[k : k + 1]) if data else self.elements(name, 1, [place])
        return results

    def _local(self, access: Access, address: Word) -> Words:
        size, data = access.size, access.data
        if access.operation not in ("load", "store"):
            return self._atomic(access, "lds", "_id(1)", address)
        if size > 4 and data:
            return self._do(f"lds_store_vec_id(1) mem.{_mask(0, len(data))}, {{0}}, {{1}}, {{2}}", [address], [0], data)
        if size > 4:
            return self.emit(
                "lds_load_vec_id(1) {d}, {0}, {1}", Shape.FIXED, new_cells(size // 4), [address], [0]
            ).results
        if data:
            return self._do(f"lds_store{f'_{_SIZES[size]}' * (size < 4)}_id(1) {{0}}, {{1}}", [address], data)
        return self.elements(f"lds_load{f'_u{_SIZES[size]}' * (size < 4)}_id(1)", 1, [[address]])

    def _do(self, text: str, *sources: Words) -> Words:
        return self.emit(text, Shape.FIXED, [], *sources).results

    def _atomic(self, access: Access, memory: str, suffix: str, address: Word) -> Words:
        operation, data = access.operation, [[word] for word in access.data]
        data = data[::-1] if memory == "uav" else data  # A UAV's `cmp_xchg` takes the new value first.
        operands = "{0}, {1}, {2}"[: 3 + 5 * len(data)]
        reading = suffix.replace("_id", "_resource") if memory == "lds" else suffix
        instruction = self.emit(
            f"{memory}_read_{operation}{reading} {{d}}, {operands}", Shape.FIXED, new_cells(1), [address], *data
        )
        plain = f"{memory}_{operation.removesuffix('_xchg')}{suffix} {operands}"
        instruction.without_result = instruction.text if operation == "xchg" else plain
        return instruction.results

    # Private arrays and constant buffers hold elements of four words, and know nothing of bytes.

    def _in_words(self, access: Access, memory: Memory, area: Area) -> Words:
        if access.size >= 4:
            return self._words(memory, area, access.size // 4, access.data)
        if memory.align >= 4 or isinstance(memory.address, int):
            start: Word = 8 * (memory.offset % 4)
            memory = memory.at(-(memory.offset % 4))
        else:
            memory = memory._replace(address=self._address(memory), offset=0)
            start = self.word("ishl", self.word("iand", memory.address, 3), 3)
        word = self._words(memory, area, 1, ())
        if not access.data:
            return self.extracted(word, [start], 8 * access.size, False)
        return self._words(memory, area, 1, [self.inserted(word[0], access.data[0], start, 8 * access.size)])

    def _words(self, memory: Memory, area: Area, count: int, data: Words) -> Words:
        """Stores `data`, or without any loads `count` words."""
        first, address = memory.offset // 4, memory.address
        if isinstance(address, int):
            first, address = first + address // 4, 0
        if memory.space == PRIVATE and not area.indexed:
            return self._in_registers(area, first, count, data)
        if memory.space == PRIVATE and not area.whole_elements:
            index = self._index(address, 2)
            return [word for k in range(count) for word in self._element(area, index, first + k, 0, 1, data[k : k + 1])]
        if address == 0 or memory.align >= 16:
            index, results, k = self._index(address, 4), list[Word](), 0
            while k < count:
                element, lane = divmod(first + k, 4)
                length = min(4 - lane, count - k)
                results += self._element(area, index, element, lane, length, data[k : k + length])
                k += length
            return results
        results = []
        for k in range(count):
            number = self.word("iadd", self._index(address, 2), first + k & ONES)
            lanes = self._element(area, self._index(number, 2), 0, 0, 4, ())
            results += self.picked([[lane] for lane in lanes], number)
        return results

    def _index(self, address: Word, shift: int) -> Word:
        if not isinstance(address, int) and address.shifted and address.shifted[1] >= shift:
            return self.word("ishl", address.shifted[0], address.shifted[1] - shift)
        return self.word("ishr", address, shift)

    def _element(self, area: Area, index: Word, offset: int, lane: int, count: int, data: Words) -> Words:
        if isinstance(index, int):
            offset, most = offset + index, -(-area.size // (16 if area.whole_elements else 4)) or 4096
            if offset < most and area.name[0] != "x":
                return self.fixed(f"{area.name}[{offset}]")[lane : lane + count]
            index, offset = (0, offset) if offset < most else (offset & ONES, 0)
        indexes = [self.copied([index])] if index != 0 else []
        inside = "+".join(["{0}"] * len(indexes) + [str(offset)] * bool(offset or not indexes))
        if data:
            placed = [data[0]] * lane + [*data] if count > 1 else data
            return self._do(f"mov {area.name}[{inside}].{_mask(lane, count)}, {{{len(indexes)}}}", *indexes, placed)
        letters = "xyzw"[lane : lane + count]
        swizzle = "" if count == 4 else "." + (letters if count == 1 else letters.ljust(4, letters[-1]))
        shape = Shape.SCALAR if count == 1 else Shape.FIXED
        return self.emit(f"mov {{d}}, {area.name}[{inside}]{swizzle}", shape, new_cells(count), *indexes).results

    def _in_registers(self, area: Area, first: int, count: int, data: Words) -> Words:
        """Private memory that only constants index is just registers."""
        area.cells = area.cells or new_cells(area.size // 4, True, area.kept)
        cells = area.cells[first : first + count]
        if data:
            self.assign(cells, data[: len(cells)])
            return ()
        return [*cells, *[0] * (count - len(cells))]

    def _describe(self, note: Whereabouts) -> None:
        area, head = note.area, f"{note.head} at byte {note.offset} of "
        if area.indexed:
            self.emit(head + area.name + ".x" * (not area.whole_elements), Shape.NOTE, [])
        elif area.used:
            area.cells = area.cells or new_cells(area.size // 4, True, area.kept)
            groups = [area.cells[k : k + 4] for k in range(0, len(area.cells), 4)]
            self.emit(head + " ".join(f"{{{k}}}" for k in range(len(groups))), Shape.NOTE, [], *groups)
