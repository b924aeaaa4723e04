"""Kernels for `code_quality.py`. Each is written out as IL and as LLVM IR at once, so both have the same operations.

They are compute kernels in OpenCL's manner: groups of 64, with buffers whose addresses are arguments. Every value is
one word, and is a float or an integer according to the operation that reads it.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import count
from typing import NamedTuple

BUFFERS = ("a", "b", "out")
# The IL mnemonic of each operation, and its LLVM form. An LLVM comparison gives one bit, which `do` widens to all ones.
FLOAT_OPERATIONS = {
    "add": "fadd contract float {0}, {1}",
    "sub": "fsub contract float {0}, {1}",
    "mul_ieee": "fmul contract float {0}, {1}",
    "div_zeroop(infinity)": "fdiv arcp afn float {0}, {1}",
    "rsq_vec": "call float @llvm.r600.recipsqrt.ieee.f32(float {0})",
    "max_ieee": "call float @llvm.maxnum.f32(float {0}, float {1})",
    "min_ieee": "call float @llvm.minnum.f32(float {0}, float {1})",
    "lt": "fcmp olt float {0}, {1}",
}
INTEGER_OPERATIONS = {
    "iadd": "add i32 {0}, {1}",
    "imul": "mul i32 {0}, {1}",
    "udiv": "udiv i32 {0}, {1}",
    "iand": "and i32 {0}, {1}",
    "ior": "or i32 {0}, {1}",
    "ixor": "xor i32 {0}, {1}",
    "ishl": "shl i32 {0}, {1}",
    "ushr": "lshr i32 {0}, {1}",
    "ult": "icmp ult i32 {0}, {1}",
}
LLVM_MODULE = """
declare i32 @llvm.r600.read.tidig.x()
declare i32 @llvm.r600.read.tgid.x()
declare float @llvm.r600.recipsqrt.ieee.f32(float)
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.minnum.f32(float, float)
define amdgpu_kernel void @kernel(ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b,
    ptr addrspace(1) noalias %out, i32 %n) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {{
%local = call i32 @llvm.r600.read.tidig.x()
%group = call i32 @llvm.r600.read.tgid.x()
{}
ret void
}}
"""


class Word(NamedTuple):
    il: str
    llvm: str


class Pair:
    def __init__(self) -> None:
        self._declarations = ["il_cs_2_0", "dcl_num_thread_per_group 64", "dcl_cb cb0[1]"]
        self._declarations += [f"dcl_raw_uav_id({n})" for n in range(len(BUFFERS))]
        self._il: list[str] = []
        self._llvm: list[str] = []
        self._names, self._registers = count(), count()
        self._literals: dict[int, str] = {}
        self.n = Word("cb0[0].w", "%n")
        first = self.do("ishl", Word("vThreadGrpId.x", "%group"), 6)
        self.id = self.do("iadd", first, Word("vTidInGrp.x", "%local"))

    @property
    def il(self) -> str:
        return "\n".join([*self._declarations, *self._il, "end", ""])

    @property
    def llvm(self) -> str:
        return LLVM_MODULE.format("\n".join(self._llvm))

    def do(self, mnemonic: str, *operands: Word | float) -> Word:
        words = [self._word(operand) for operand in operands]
        if mnemonic in FLOAT_OPERATIONS:
            text = FLOAT_OPERATIONS[mnemonic].format(*(self._ssa(f"bitcast i32 {w.llvm} to float") for w in words))
        else:
            text = INTEGER_OPERATIONS[mnemonic].format(*(word.llvm for word in words))
        result = self._ssa(text)
        if "cmp " in text:
            result = self._ssa(f"sext i1 {result} to i32")
        elif mnemonic in FLOAT_OPERATIONS:
            result = self._ssa(f"bitcast float {result} to i32")
        register = f"r{next(self._registers)}.x"
        self._il.append(f"{mnemonic} {register}, {', '.join(word.il for word in words)}")
        return Word(register, result)

    def load(self, buffer: str, index: Word, lanes: int = 1) -> list[Word]:
        address, register = self._address(buffer, index, lanes), f"r{next(self._registers)}"
        self._il.append(f"uav_raw_load_id({BUFFERS.index(buffer)}) {register}.{'xyzw'[:lanes]}, {address.il}")
        vector = self._ssa(f"load <{lanes} x i32>, ptr addrspace(1) {address.llvm}, align {4 * lanes}")
        return [
            Word(f"{register}.{'xyzw'[k]}", self._ssa(f"extractelement <{lanes} x i32> {vector}, i32 {k}"))
            for k in range(lanes)
        ]

    def store(self, index: Word, *words: Word) -> None:
        lanes, vector = len(words), "poison"
        address, register = self._address("out", index, lanes), f"r{next(self._registers)}"
        for k, word in enumerate(words):
            self._il.append(f"mov {register}.{'xyzw'[k]}, {word.il}")
            vector = self._ssa(f"insertelement <{lanes} x i32> {vector}, i32 {word.llvm}, i32 {k}")
        source = f"{register}.{'xyzw'[:lanes].ljust(4, 'x')}"
        self._il.append(f"uav_raw_store_id({BUFFERS.index('out')}) mem.{'xyzw'[:lanes]}, {address.il}, {source}")
        self._llvm.append(f"store <{lanes} x i32> {vector}, ptr addrspace(1) {address.llvm}, align {4 * lanes}")

    def variable(self, first: Word | float) -> Word:
        """A place for `get` and `put`. LLVM's optimiser turns it into registers."""
        place = Word(f"r{next(self._registers)}.x", f"%v{next(self._names)}")
        self._llvm.insert(0, f"{place.llvm} = alloca i32, addrspace(5)")
        self.put(place, first)
        return place

    def get(self, place: Word) -> Word:
        register = f"r{next(self._registers)}.x"
        self._il.append(f"mov {register}, {place.il}")
        return Word(register, self._ssa(f"load i32, ptr addrspace(5) {place.llvm}"))

    def put(self, place: Word, value: Word | float) -> None:
        word = self._word(value)
        self._il.append(f"mov {place.il}, {word.il}")
        self._llvm.append(f"store i32 {word.llvm}, ptr addrspace(5) {place.llvm}")

    @contextmanager
    def loop(self, stays: Callable[[], Word]) -> Iterator[None]:
        label = f"loop{next(self._names)}"
        self._il.append("whileloop")
        self._llvm += [f"br label %{label}", f"{label}:"]
        condition = stays()
        self._il.append(f"break_logicalz {condition.il}")
        bit = self._ssa(f"icmp ne i32 {condition.llvm}, 0")
        self._llvm += [f"br i1 {bit}, label %{label}.body, label %{label}.end", f"{label}.body:"]
        yield
        self._il.append("endloop")
        self._llvm += [f"br label %{label}", f"{label}.end:"]

    def mad(self, a: Word | float, b: Word | float, c: Word | float) -> Word:
        return self.do("add", self.do("mul_ieee", a, b), c)

    def dot(self, left: list[Word], right: list[Word]) -> Word:
        first = self.do("mul_ieee", left[0], right[0])
        return reduce(lambda total, pair: self.mad(*pair, total), zip(left[1:], right[1:], strict=True), first)

    def _address(self, buffer: str, index: Word, lanes: int) -> Word:
        offset = self.do("ishl", index, (4 * lanes).bit_length() - 1)
        register = f"r{next(self._registers)}.x"
        self._il.append(f"iadd {register}, cb0[0].{'xyz'[BUFFERS.index(buffer)]}, {offset.il}")
        return Word(register, self._ssa(f"getelementptr inbounds i8, ptr addrspace(1) %{buffer}, i32 {offset.llvm}"))

    def _word(self, value: Word | float) -> Word:
        if isinstance(value, Word):
            return value
        bits = struct.unpack("I", struct.pack("f", value))[0] if isinstance(value, float) else value
        if bits not in self._literals:
            self._literals[bits] = f"l{len(self._literals)}"
            self._declarations.append(f"dcl_literal {self._literals[bits]}, {bits:#x}, 0, 0, 0")
        return Word(f"{self._literals[bits]}.x", str(bits))

    def _ssa(self, text: str) -> str:
        name = f"%v{next(self._names)}"
        self._llvm.append(f"{name} = {text}")
        return name


def vector_add(k: Pair) -> None:
    k.store(k.id, k.do("iadd", *k.load("a", k.id), *k.load("b", k.id)))


def saxpy4(k: Pair) -> None:
    k.store(k.id, *(k.mad(k.n, x, y) for x, y in zip(k.load("a", k.id, 4), k.load("b", k.id, 4), strict=True)))


def polynomial(k: Pair) -> None:
    coefficients = (0.008, 0.042, 0.167, 0.499, 0.999, 1.001)
    xs = k.load("a", k.id, 4)
    k.store(k.id, *(reduce(lambda total, c, x=x: k.mad(total, x, c), coefficients) for x in xs))


def transform(k: Pair) -> None:
    point, rows = k.load("a", k.id, 4), [k.load("b", k.do("iadd", k.n, row), 4) for row in range(4)]
    *sums, w = (k.dot(row, point) for row in rows)
    k.store(k.id, *(k.do("div_zeroop(infinity)", total, w) for total in sums), w)


def stencil(k: Pair) -> None:
    taps = [k.load("a", k.do("iadd", k.id, step))[0] for step in range(5)]
    total = k.dot(taps, [0.06, 0.24, 0.4, 0.24, 0.06])
    k.store(k.id, k.do("min_ieee", k.do("max_ieee", total, 16.0), 235.0))


def chacha(k: Pair, rounds: int = 2) -> None:
    a, b, c, d = (k.load("a", k.do("iadd", k.do("ishl", k.id, 2), row), 4) for row in range(4))
    for _ in range(rounds):
        for x, y, z, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            for lane in range(4):
                x[lane] = k.do("iadd", x[lane], y[lane])
                mixed = k.do("ixor", z[lane], x[lane])
                z[lane] = k.do("ior", k.do("ishl", mixed, bits), k.do("ushr", mixed, 32 - bits))
        b, c, d = b[1:] + b[:1], c[2:] + c[:2], d[3:] + d[:3]
    for row, words in enumerate((a, b, c, d)):
        k.store(k.do("iadd", k.do("ishl", k.id, 2), row), *words)


def murmur(k: Pair) -> None:
    hashed = []
    for word in k.load("a", k.id, 4):
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            word = k.do("imul", k.do("ixor", word, k.do("ushr", word, shift)), factor)
        hashed.append(k.do("ixor", word, k.do("ushr", word, 16)))
    k.store(k.id, *hashed)


def divide(k: Pair) -> None:
    k.store(k.id, k.do("udiv", *k.load("a", k.id), *k.load("b", k.id)))


def mandelbrot(k: Pair) -> None:
    real, imaginary = k.load("a", k.id, 2)
    x, y, trips = k.variable(0.0), k.variable(0.0), k.variable(0)

    def stays() -> Word:
        z = [k.get(x), k.get(y)]
        return k.do("iand", k.do("lt", k.dot(z, z), 4.0), k.do("ult", k.get(trips), k.n))

    with k.loop(stays):
        u, v = k.get(x), k.get(y)
        k.put(x, k.do("sub", k.mad(u, u, real), k.do("mul_ieee", v, v)))
        k.put(y, k.mad(k.do("add", u, u), v, imaginary))
        k.put(trips, k.do("iadd", k.get(trips), 1))
    k.store(k.id, k.get(trips))


def n_body(k: Pair) -> None:
    own, other = k.load("a", k.id, 4), k.variable(0)
    force = [k.variable(0.0) for _ in range(3)]
    with k.loop(lambda: k.do("ult", k.get(other), k.n)):
        *place, mass = k.load("a", k.get(other), 4)
        apart = [k.do("sub", there, here) for there, here in zip(place, own, strict=False)]
        inverse = k.do("rsq_vec", k.do("add", k.dot(apart, apart), 0.01))
        pull = k.do("mul_ieee", k.do("mul_ieee", inverse, inverse), k.do("mul_ieee", inverse, mass))
        for total, distance in zip(force, apart, strict=True):
            k.put(total, k.mad(distance, pull, k.get(total)))
        k.put(other, k.do("iadd", k.get(other), 1))
    k.store(k.id, *map(k.get, force), own[3])


KERNELS = (vector_add, saxpy4, polynomial, transform, stencil, chacha, murmur, divide, mandelbrot, n_body)


def written(kernel: Callable[..., None], *arguments: int) -> Pair:
    pair = Pair()
    kernel(pair, *arguments)
    return pair
