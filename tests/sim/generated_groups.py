"""Generates groups that loop, branch, meet and pass words through memory."""

import random
from contextlib import ExitStack
from functools import partial

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.builder import Builder
from ilref.ir.expand.primitives import tidied
from ilref.ir.interface import Interface
from ilref.ir.memory import GLOBAL, LDS, SCRATCH, Kind, Memory, memory_named
from ilref.ir.nodes import Program
from ilref.sim.engines import Engines
from ilref.sim.job import Job, Stopped

CONSTANTS, TABLE, RESULTS = Memory(Kind.CONSTANTS), Memory(Kind.UAV, 0), Memory(Kind.UAV, 1)
KEPT = Memory(Kind.UAV, 3)
SHAPES = [(4, 0, (0,), 4)] * 3 + [(1, 0, (0,), 4)] * 3 + [(16, 0, (0, 1, 2, 3), 4), (1, 0, (0, 1, 2, 3), 4)]
SHAPES += [(8, 0, (0, 1), 4), (16, 16, (1, 3), 4), (12, 0, (0, 1, 2), 4), (1, 0, (0,), 1), (1, 1, (0,), 2)]
SHAPES += [(4, 0, (0, 1, 2, 3), 1), (8, 0, (1, 2), 2), (1, 0, (0, 1), 4), (4, 0, (0, 1), 4)]
ARRAY = memory_named("x0")
SIZES = {LDS: 1024, SCRATCH: 80, ARRAY: 96}
WORDS = [Variable(f"r{k}") for k in range(5)]
_STATEMENTS = (
    "access",
    "array",
    "update",
    "again",
    "either",
    "chase",
    "total",
    "walk",
    "stride",
    "strips",
    "row_loop",
    "double",
    "floats",
)
HALVES = Variable("low"), Variable("high")


class Generated(Builder):
    def __init__(self, seed):
        super().__init__()
        rng = self.rng = random.Random(seed)
        self.is_sparse = rng.random() < 0.2  # All its work is under a branch on what it loads.
        self.size = rng.choice([1, 2, 3, 4, 8, 16, 40, 64, 64] * (not self.is_sparse) + [96, 128, 256])
        # Groups race in the global buffer, so only one may write there.
        self.rows, self.counters, self.has_atomics = (
            rng.choice([1, 1, 3] if self.size > 8 else [1, 21]),
            0,
            rng.random() < 0.6,
        )
        self.written = rng.choice([[LDS], [LDS], [LDS, SCRATCH], [SCRATCH]]) + [GLOBAL] * (self.rows == 1)
        self.written = [GLOBAL] if self.rows == 1 and rng.random() < 0.3 else self.written
        self.column, self.row = self.compute("column"), self.compute("row")
        self.words = rng.choice([1003, 1003, 9001])
        self.side = rng.choice([2, 4, 8, 16, 32])
        (self.pitch,) = self.emit(ops.LOAD, (rng.randrange(4, 8),), Access(CONSTANTS, 4))
        self.has_doubles = rng.random() < 0.5
        self.fixed_rows = rng.choice([0, 0, 3, 3, 7])  # If set, only constants index the array.
        self.tiles_only = rng.random() < 0.3
        self.has_atomics &= not self.tiles_only
        whole = self.out
        for _ in range(rng.randint(1, 2) * self.is_sparse):
            self.out = self.branch(self.chosen()).then
        for word in WORDS[:3]:
            self.assign(word, self.index())
        for word in WORDS[3:]:
            self.assign(word, self.compute("add", self.compute("mul", self.column, 77), rng.randrange(99)))
        self.block(0, rng.randint(2, 7), looping=False, together=not self.is_sparse)
        for memory in (memory for memory in self.written if memory in SIZES):
            self.take_in(memory)
        item = self.compute("add", self.compute("mul", self.row, self.size), self.column)
        for k, word in enumerate([*WORDS, *HALVES]):
            self.emit(ops.STORE, (item, self.get(word)), Access(RESULTS, 32, 4 * k))
        self.program = tidied(Program(Interface("cs"), whole))

    def leave_if(self, test):
        with self.inside(self.branch(test).then):
            self.emit(ops.BREAK)

    def chosen(self):
        """A test of what each work-item loads, which may be out of range."""
        rng = self.rng
        (word,) = self.emit(ops.LOAD, (self.compute("mul", self.column, rng.choice([1, 5])),), Access(TABLE, 4))
        self.line += 1
        self.assign(HALVES[0], self.compute("add", self.get(HALVES[0]), rng.choice([self.column, self.column, word])))
        return self.compute("ult", word, rng.choice([1, 50, 150, 200]))

    def take_in(self, memory):
        """So that every word of it shows in the results."""
        place, step = Variable(str(memory)), self.size if memory == LDS else 1
        self.assign(place, self.column if memory == LDS else 0)
        with self.inside(self.loop().body):
            self.leave_if(self.compute("ule", SIZES[memory] // 4, self.get(place)))
            self.mix(self.emit(ops.LOAD, (self.get(place),), Access(memory, 4))[0])
            self.assign(place, self.compute("add", self.get(place), step))

    def uniform(self):
        rng = self.rng
        place = rng.choice([rng.randrange(8)] * 4 + [self.row] + [40] * (not self.is_sparse))
        if rng.random() < 0.4:
            return rng.randrange(9)
        (word,) = self.emit(ops.LOAD, (place,), Access(CONSTANTS, 4))
        if place in (self.row, 40):  # A read that cannot matter may be left out, and its warning with it.
            self.emit(ops.STORE, (0, self.compute("lshr", word, 8)), Access(KEPT, 4))
        return word

    def index(self, depth=0):
        rng, compute = self.rng, self.compute
        if self.tiles_only:
            return self.tile()
        if depth > 2 or rng.random() < 0.25:
            return rng.choice([self.column, self.column, self.column, self.uniform(), self.get(rng.choice(WORDS))])
        a = self.index(depth + 1)
        return rng.choice(
            [
                lambda: compute(rng.choice(["add", "add", "sub"]), a, self.index(depth + 1)),
                lambda: compute(rng.choice(["add", "mul"]), a, self.uniform()),
                lambda: compute("shl", a, rng.randrange(5)),
                lambda: compute("or", compute("shl", a, 2), rng.randrange(6)),
                lambda: compute(rng.choice(["udiv", "urem"]), a, rng.choice([3, 8, 16, 32, 48])),
                lambda: compute("and", a, rng.choice([7, 15, 63, 255, 0xFFFFFFF0, 0xF8, 0x47])),
                lambda: compute(rng.choice(["lshr", "xor"]), a, rng.randrange(7)),
                lambda: compute("select", self.test(rng.random() < 0.7), a, self.index(depth + 1)),
            ]
        )()

    def tile(self):
        """A place in a matrix, whose rows may be too short for the group's."""
        rng, compute = self.rng, self.compute
        x, y = (compute(op, self.column, self.side) for op in ("urem", "udiv"))
        x, y = rng.choice([(x, y)] * 4 + [(y, x), (x, 0), (0, y), (x, compute("umin", y, self.uniform()))])
        y = compute("add", y, rng.choice([0, 0, 1, self.row, 2 if self.tiles_only else self.get(WORDS[0])]))
        pitch = rng.choice([self.side, self.side + 1, self.uniform(), self.pitch, self.pitch])
        return compute("add", compute("mul", y, pitch), compute("add", x, rng.choice([0, 0, 1, 0xFFFFFFFF])))

    def update(self):
        """Reads and writes in one matrix, and often in one place."""
        rng, place = self.rng, self.tile()
        access = Access(rng.choice(self.written), *rng.choice(SHAPES))
        for _ in range(rng.randint(1, 4)):
            index = self.compute("mul", rng.choice([place, place, self.tile()]), 4 if access.stride == 1 else 1)
            self.line += 1
            if rng.random() < 0.55:
                self.mix(self.emit(ops.LOAD, (index,), access)[0])
            else:
                word = rng.choice([self.get(WORDS[3]), self.get(WORDS[4]), 1, 2])
                self.emit(ops.STORE, (index, *[word] * len(access.components)), access)

    def total(self):
        """Adds to a word in memory, a few times."""
        rng, place, left = self.rng, self.rng.choice([self.tile, self.index])(), Variable(f"total{self.line}")
        access, scale = Access(rng.choice(self.written), *rng.choice(SHAPES)), rng.randrange(5)
        self.counters += 1
        self.assign(left, self.compute("and", rng.choice([self.uniform] * 4 + [self.index])(), 3))
        with self.inside(self.loop().body):
            self.leave_if(self.compute("eq", self.get(left), 0))
            self.assign(left, self.compute("sub", self.get(left), 1))
            for field in rng.choice([[0], [0], [0, 1], [0, 4, 8], [0, 8]]):
                index = self.compute("add", self.compute("shl", place, scale), field)
                words = self.emit(ops.LOAD, (index,), access)
                sums = [self.compute("add", self.compute("mul", word, 5), self.get(WORDS[3])) for word in words[::-1]]
                self.emit(ops.STORE, (index, *sums), access)
            self.mix(rng.choice([1, 1, 1, words[0]]))

    def walk(self):
        """Steps through a memory, up or down, and often out of it."""
        rng, counter = self.rng, Variable(f"walk{self.line}")
        start, bound = rng.choice([self.tile, self.uniform, self.index])(), self.compute("add", self.uniform(), 9)
        step = rng.choice([1, 4, 16, 0xFFFFFFFF, 0xFFFFFFF0, self.uniform(), 1 << 30])
        if rng.random() < 0.4:  # Each has a row of its own, which may be too short.
            start, step = self.compute("mul", self.column, rng.choice([self.pitch, 12, 16, 24])), rng.choice([1, 1, 2])
        self.counters += 1
        self.assign(counter, self.uniform())
        with self.inside(self.loop().body):
            self.leave_if(self.compute(rng.choice(["sle", "ult"]), bound, self.get(counter)))
            index = self.compute("add", start, self.compute("mul", self.get(counter), step))
            access = Access(rng.choice([TABLE, *self.written]), *rng.choice(SHAPES))
            if access.memory == TABLE or rng.random() < 0.6:
                self.mix(self.emit(ops.LOAD, (self.compute("sub", index, rng.randrange(2)),), access)[-1])
            if access.memory != TABLE and rng.random() < 0.6:
                self.emit(ops.STORE, (index, *[self.get(counter)] * len(access.components)), access)
            self.assign(counter, self.compute("add", self.get(counter), rng.choice([1, 1, 3])))

    def stride(self):
        """The group goes through a memory by steps, which may be too short for it."""
        rng, place = self.rng, Variable(f"stride{self.line}")
        step = rng.choice([self.size, self.size, 64, 256, 48, self.pitch, self.compute("mul", self.pitch, 64)])
        access, scale = Access(rng.choice(self.written), *rng.choice(SHAPES)), rng.choice([1, 1, 4, self.pitch])
        self.counters += 1
        self.assign(place, self.column)
        with self.inside(self.loop().body):
            self.leave_if(self.compute("ule", rng.choice([70, 300]), self.get(place)))
            index = self.compute("mul", self.get(place), scale)
            self.mix(self.emit(ops.LOAD, (self.compute("add", index, rng.choice([0, 0, 0, 64])),), access)[0])
            self.emit(ops.STORE, (index, *[self.get(WORDS[3])] * len(access.components)), access)
            self.assign(place, self.compute("add", self.get(place), step))

    def strips(self):
        """Each goes along a row of its own with a few neighbouring accesses. Rows may overlap, or be out of order."""
        rng, counter = self.rng, Variable(f"strip{self.line}")
        pitch = rng.choice([self.pitch, self.pitch, 5, 12, 40, 64, 0xFFFFFFF0])
        start = rng.choice([self.compute("mul", self.column, pitch)] * 5 + [self.get(WORDS[0]), self.tile()])
        bound = self.compute("add", self.uniform(), rng.choice([0, 3, 9, 36]))
        shapes = [(4, (0,), 4, 1), (1, (0,), 4, 4), (8, (0, 1), 4, 1), (4, (0,), 4, 2), (8, (1,), 4, 1)]
        stride, components, size, step = rng.choice([*shapes, (1, (0,), 1, 1), (1, (0, 1), 1, 2), (1, (0,), 2, 2)])
        first = rng.choice([0, 1, self.uniform(), self.compute("and", self.column, rng.choice([1, 12]))])
        memories = rng.choices([TABLE, *self.written], k=2)
        self.counters += 1
        self.assign(counter, first)
        with self.inside(self.loop().body):
            self.leave_if(self.compute("sle", bound, self.get(counter)))
            for _ in range(rng.randint(1, 4)):
                self.line += 1
                access = Access(rng.choice(memories), stride, 0, components, size)
                along = self.compute("add", self.get(counter), rng.choice([0, 0, 0, 1, 0xFFFFFFFF]))
                index = self.compute(
                    "add", self.compute("mul", start, max(1, size // stride)), self.compute("mul", along, step)
                )
                if access.memory == TABLE or rng.random() < 0.6:
                    self.mix(self.emit(ops.LOAD, (index,), access)[-1])
                else:
                    self.emit(ops.STORE, (index, *map(self.get, WORDS[-len(components) :])), access)
            self.assign(counter, self.compute("add", self.get(counter), 1))

    def row_loop(self):
        """Each writes a row of some length. Rows may meet or leave the memory, and an iteration may need the last."""
        rng, compute, counter = self.rng, self.compute, Variable(f"row{self.line}")
        stride, components, size = rng.choice(
            [(4, (0,), 4)] * 4 + [(8, (0, 1), 4), (16, (0, 1, 2, 3), 4), (1, (0,), 1)]
        )
        memory, pitch = rng.choice(self.written), rng.choice([2, 3, 7, 12, 24, self.pitch])
        start = compute("mul", rng.choice([self.column] * 7 + [compute("xor", self.column, 1)]), pitch)
        start = compute("add", start, rng.choice([0, 1, 1, 30]))
        (loaded,) = self.emit(ops.LOAD, (self.column,), Access(TABLE, 4))
        self.mix(loaded)
        length = rng.choice([pitch, compute("urem", loaded, pitch), compute("urem", loaded, compute("add", pitch, 2))])
        first, step = rng.choice([0, start]), rng.choice([1] * 6 + [2, 0xFFFFFFFF])
        ends = (first, compute("add", first, length))[:: -1 if step > 2 else 1]
        test, tests_last = rng.choice(["sle", "ule", "slt", "eq"][: 3 + (step != 2)]), rng.random() < 0.25
        self.counters += 1
        self.assign(counter, ends[0])

        def leave(count):
            self.leave_if(compute(test, *(ends[1], count)[:: -1 if step > 2 else 1]))

        with self.inside(self.loop().body):
            word = count = self.get(counter)
            if not tests_last:
                leave(count)
            along = compute("sub", count, first)
            own = compute("add", start, along)
            for op in [*rng.choices([ops.LOAD, ops.LOAD, ops.STORE], k=rng.randrange(3)), ops.STORE]:
                self.line += 1
                others = [compute("sub", own, 1), compute("add", own, 200), compute("add", own, length), along, start]
                index = rng.choice([own] * 12 + others + [compute("and", word, 31)])
                access = Access(rng.choice([memory, TABLE]) if op is ops.LOAD else memory, stride, 0, components, size)
                if op is ops.LOAD:
                    word = compute("add", compute("mul", word, 5), self.emit(op, (index,), access)[-1])
                    continue
                words = [compute("add", word, rng.choice([k, self.get(WORDS[3]), self.column])) for k in components]
                with self.inside(self.branch(compute("ult", word, 99)).then if rng.random() < 0.1 else self.out):
                    self.emit(op, (index, *words), access)
            if rng.random() < 0.2:
                self.mix(word)
            self.assign(counter, count := compute("add", count, step))
            if tests_last:
                leave(count)
        if rng.random() < 0.15:
            self.mix(self.get(counter))

    def test(self, uniform):
        rng, scaled = self.rng, self.compute("shl", self.column, 2)
        a = self.uniform() if uniform else rng.choice([self.column, scaled, self.compute("and", self.get(WORDS[3]), 7)])
        b = self.compute("mul", self.uniform(), rng.choice([1, 1, 9, 0xFFFFFFFF]))
        return self.compute(rng.choice(["ult", "ule", "slt", "sle", "eq", "ne"]), *rng.sample([a, b], 2))

    def mix(self, value):
        word = self.rng.choice(WORDS[3:])
        self.assign(word, self.compute("add", self.compute("mul", self.get(word), 3), value))

    def access(self):
        rng, index = self.rng, self.rng.choice([self.index, self.index, self.tile])()
        op = rng.choice([ops.LOAD, ops.STORE] * 2 + [ops.ATOMIC] * self.has_atomics)
        memory = rng.choice(self.written + [TABLE, CONSTANTS] * (op is ops.LOAD))
        access = Access(memory, *rng.choice(SHAPES))
        if op is ops.ATOMIC and memory != SCRATCH:
            access = Access(memory, 4, update=rng.choice(["add", "umax", "xchg"]))
            (old,) = self.emit(op, (index, self.get(WORDS[3]), 0), access)
            self.mix(old if rng.random() < 0.5 else 1)
            return
        index = self.compute("mul", index, rng.choice([1, 1, 1, 4, 16]))
        apart = max(1, access.size * rng.choice([1, *[len(access.components)] * 2]) // access.stride)
        for k in range(rng.choice([1, 1, 2, 5])):
            place = self.compute("add", index, k * apart)
            if op is ops.LOAD:
                for word in self.emit(op, (place,), access):
                    self.mix(word)
            else:
                self.emit(ops.STORE, (place, *(self.get(rng.choice(WORDS)) for _ in access.components)), access)

    def array(self):
        """As C has them, with a word in each row."""
        rng, access = self.rng, Access(ARRAY, 16)
        for _ in range(rng.randint(1, 4)):
            self.line += 1
            index = rng.randrange(self.fixed_rows) if self.fixed_rows else self.compute("and", self.index(), 7)
            if rng.random() < 0.5:
                self.mix(*self.emit(ops.LOAD, (index,), access))
            else:
                self.emit(ops.STORE, (index, self.get(rng.choice(WORDS))), access)

    def again(self):
        """Loads what it has loaded, under short branches, perhaps after a store."""
        rng, index = self.rng, self.rng.choice([self.index, self.tile])()
        first, second = (Access(rng.choice([TABLE, *self.written]), *rng.choice(SHAPES)) for _ in range(2))
        is_chain = rng.random() < 0.5

        def load():
            self.line += rng.random() < 0.7
            word = self.emit(ops.LOAD, (index,), first)[0]
            return self.emit(ops.LOAD, (self.compute("mul", word, 3),), second)[-1] if is_chain else word

        def branch(depth):
            test = rng.choice([self.compute("ult", self.compute("and", load(), 7), 3), self.test(rng.random() < 0.3)])
            for arm in self.branch(test).blocks():
                with self.inside(arm):
                    rng.choice([lambda: None, lambda: self.mix(load()), partial(step, depth + 1)])()

        def step(depth):
            kind = rng.random()
            if kind < 0.15:
                words = [self.get(WORDS[4])] * len(first.components)
                self.emit(ops.STORE, (self.tile(), *words), first._replace(memory=rng.choice(self.written)))
            self.mix(load())
            if kind > 0.5 and depth < 2:
                branch(depth)

        self.mix(load())
        for _ in range(rng.randint(1, 3)):
            rng.choice([step, branch])(0)

    def chase(self):
        """Follows places that it loads, for as long as its data says."""
        rng, place, left = self.rng, Variable(f"chase{self.line}"), Variable(f"chases{self.line}")
        self.counters += 1
        self.assign(place, self.index())
        (length,) = self.emit(ops.LOAD, (self.column,), Access(TABLE, 4))
        self.assign(left, self.compute("udiv", rng.choice([30, 200]), self.compute("add", length, 7)))
        with self.inside(self.loop().body):
            self.leave_if(self.compute("eq", self.get(left), 0))
            self.assign(left, self.compute("sub", self.get(left), 1))
            self.line += 1
            access = Access(rng.choice([TABLE, *self.written]), *rng.choice(SHAPES))
            self.mix(word := self.emit(ops.LOAD, (self.get(place),), access)[0])
            self.assign(
                place, self.compute("add", self.compute("and", word, 63), self.compute("mul", self.get(left), 9))
            )
            self.block(3, rng.randrange(2), looping=True, together=False)

    def either(self):
        """Each arm of a branch stores, often in the same place."""
        rng, access = self.rng, Access(self.rng.choice(self.written), *self.rng.choice(SHAPES))
        index = rng.choice([self.index, self.tile, lambda: self.compute("mul", self.column, rng.choice([1, 4, 16]))])()

        def branch(depth):
            for arm in self.branch(self.test(rng.random() < 0.2)).blocks():
                with self.inside(arm):
                    self.line += 1
                    if depth < 2 and rng.random() < 0.2:
                        branch(depth + 1)
                        continue
                    place = self.compute("add", index, rng.choice([0] * 9 + [1]))
                    self.emit(ops.STORE, (place, *(self.get(rng.choice(WORDS)) for _ in access.components)), access)
                    if rng.random() < 0.3:
                        self.mix(index)

        branch(0)

    def double(self):
        rng, total = self.rng, self.compute("pack", *map(self.get, HALVES))
        memory, index = rng.choice([Memory(Kind.UAV, 2), *self.written]), rng.choice([self.index(), 1])
        words = self.emit(ops.LOAD, (index,), Access(memory, *rng.choice([(8, 0, (0, 1)), (16, 0, (0, 1, 2, 3))])))
        for k in range(0, len(words), 2):
            loaded = self.compute("pack", *words[k : k + 2])
            # NaN payloads may differ, so the larger is kept, and nothing is added.
            total = self.compute("dselect", self.compute("dlt", total, loaded), loaded, self.compute("dneg", total))
        for half in HALVES:
            self.assign(half, self.compute(half.name, total))
        if rng.random() < 0.5:
            shape = rng.choice([(8, 0, (0, 1)), (16, 0, (0, 1, 2, 3))])
            halves = [self.compute(half.name, double) for double in (total, loaded) for half in HALVES]
            self.emit(ops.STORE, (index, *halves[: len(shape[2])]), Access(rng.choice(self.written), *shape))

    def floats(self):
        """Small whole numbers are denormals, which must be flushed wherever they come from."""
        rng, word = self.rng, WORDS[4]
        memory, index = rng.choice([CONSTANTS, TABLE, *self.written]), rng.choice([self.index(), self.uniform(), 0])
        total = self.compute("and", self.get(word), 0xBFFFFFFF)
        for loaded in self.emit(ops.LOAD, (index,), Access(memory, 16, 0, (0, 1, 2, 3))):
            product = self.compute("fmul", loaded, rng.choice([0x3F800000, total]))
            total = self.compute("and", self.compute("fadd", total, product), 0xBFFFFFFF)
            total = self.compute("select", self.compute("feq", product, product), total, 0)
        self.assign(word, total)

    def solo(self, depth, looping):
        """A branch that one work-item takes, or that only looks as if no more could."""
        rng, compute = self.rng, self.compute
        x, y = (compute(op, self.column, self.side) for op in ("urem", "udiv"))
        own = [compute("add", self.column, self.row), compute("shl", self.column, rng.choice([1, 26]))]
        own += [compute("mul", self.column, self.uniform()), self.column, self.column]
        sides = rng.choice([[rng.choice(own)]] * 3 + [[x, y], [x, y], [x], [y, y]])
        wanted = rng.choice([0, 0, 1, self.uniform(), self.get(WORDS[0])])
        tests = [compute("eq", side, wanted) for side in sides]
        tests = rng.choice([tests, [compute(rng.choice(["both", "both", "either"]), tests[0], tests[-1])]])
        with ExitStack() as nested:
            for test in tests:
                is_turned = rng.random() < 0.3
                arms = self.branch(compute("not", test) if is_turned else test).blocks()
                with self.inside(arms[not is_turned]):
                    self.block(3, rng.random() < 0.15, looping, together=False)
                nested.enter_context(self.inside(arms[is_turned]))
            self.block(3, rng.randrange(2), looping, together=False)
            self.counted_loop(depth + 1, rng.random() < 0.5, together=False)
            self.block(3, rng.randrange(2), looping, together=False)

    def block(self, depth, length, looping, together):
        rng = self.rng
        for _ in range(length):
            self.line += 1
            kind = rng.choice(
                ["access", "update"] * 3
                + ["again", "either", "array", "row_loop"] * 2
                + ["chase"] * 2 * (depth < 3)
                + ["total", "walk", "stride", "strips", "set", "step", "floats", "barrier", "jump"]
                + ["double"] * self.has_doubles * 2
                + ["if", "loop"] * (depth < 3) * 2
                + ["solo"] * (depth < 2) * 2
            )
            word, uniform = rng.choice(WORDS[:3]), rng.random() < 0.5
            if kind in _STATEMENTS:
                getattr(self, kind)()
            elif kind == "set":
                self.assign(word, self.uniform() if uniform else self.index())
            elif kind == "step":
                self.assign(word, self.compute(rng.choice(["add", "sub"]), self.get(word), self.uniform()))
            elif kind == "barrier" and (together or rng.random() < 0.1):
                self.emit(ops.BARRIER)
            elif kind == "jump" and looping:
                with self.inside(self.branch(self.test(uniform)).then):
                    self.block(3, rng.randrange(2), False, together and uniform)
                    self.emit(rng.choice([ops.BREAK, ops.CONTINUE]))
            elif kind == "if":
                for arm in self.branch(self.test(uniform)).blocks():
                    with self.inside(arm):
                        self.block(depth + 1, rng.choice([0, 0, 1, 3]), looping, together and uniform)
            elif kind == "solo":
                self.solo(depth, looping)
            elif kind == "loop":
                self.counted_loop(depth, uniform, together and uniform)

    def counted_loop(self, depth, uniform, together):
        self.counters += 1
        left = Variable(f"left{self.counters}")
        self.assign(left, self.compute("and", self.uniform() if uniform else self.index(), 3))
        last, tests_first = Variable(f"last{self.counters}"), self.rng.random() < 0.5

        def count():
            self.leave_if(self.compute("eq", self.get(left), 0))
            self.assign(left, self.compute("sub", self.get(left), 1))

        with self.inside(self.loop().body):
            if tests_first:
                count()
            self.block(depth + 1, self.rng.randint(1, 4), tests_first, together)
            self.assign(last, self.get(WORDS[3]))
            if not tests_first:
                count()
        self.mix(self.get(last))

    def outcome(self, name, most_iterations):
        rng = np.random.default_rng(self.size)
        buffers = {memory: rng.integers(0, 200, self.words, np.uint32) for memory in (GLOBAL, TABLE)}
        buffers |= {CONSTANTS: np.uint32([0, 1, 2, 3, 4, 8, 20, 70]), Memory(Kind.UAV, 2): rng.random(300)}
        buffers[RESULTS] = np.zeros((self.rows * self.size, 8), np.uint32)
        buffers[KEPT] = np.zeros(1, np.uint32)
        job = Job(self.rows, self.size, buffers, SIZES, most_iterations, True, False, 1, lambda _: None)
        try:
            strays = Engines(self.program).named(name).run(job)
        except Stopped as stopped:
            return stopped.code, set()
        found = {(stray.node.line, stray.node.op, stray.node.access.memory, *stray[1:]) for stray in strays}
        return {memory: data.tolist() for memory, data in buffers.items()}, found
