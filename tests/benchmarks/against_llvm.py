"""Bundles and registers from ilref's back end and from LLVM's r600 back end, on the same kernels.

Each kernel is written once, as a function that makes scalar operations, and is printed both as IL and as LLVM IR. The
LLVM IR goes through `-O2` first. Run it with `python -m tests.benchmarks.against_llvm`.
"""

import re
import struct

import llvmlite.binding as llvm

import ilref

TARGETS = ("cypress", "cayman")
# The IL mnemonic, the result's type, and the LLVM instruction. Every value is held as an i32.
OPERATIONS = {
    "iadd": ("i32", "add i32 {0}, {1}"),
    "imul": ("i32", "mul i32 {0}, {1}"),
    "ixor": ("i32", "xor i32 {0}, {1}"),
    "iand": ("i32", "and i32 {0}, {1}"),
    "ior": ("i32", "or i32 {0}, {1}"),
    "ishl": ("i32", "shl i32 {0}, {1}"),
    "ushr": ("i32", "lshr i32 {0}, {1}"),
    "udiv": ("i32", "udiv i32 {0}, {1}"),
    "add": ("float", "fadd float {0}, {1}"),
    "sub": ("float", "fsub float {0}, {1}"),
    "mul_ieee": ("float", "fmul float {0}, {1}"),
    "sqrt_vec": ("float", "call float @llvm.sqrt.f32(float {0})"),
}


class Both:
    """Collects one kernel in both languages. A value is a number, which is register rN.x in one and %vN in the other."""

    def __init__(self):
        self.il, self.ir, self.literals = [], [], []
        self.count = self.block = 0

    def define(self, il, ir):
        self.count += 1
        self.il.append(il.format(f"r{self.count}.x"))
        self.ir.append(f"%v{self.count} = {ir}")
        return self.count

    def helper(self, ir):
        name = f"%h{len(self.ir)}"
        self.ir.append(f"{name} = {ir}")
        return name

    def constant(self, number):
        bits = struct.unpack("I", struct.pack("f", number))[0] if isinstance(number, float) else number
        self.literals.append(f"dcl_literal l{len(self.literals)}, {bits:#x}, 0, 0, 0")
        return self.define(f"mov {{}}, l{len(self.literals) - 1}.x", f"add i32 0, {bits}")

    def item(self):
        return self.define("mov {}, vTidInGrp.x", "call i32 @llvm.r600.read.tidig.x()")

    def argument(self, number):
        return self.define(f"mov {{}}, cb0[0].{'xyzw'[number]}", f"add i32 0, %a{number}")

    def do(self, mnemonic, *values):
        kind, template = OPERATIONS[mnemonic]
        names = [self.helper(f"bitcast i32 %v{value} to {kind}") for value in values]
        sources = ", ".join(f"r{value}.x" for value in values)
        return self.define(
            f"{mnemonic} {{}}, {sources}", f"bitcast {kind} {self.helper(template.format(*names))} to i32"
        )

    def place(self, index, offset):
        """The byte address of word `index + offset`, and the same as a pointer."""
        byte = self.do("iadd", self.do("ishl", index, self.constant(2)), self.constant(4 * offset))
        return f"r{byte}.x", self.helper(f"inttoptr i32 %v{byte} to ptr addrspace(1)")

    def load(self, index, offset=0):
        address, pointer = self.place(index, offset)
        return self.define(f"uav_raw_load_id(0) {{}}, {address}", f"load i32, ptr addrspace(1) {pointer}, align 4")

    def store(self, index, offset, value):
        address, pointer = self.place(index, offset)
        self.il.append(f"uav_raw_store_id(0) mem.x, {address}, r{value}.x")
        self.ir.append(f"store i32 %v{value}, ptr addrspace(1) {pointer}, align 4")

    def repeat(self, times, body, *state):
        """Runs `state = body(*state)` until a counter that starts at `times` falls to zero."""
        before, self.block = self.block, self.block + 2
        first = [times, *state]
        self.ir += [f"br label %b{before + 1}", f"b{before + 1}:"]
        top = len(self.ir)
        carried = [self.define(f"mov {{}}, r{value}.x", "") for value in first]
        self.il.append("whileloop")
        last = [self.do("iadd", carried[0], self.constant(0xFFFFFFFF)), *body(*carried[1:])]
        for row, (name, start, end) in enumerate(zip(carried, first, last, strict=True), top):
            self.ir[row] = f"%v{name} = phi i32 [%v{start}, %b{before}], [%v{end}, %b{before + 1}]"
            self.il.append(f"mov r{name}.x, r{end}.x")
        self.il += [f"break_logicalz r{carried[0]}.x", "endloop"]
        done = self.helper(f"icmp eq i32 %v{last[0]}, 0")
        self.ir += [f"br i1 {done}, label %b{self.block}, label %b{before + 1}", f"b{self.block}:"]
        return last[1:]

    def as_il(self):
        head = ["il_cs_2_0", "dcl_num_thread_per_group 64", "dcl_cb cb0[1]", "dcl_raw_uav_id(0)"]
        return "\n".join([*head, *self.literals, *self.il, "end"])

    def as_llvm(self):
        head = "define amdgpu_kernel void @kernel(i32 %a0, i32 %a1, i32 %a2, i32 %a3) {\nb0:"
        tail = "ret void\n}\ndeclare i32 @llvm.r600.read.tidig.x()\ndeclare float @llvm.sqrt.f32(float)"
        return "\n".join([head, *self.ir, tail])


def total(k, values):
    return values[0] if len(values) == 1 else k.do("add", total(k, values[:-1]), values[-1])


def dot(k, left, right):
    return total(k, [k.do("mul_ieee", a, b) for a, b in zip(left, right, strict=True)])


def saxpy(k, i):
    k.store(i, 64, k.do("add", k.do("mul_ieee", k.argument(0), k.load(i)), k.load(i, 64)))


def polynomials(k, i):
    for row, x in enumerate([k.load(i, 64 * row) for row in range(4)]):
        y = k.constant(0.3)
        for degree in range(1, 9):
            y = k.do("add", k.do("mul_ieee", y, x), k.constant(1 / (degree + 2)))
        k.store(i, 64 * row, y)


def stencil(k, i):
    weights = [k.constant(0.1 * (tap + 1)) for tap in range(9)]
    k.store(i, 1024, dot(k, [k.load(i, 64 * (tap // 3) + tap % 3) for tap in range(9)], weights))


def matrix_product(k, i):
    a, b = (
        [[k.load(i, 64 * (base + 4 * row + column)) for column in range(4)] for row in range(4)] for base in (0, 16)
    )
    for cell, value in enumerate([dot(k, row, column) for row in a for column in zip(*b, strict=True)]):
        k.store(i, 64 * cell, value)


def hash_rounds(k, i):
    a, b, c, d = (k.load(i, 64 * row) for row in range(4))
    for shift in (16, 12, 8, 7) * 2:
        a = k.do("iadd", a, b)
        d = k.do("ixor", d, a)
        d = k.do("ior", k.do("ishl", d, k.constant(shift)), k.do("ushr", d, k.constant(32 - shift)))
        a, b, c, d = c, d, a, b
    k.store(i, 0, k.do("ixor", k.do("ixor", a, b), k.do("ixor", c, d)))


def division(k, i):
    k.store(i, 0, k.do("udiv", k.load(i), k.argument(0)))


def random_walk(k, i):
    def step(seed, position):
        seed = k.do("iadd", k.do("imul", seed, k.constant(1664525)), k.constant(1013904223))
        return seed, k.do("iadd", position, k.do("ushr", seed, k.constant(29)))

    k.store(i, 0, k.repeat(k.argument(0), step, i, k.constant(0))[1])


def distances(k, i):
    here = [k.load(i, 64 * axis) for axis in range(3)]

    def step(other, length):
        gaps = [k.do("sub", k.load(other, 64 * axis), here[axis]) for axis in range(3)]
        return k.do("iadd", other, k.constant(1)), k.do("add", length, k.do("sqrt_vec", dot(k, gaps, gaps)))

    k.store(i, 256, k.repeat(k.argument(0), step, k.constant(0), k.constant(0.0))[1])


KERNELS = (saxpy, polynomials, stencil, matrix_product, hash_rounds, division, random_walk, distances)


def llvm_figures(text, target):
    machine = llvm.Target.from_triple("r600--").create_target_machine(cpu=target, opt=2)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = "r600--", str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    listing = machine.emit_assembly(module)
    # A star marks the last operation of a bundle. The second word of the configuration is SQ_PGM_RESOURCES.
    bundles = len(re.findall(r"^\s+\w+(?:_SAT)? \* ", listing, re.MULTILINE))
    return bundles, int(re.findall(r"\.long\s+(\d+)", listing)[1]) & 0xFF


def main():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for target in TARGETS:
        print(f"{target:16}{'bundles':>16}{'registers':>16}\n{'':16}" + f"{'ilref':>8}{'LLVM':>8}" * 2)
        rows = {}
        for kernel in KERNELS:
            both = Both()
            kernel(both, both.item())
            ours, theirs = ilref.compile(both.as_il(), target).stats, llvm_figures(both.as_llvm(), target)
            rows[kernel.__name__] = ours.alu_bundles, theirs[0], ours.gprs, theirs[1]
        rows["total"] = tuple(map(sum, zip(*rows.values(), strict=True)))
        for name, figures in rows.items():
            print(f"{name:16}" + "".join(f"{figure:8}" for figure in figures))


if __name__ == "__main__":
    main()
