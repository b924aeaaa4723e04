"""Loads, stores and atomics for one vector of work-items. Every one is checked against its memory's size.

Each has one quick way, written in place. Whatever that cannot handle goes to a function that can do it all.
"""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.nodes import Access, Instruction
from ilref.sim.native import runs
from ilref.sim.native.addressing import Target, limit
from ilref.sim.native.atomics import update_in_turn
from ilref.sim.native.layout import Layout
from ilref.sim.native.runs import Index
from ilref.sim.native.writer import LANES, Slot, V, Writer, i32

_WORDS = V("i32", "", LANES)


class Lanes(NamedTuple):
    mask: V
    first_item: V  # The number of lane 0 in the launch.
    vector: V  # The number of this vector among those that the thread holds.
    sparse: bool  # All its lanes may well be idle.


def table_slot(out: Writer, table: str, position: int, element: str = "i64") -> Slot:
    return Slot(out.offset(V("ptr", f"%{table}"), 8 * position), V(element, ""))


class Memories:
    def __init__(self, out: Writer, layout: Layout, wide: bool) -> None:
        self.out, self.layout, self.wide = out, layout, wide
        with out.at_entry():
            self.base, self.bytes, self.contended = (
                {name: out.get(table_slot(out, "own", at + k, element)) for name, at in layout.memories.items()}
                for k, element in enumerate(("ptr", "i64", "i64"))
            )
        self._limits: dict[tuple[Access, int], V] = {}
        self._general: dict[tuple[str, Access], str] = {}

    def target(self, access: Access, vector: V | None = None) -> Target:
        out, size = self.out, self.bytes[access.memory]
        target = Target(out, access, self.base[access.memory], size, self.wide)
        if target.private and vector:
            return target._replace(base=out.offset(target.base, out.op("mul", out.op("mul", size, LANES), vector)))
        return target

    def _limit(self, access: Access, component: int) -> V:
        key = access._replace(components=()), component
        if key not in self._limits:
            with self.out.at_entry():
                self._limits[key] = limit(self.out, access, component, self.bytes[access.memory])
        return self._limits[key]

    def read(self, target: Target, index: V) -> list[V]:
        """For one index that is known to be in range."""
        shape = V(target.element, "", LANES * target.private)
        words = (self.out.get(Slot(target.address(index, k), shape)) for k in target.access.components)
        return [self.out.cast("zext", word, "i32") for word in words]

    def load_uniform(self, node: Instruction, index: V, vectors: list[Lanes]) -> list[V]:
        out, target = self.out, self.target(node.attrs)
        results, done = [out.slot(i32(0)) for _ in node.results], out.fresh()
        with out.only_if(out.op("icmp ult", index, self._limit(node.attrs, node.attrs.components[-1])), usual=True):
            out.set_each(results, self.read(target, index))
            out.jump(done)
        mask = out.joined([lanes.mask for lanes in vectors])
        first = vectors[0]._replace(mask=vectors[0].mask.like("true"))
        first = first._replace(first_item=out.op("add", first.first_item, out.first(out.bits(mask))))
        out.set_each(results, [out.lane(words, i32(0)) for words in self._in_general(node, target, index, [], first)])
        out.fall_into(done)
        return [out.get(slot) for slot in results]

    def access(self, node: Instruction, index: Index, data: list[V], lanes: Lanes) -> list[V]:
        out, target = self.out, self.target(node.attrs, lanes.vector)
        data = [out.splat(value) for value in data]
        if node.op == "atomic":
            return self._in_general(node, target, index.whole(out), data, lanes)
        results, general, done = [out.slot(_WORDS) for _ in node.results], out.fresh(), out.fresh()
        if node.op == "store":
            out.jump_if(out.any(lanes.mask), done, when=False)
            self._quick_store(target, index, data, lanes.mask, general, done)
        else:
            if lanes.sparse and not index.pattern:
                out.set_each(results, [i32(0)])
                out.jump_if(out.any(lanes.mask), done, when=False)
            out.set_each(results, self._quick_load(target, index, lanes.mask, general))
        out.jump(done)
        out.fall_into(general)
        out.set_each(results, self._in_general(node, target, index.whole(out), data, lanes))
        out.fall_into(done)
        return [out.get(slot) for slot in results]

    def _check(self, target: Target, index: V, mask: V, otherwise: str) -> None:
        outside = self.out.op("icmp uge", index, self._limit(target.access, target.access.components[-1]))
        self.out.jump_if(
            self.out.any(self.out.op("and", mask, outside)) if index.lanes else outside, otherwise, rare=True
        )

    def _starts(self, target: Target, plan: runs.Runs, index: Index, mask: V, otherwise: str) -> list[V]:
        return runs.starts(target, plan, index, mask, self._limit(target.access, plan.span - 1), otherwise)

    def _quick_load(self, target: Target, index: Index, mask: V, otherwise: str) -> list[V]:
        access, plan = target.access, runs.runs_for(target.access, index.pattern, storing=False)
        whole = index.whole(self.out)
        if target.private and not whole.lanes and access.size == 4:
            self._check(target, whole, mask, otherwise)
            return self.read(target, whole)
        if target.private or (plan.lanes == 1 and len(access.components) == 1 and access.size == 4):
            self._check(target, whole := self.out.splat(whole), mask, otherwise)
            return [target.gather(whole, mask, k) for k in access.components]
        return runs.load(target, plan, self._starts(target, plan, index, mask, otherwise))

    def _quick_store(self, target: Target, index: Index, data: list[V], mask: V, otherwise: str, done: str) -> None:
        out, access, plan = self.out, target.access, runs.runs_for(target.access, index.pattern, storing=True)
        whole, gapless = index.whole(out), len(access.components) == plan.span
        everyone = out.op("icmp eq", out.bits(mask), -1)
        if target.private and not whole.lanes and access.size == 4:
            self._check(target, whole, mask, otherwise)
            for k, words in zip(access.components, data, strict=True):
                place = Slot(target.address(whole, k), words)
                out.set(place, out.select(mask, words, out.get(place)))
        elif target.private or not whole.lanes or (plan.lanes == 1 and not gapless):
            out.jump(otherwise)
        elif plan.lanes == 1:
            out.jump_if(everyone, otherwise, when=False)
            runs.store(target, plan, self._starts(target, plan, index, mask, otherwise), data, None)
        else:
            addresses = self._starts(target, plan, index, mask, otherwise)
            if gapless and plan.span > 1:  # Widening the mask costs more than the store.
                with out.only_if(everyone, usual=True):
                    runs.store(target, plan, addresses, data, None)
                    out.jump(done)
            runs.store(target, plan, addresses, data, mask)

    def _in_general(self, node: Instruction, target: Target, index: V, data: list[V], lanes: Lanes) -> list[V]:
        out, record = self.out, table_slot(self.out, "own", self.layout.strays[node]).pointer
        contended = self.contended[node.attrs.memory]
        args = [
            target.base,
            target.size,
            contended,
            record,
            lanes.first_item,
            out.bits(lanes.mask),
            out.splat(index),
            *data,
        ]
        returned = V("{" + ", ".join([_WORDS.type] * len(node.results)) + "}", "")
        kind = "x" if target.private else "lds" if node.attrs.memory == "lds" else "g"  # Only the scope matters.
        key = node.op, node.attrs._replace(memory=kind)
        if key not in self._general:
            self._general[key] = f"@general{len(self._general)}"
            out.functions.append(self._general_function(*key, args, returned))
        results = out.value(returned, f"call fastcc {returned.type} {self._general[key]}({', '.join(map(str, args))})")
        return [out.value(_WORDS, f"extractvalue {results}, {k}") for k in range(len(node.results))]

    def _general_function(self, op: str, access: Access, args: list[V], returned: V) -> str:
        out = Writer(self.out.declarations)
        parameters = [arg._replace(name=f"%a{k}") for k, arg in enumerate(args)]
        base, size, contended, record, first_item, bits, index, *data = parameters
        target = Target(out, access, base, size, self.wide)
        mask = out.value(V("i1", "", LANES), f"bitcast {bits} to <{LANES} x i1>")
        allowed = [target.allowed(index, mask, k) for k in access.components]
        target.note_strays(index, out.op("xor", mask, allowed[-1]), first_item, record)
        slots, done = [out.slot(_WORDS) for _ in range(len(allowed) * (op != "store"))], out.fresh()
        plan = runs.runs_for(access, None, op == "store")
        if op != "atomic" and not target.private and len(allowed) == plan.span:
            # Sixteen plain accesses beat a gather or a scatter, but they cannot leave a lane out.
            with out.only_if(out.op("icmp eq", out.bits(allowed[-1]), -1)):
                addresses = runs.each_address(target, index)
                if op == "load":
                    out.set_each(slots, runs.load(target, plan, addresses))
                else:
                    runs.store(target, plan, addresses, data, None)
                out.jump(done)
        for number, (component, lanes) in enumerate(zip(access.components, allowed, strict=True)):
            if op == "load":
                out.set(slots[number], target.gather(index, lanes, component))
            elif op == "store":
                target.scatter(index, lanes, component, data[number])
            else:
                out.set(slots[number], update_in_turn(target, index, lanes, data[0], data[1], contended))
        out.fall_into(done)
        results = [out.get(slot) for slot in slots]
        packed = returned._replace(name="poison")
        for number, words in enumerate(results):
            packed = out.value(packed, f"insertvalue {packed}, {words}, {number}")
        name = self._general[op, access]
        return out.function(f"internal fastcc {returned.type} {name}({', '.join(map(str, parameters))})", str(packed))
