"""Seeded IL programs with branches, loops, switches, calls, memory, doubles and high register pressure.

Each has exactly one right answer. Every register is written before it is read, and a work-item touches only its own
part of each memory, except across a barrier or with an atomic whose order cannot matter. Floats and integers keep to
their own registers, so the bits of a NaN never reach a result.
"""

import random
import struct
from dataclasses import dataclass

import numpy as np

from ilref.spec.chips import GENERATIONS, chip

WIDTH, HEIGHT = 8, 4
ITEMS = WIDTH * HEIGHT
OWN_ROWS = 4  # Of 16 bytes, in each memory.
CONSTANT_ROWS = 100

# Mnemonic, then the type of the result and of each source: integer, float or double.
EVERYWHERE = """
    iadd:iii imul:iii umul_high:iii imad:iiii iand:iii ior:iii ixor:iii ixor:iii iadd:iii inot:ii inegate:ii ishl:iii
    ishr:iii ushr:iii imin:iii umax:iii ieq:iii ilt:iii uge:iii udiv:iii mov:ii mov:ii cmov_logical:iiii
    add:fff add:fff mul:fff mul_ieee:fff mad:ffff mad_ieee:ffff min_ieee:fff max_ieee:fff frc:ff flr:ff mov:ff mov:ff
    dp4:fff dp3_ieee:fff sqrt_vec:ff div_zeroop(zero):fff cmov_logical:fiff itof:fi utof:fi ftoi:if lt:iff ge:iff eq:iff
    dadd:ddd dmul:ddd dmad:dddd f2d:df d2f:fd dlt:idd dfrac:dd
"""
FROM_EVERGREEN = "ubit_extract:iiii bfi:iiii icbits:ii umad24:iiii bitalign:iiii icarry:iii dmax:ddd"
UPDATES = ("add", "sub", "rsub", "min", "umax", "and", "or", "xor")
INTEGERS = (0, 1, 2, 3, 7, 31, 255, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 12345, 0xDEADBEEF)
FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 3.25, -7.5, 1e-3, 100.0)

# Registers with a fixed job: the work-item's number, addresses and conditions, then the counters of loops.
ID, TEMPORARY, FIRST_COUNTER, FIRST_VALUE = "r0", "r1", 2, 100


@dataclass
class Generated:
    source: str
    arguments: dict  # For `Kernel.run`.


def generate(seed: int, target: str) -> Generated:
    return _Writer(random.Random(f"{seed} {target}"), target).program()


class _Writer:
    def __init__(self, rng, target):
        self.rng, self.lines = rng, []
        generation = GENERATIONS.index(chip(target).generation)
        self.evergreen = generation >= GENERATIONS.index("evergreen")
        self.compute = generation >= GENERATIONS.index("r700") and rng.random() < 0.6
        # The GPRs hold about 120 vectors, so the largest size spills.
        count = rng.choices((3, 6, 12, 40, 135), (6, 8, 6, 2, 1))[0]
        names = [f"r{FIRST_VALUE + number}" for number in range(count + 2)]
        doubles = chip(target).doubles and rng.random() < 0.4
        self.registers = {"i": names[2::2], "f": names[3::2], "d": names[:2] if doubles else []}
        table = (EVERYWHERE + (FROM_EVERGREEN if self.evergreen else "")).split()
        self.operations = [row.split(":") for row in table if doubles or "d" not in row.split(":")[1]]
        self.accesses = [self.global_buffer, self.array, self.constant, self.texture]
        if self.evergreen:
            self.accesses += [self.raw_uav, self.arena, self.atomic, self.summed_address] + [self.lds] * self.compute
        self.accesses = rng.sample(self.accesses, rng.randint(1, len(self.accesses)))
        self.functions = rng.choice((0, 0, 1, 3))
        self.function = 0  # 0 is the main program.
        self.counters = FIRST_COUNTER
        self.literals = {}

    def emit(self, mnemonic, *operands):
        self.lines.append(f"{mnemonic} {', '.join(operands)}".rstrip())

    def literal(self, *words):
        words = (*words, *words[-1:] * 3)[:4]
        return self.literals.setdefault(words, f"l{len(self.literals)}")

    def program(self):
        self.prologue()
        for _ in range(self.rng.randint(1, 3)):
            self.block(self.rng.randint(2, 12), ())
            if self.compute and self.rng.random() < 0.4:
                self.exchange()
        rows = self.epilogue()
        self.emit("endmain")
        for label in range(1, self.functions + 1):
            self.function = label
            self.emit(f"func {label}")
            self.block(self.rng.randint(1, 6), ("func",))
            self.emit("ret")
            self.emit("endfunc")
        self.emit("end")
        return Generated("\n".join(self.declarations() + self.lines) + "\n", self.arguments(rows))

    def declarations(self):
        if self.compute:
            lines = ["il_cs_2_0", f"dcl_num_thread_per_group {ITEMS // 2}"]
            owned = ["dcl_lds_size_per_thread 4", "dcl_lds_sharing_mode _wavefrontRel"]
            lines += [f"dcl_lds_id(1) {8 * OWN_ROWS * ITEMS}"] if self.evergreen else owned
        else:
            lines = ["il_ps_2_0", "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__"]
            lines.append("dcl_output_generic o0")
        lines += [f"dcl_cb cb{bank}[{CONSTANT_ROWS}]" for bank in range(2)]
        lines.append("dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)")
        lines.append("dcl_indexed_temp_array x0[4]")
        lines += ["dcl_raw_srv_id(1)", "dcl_raw_uav_id(1)", "dcl_arena_uav_id(8)"] if self.evergreen else []
        return lines + [f"dcl_literal {name}, {', '.join(map(hex, words))}" for words, name in self.literals.items()]

    def arguments(self, rows):
        data = np.random.default_rng(self.rng.getrandbits(32))

        def words(*shape):
            return data.integers(0, 1 << 32, shape, np.uint32) >> data.integers(0, 32, shape, np.uint32)

        arguments = {"groups": (2,)} if self.compute else {"domain": (WIDTH, HEIGHT)}
        arguments |= {"g": words(ITEMS * rows, 4), "cb0": words(CONSTANT_ROWS, 4)}
        arguments["cb1"] = data.normal(0, 4, (CONSTANT_ROWS, 4)).astype(np.float32)
        arguments["i0"] = data.normal(0, 4, (HEIGHT, WIDTH, 4)).astype(np.float32)
        if self.evergreen:
            arguments |= {name: words((ITEMS + 1) * OWN_ROWS, 4) for name in ("i1", "uav1", "uav8")}
        return arguments

    def prologue(self):
        if self.compute:
            self.emit("mov", ID, "vAbsTidFlat.xxxx")
        else:
            self.emit("ftou", f"{TEMPORARY}.xy__", "vWinCoord0.xyxy")
            self.emit("umad", ID, f"{TEMPORARY}.yyyy", self.literal(WIDTH), f"{TEMPORARY}.xxxx")
        for kind, names in self.registers.items():
            for name in names:
                self.emit("imad", name, ID, self.literal(*self.rng.choices(INTEGERS, k=4)), self.row("i"))
                if kind != "i":
                    self.emit("iand", name, name, self.literal(63))
                    self.emit("itof", name, name)
                if kind == "d":
                    self.emit("f2d", f"{name}.zw", f"{name}.x")
                    self.emit("f2d", f"{name}.xy", f"{name}.y")
        if self.array in self.accesses:
            for row in range(4):
                self.emit("mov", f"x0[{row}]", self.source("i"))
        if self.lds in self.accesses:
            for row in range(OWN_ROWS):
                self.emit(
                    "umad", f"{TEMPORARY}.x", "vTidInGrpFlat.x", self.literal(16 * OWN_ROWS), self.literal(16 * row)
                )
                self.emit("lds_store_vec_id(1)", "mem.xyzw", f"{TEMPORARY}.x", f"{TEMPORARY}.x", self.source("i"))

    def epilogue(self):
        """Writes out most registers, after the rows that the body uses. Returns the rows for each work-item."""
        kept = [(kind, name) for kind, names in self.registers.items() for name in names if self.rng.random() < 0.95]
        for row, (kind, name) in enumerate(kept, OWN_ROWS):
            for half in ("xy", "zw") if kind == "d" else ():
                self.emit("dne", f"{TEMPORARY}.{half[0]}", f"{name}.{half * 2}", f"{name}.{half * 2}")
                self.emit("cmov_logical", f"{name}.{half}", f"{TEMPORARY}.{half[0]}", self.literal(0), name)
            if kind == "f":
                self.emit("eq", TEMPORARY, name, name)
                self.emit("iand", name, name, TEMPORARY)
            self.emit("mov", f"g[{ID}.x+{row * ITEMS}]", name)
        if not self.compute:
            if self.rng.random() < 0.2:
                self.emit("discard_logicalnz", self.condition())
            self.emit("mov", "o0", self.source("i"))
        return OWN_ROWS + len(kept)

    def swizzle(self):
        return self.rng.choice(("xyzw", "".join(self.rng.choices("xyzw", k=4)), self.rng.choice("xyzw") * 4))

    def mask(self):
        return self.rng.choice(("xyzw", self.rng.choice("xyzw"), "xy", "x_z_", "_yzw", "zw"))

    def row(self, kind):
        return f"cb{int(kind == 'f')}[{self.rng.randrange(self.rng.choice((4, CONSTANT_ROWS)))}]"

    def source(self, kind):
        rng = self.rng
        if kind == "d":
            return f"{rng.choice(self.registers['d'])}.{rng.choice(('xyxy', 'zwzw'))}{rng.choice(('', '', '_neg(yw)'))}"
        chance = rng.random()
        if chance < 0.12:
            bits = (
                INTEGERS if kind == "i" else struct.unpack(f"{len(FLOATS)}I", struct.pack(f"{len(FLOATS)}f", *FLOATS))
            )
            name = self.literal(*rng.choices(bits, k=4))
        else:
            name = self.row(kind) if chance < 0.27 else rng.choice(self.registers[kind])
        modifier = rng.choice(("", "", "", "", "_neg(xyzw)", "_abs", "_neg(xz)")) if kind == "f" else ""
        return f"{name}.{self.swizzle()}{modifier}"

    def target(self, kind, mask=None):
        mask = mask or (self.rng.choice(("xy", "zw")) if kind == "d" else self.mask())
        return f"{self.rng.choice(self.registers[kind])}.{mask}"

    def lane(self, kind):
        return self.target(kind, self.rng.choice("xyzw"))

    def arithmetic(self):
        mnemonic, types = self.rng.choice(self.operations)
        if set(types) == {"f"} and self.rng.random() < 0.15:
            mnemonic += self.rng.choice(("_sat", "_x2", "_d2"))
        target = self.lane(types[0]) if types[1] == "d" != types[0] else self.target(types[0])
        self.emit(mnemonic, target, *map(self.source, types[1:]))

    def idiom(self):
        """A chain that instruction selection may shorten, or one that just misses being such a chain."""
        rng, first, second = self.rng, f"{TEMPORARY}.x", f"{TEMPORARY}.y"
        shift = rng.choice((1, 2, 8, 23, 24, 31))
        value = rng.choice((self.lane("i"), self.below(rng.choice((4, 1 << 24, 1 << 25)))))
        self.emit(rng.choice(("ishl", "ishl", "ushr", "umul", "iadd")), first, value, self.literal(shift))
        other = rng.choice((self.literal(rng.choice(INTEGERS)), self.row("i"), second))
        self.emit("ushr", second, self.lane("i"), self.literal(rng.choice((32 - shift, 32 - shift, 31 - shift))))
        self.emit(rng.choice(("iadd", "iadd", "ior", "ixor", "iand")), first, first, other)
        if self.evergreen and rng.random() < 0.3:
            self.emit("srv_raw_load_id(1)", self.target("i"), first)
        else:
            self.emit("iadd", self.lane("i"), first, self.row("i"))

    def below(self, count, lane="x"):
        """A value that differs between work-items and is below `count`, a power of two."""
        self.emit("iadd", f"{TEMPORARY}.{lane}", self.lane("i"), ID)
        self.emit("iand", f"{TEMPORARY}.{lane}", TEMPORARY, self.literal(count - 1))
        return f"{TEMPORARY}.{lane}"

    def condition(self):
        chance = self.rng.random()
        if chance < 0.5:
            return self.below(self.rng.choice((2, 4)))
        mnemonic, kind = self.rng.choice((("ilt", "i"), ("uge", "i"), ("ine", "i"), ("lt", "f"), ("ge", "f")))
        self.emit(mnemonic, f"{TEMPORARY}.x", self.lane(kind), self.source(kind))
        return f"{TEMPORARY}.x"

    def conditional(self, word, *more):
        if word in ("if", "break", "continue") and self.rng.random() < 0.3:
            relation = self.rng.choice(("lt", "le", "gt", "ge", "eq", "ne"))
            self.emit(f"{word}c_relop({relation})", self.lane("f"), self.lane("f"))
        else:
            self.emit(f"{word}_logical{self.rng.choice(('z', 'nz'))}", self.condition(), *more)

    def block(self, length, inside):
        """`inside` lists the enclosing constructs, outermost first."""
        rng = self.rng
        for _ in range(length):
            chance = rng.random()
            if chance < 0.2 and len(inside) < 3:
                rng.choice((self.branch, self.branch, self.loop, self.loop, self.switch))(inside)
            elif chance < 0.3 and (exits := self.exits(inside)):
                self.conditional(rng.choice(exits))
            elif chance < 0.35 and self.function < self.functions:
                label = str(rng.randint(self.function + 1, self.functions))
                self.conditional("call", label) if rng.random() < 0.3 else self.emit("call", label)
            elif chance < 0.5:
                rng.choice(self.accesses)()
            elif chance < 0.56:
                self.idiom()
            else:
                self.arithmetic()

    def exits(self, inside):
        return ["break", "continue"] * ("loop" in inside) + ["ret"] * ("func" in inside)

    def branch(self, inside):
        self.conditional("if")
        self.block(self.rng.randint(0, 4), (*inside, "if"))
        if (exits := self.exits(inside)) and self.rng.random() < 0.2:
            self.emit(self.rng.choice(exits).replace("ret", "ret_dyn"))
        if self.rng.random() < 0.5:
            self.emit("else")
            self.block(self.rng.randint(0, 4), (*inside, "if"))
        self.emit("endif")

    def loop(self, inside):
        counter = f"r{self.counters}"
        self.counters += 1
        self.emit("mov", f"{counter}.x", self.below(4) if self.rng.random() < 0.6 else self.literal(2))
        self.emit("whileloop")
        self.emit("break_logicalz", f"{counter}.x")
        self.emit("iadd", f"{counter}.x", f"{counter}.x", self.literal(0xFFFFFFFF))
        self.block(self.rng.randint(1, 6), (*inside, "loop"))
        self.emit("endloop")

    def switch(self, inside):
        self.emit("switch", self.below(4))
        for label in self.rng.sample(("case 0", "case 1", "case 2", "case 3"), 2) + ["default"] * self.rng.randint(
            0, 1
        ):
            self.emit(label)
            self.block(self.rng.randint(1, 2), (*inside, "switch"))
            if self.rng.random() < 0.7:
                self.emit("break")
        self.emit("endswitch")

    def move(self, place):
        if self.rng.random() < 0.5:
            self.emit("mov", f"{place}.{self.mask()}", self.source("i"))
        else:
            self.emit("mov", self.target("i"), f"{place}.{self.swizzle()}")

    def global_buffer(self):
        if self.rng.random() < 0.5:
            self.move(f"g[{ID}.x+{self.rng.randrange(OWN_ROWS) * ITEMS}]")
        else:
            self.emit("umad", f"{TEMPORARY}.x", self.below(OWN_ROWS), self.literal(ITEMS), ID)
            self.move(f"g[{TEMPORARY}.x]")

    def array(self):
        self.move(f"x0[{self.rng.choice((self.rng.randrange(4), self.below(4), self.below(2, 'y') + '+1'))}]")

    def constant(self):
        self.emit("mov", self.target("i"), f"cb0[{self.below(64)}+{self.rng.randrange(4)}].{self.swizzle()}")

    def texture(self):
        self.below(WIDTH, "x")
        self.below(HEIGHT, "y")
        self.emit("itof", f"{TEMPORARY}.xy", f"{TEMPORARY}.xyxy")
        self.emit("sample_resource(0)_sampler(0)", self.target("f"), f"{TEMPORARY}.xyxy")

    def own_address(self, owner, size):
        """The address of `size` bytes among those of the owner."""
        self.emit("umul", f"{TEMPORARY}.x", self.below(16 * OWN_ROWS // size), self.literal(size))
        self.emit("umad", f"{TEMPORARY}.x", owner, self.literal(16 * OWN_ROWS), f"{TEMPORARY}.x")
        return f"{TEMPORARY}.x"

    def raw_uav(self):
        address = self.own_address(ID, 16)
        if self.rng.random() < 0.5:
            self.emit("uav_raw_store_id(1)", f"mem.{self.mask()}", address, self.source("i"))
        else:
            self.emit("uav_raw_load_id(1)", self.target("i"), address)

    def summed_address(self):
        """A sum that the back end may regroup. Its huge terms cancel only if every step wraps."""
        rng, total, term = self.rng, f"{TEMPORARY}.x", f"{TEMPORARY}.y"
        ids = ("vThreadGrpId.x", "vTidInGrp.x", "vThreadGrpIdFlat.x") if self.compute else ()
        huge = rng.choice((0, 1 << 24, 1 << 30, 0xFFFFFFF0))
        self.emit("iadd", total, rng.choice((ID, *ids)), self.literal(huge))
        for _ in range(rng.randint(1, 3)):
            shift = rng.choice((0, 2, 4, 8))
            self.emit("ishl", total, total, self.literal(shift))
            huge = (huge << shift) % (1 << 32)
            self.emit("umul", term, rng.choice((ID, *ids)), self.literal(rng.choice((1, 4, 12, 256))))
            self.emit("iadd", total, total, term)
        self.emit("iadd", total, total, self.literal((rng.choice((0, 4, 20)) - huge) % (1 << 32)))
        self.emit("srv_raw_load_id(1)", self.target("i"), total)

    def arena(self):
        name, size = self.rng.choice((("byte", 1), ("short", 2), ("dword", 4)))
        address = self.own_address(ID, size)
        if self.rng.random() < 0.5:
            self.emit(f"uav_arena_store_id(8)_size({name})", address, self.lane("i"))
        else:
            self.emit(f"uav_arena_load_id(8)_size({name})", self.lane("i"), address)

    def atomic(self):
        if self.rng.random() < 0.3:
            self.emit("uav_add_id(1)", self.literal(16 * OWN_ROWS * ITEMS), self.lane("i"))
        elif self.rng.random() < 0.2:
            self.emit("uav_read_cmp_xchg_id(1)", self.lane("i"), self.own_address(ID, 4), *map(self.lane, "ii"))
        else:
            self.emit(
                f"uav_read_{self.rng.choice(UPDATES)}_id(1)", self.lane("i"), self.own_address(ID, 4), self.lane("i")
            )

    def lds(self):
        owner, form = "vTidInGrpFlat.x", self.rng.randrange(5)
        address = self.own_address(owner, (16, 16, 4, 1, 2)[form])
        if form == 0:
            self.emit("lds_load_vec_id(1)", self.target("i"), address, address)
        elif form == 1:
            self.emit(
                "lds_store_vec_id(1)", f"mem.{'xyzw'[: self.rng.randint(1, 4)]}", address, address, self.source("i")
            )
        elif form == 2:
            self.emit(f"lds_read_{self.rng.choice(UPDATES)}_resource(1)", self.lane("i"), address, self.lane("i"))
        elif form == 3:
            self.emit("lds_store_byte_id(1)", address, self.lane("i"))
        else:
            self.emit("lds_load_short_id(1)", self.lane("i"), address)

    def exchange(self):
        """Each work-item passes a vector to its neighbour, through the LDS."""
        if self.evergreen:
            self.emit("umul", f"{TEMPORARY}.x", "vTidInGrpFlat.x", self.literal(16 * OWN_ROWS))
            self.emit("lds_store_vec_id(1)", "mem.xyzw", f"{TEMPORARY}.x", f"{TEMPORARY}.x", self.source("i"))
            self.emit("fence_threads_lds")
            self.emit("ixor", f"{TEMPORARY}.x", f"{TEMPORARY}.x", self.literal(16 * OWN_ROWS))
            self.emit("lds_load_vec_id(1)", self.target("i"), f"{TEMPORARY}.x", f"{TEMPORARY}.x")
        else:
            self.emit("lds_write_vec", "mem.xyzw", self.source("i"))
            self.emit("fence_threads_lds")
            self.emit("ixor", f"{TEMPORARY}.x", "vTidInGrpFlat.x", self.literal(1))
            self.emit("lds_read_vec", self.target("i"), f"{TEMPORARY}.x000")
        self.emit("fence_threads_lds")
