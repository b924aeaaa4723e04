"""Makes random OpenCL C that is free of undefined behaviour, and has PoCL say what it computes.

Usage: python -m tests.opencl.generated [FIRST_SEED COUNT] [--level isa] [--target CHIP]

Signed arithmetic that could overflow is done unsigned, divisors are guarded, indexes are masked, every variable has an
initial value, expressions have no effects, floats stay far from the ends of their range, and each jump back burns fuel.
PoCL 3.1 gets a rare `goto` into a loop wrong, so settle any difference with a later one, such as 7.1.
"""

import argparse
import random

import numpy as np

import ilref

INTEGERS = {"char": 8, "uchar": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
ITEMS, WORDS = 8, 64  # Each work-item has so many words of the buffer.
PARAMETERS = "global uint *out, local uint *near"
PRELUDE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
typedef struct { char c; ushort h[3]; int2 v; long n; uchar tail; } Record;
typedef union { uint word; uchar bytes[4]; short halves[2]; } Pun;
constant uchar BYTES[8] = {3, 250, 17, 128, 0, 99, 255, 64};
constant Record RECORDS[2] = {{-5, {1, 60000}, (int2)(7, -8), -1234567890123L, 9}, {.n = 5, .h = {4, 5, 6}}};
"""


def unsigned(kind):
    return kind if kind[0] == "u" else f"u{kind}"


def named(kind, width):
    return f"{kind}{width}" if width > 1 else kind


class Function:
    def __init__(self, rng, name, helpers, result):
        self.rng, self.name, self.helpers, self.result = rng, name, helpers, result
        widths = (1, 1, 1, 1, 2, 3, 4, 8)
        self.variables = [(f"v{k}", rng.choice([*INTEGERS]), rng.choice(widths)) for k in range(5)]
        self.unplaced = [f"label{k}" for k in range(rng.choice((0, 0, 1, 2, 4)))]
        self.labels, self.counters, self.ready = list(self.unplaced), 0, False

    def constant(self, kind):
        bits = INTEGERS[kind]
        number = self.rng.choice((0, 1, 2, 7, 10, 1 << bits - 1, (1 << bits - 1) - 1, -1, self.rng.getrandbits(bits)))
        return f"({kind}){number % (1 << bits):#x}UL"

    def index(self, count, depth=0):
        return f"{self.value('uint', 1, depth)} % {count}" if self.rng.random() < 0.6 else self.rng.randrange(count)

    def place(self, depth=0):
        """A scalar that can be assigned to, and its type."""
        name, kind, width = self.rng.choice(self.variables)
        choices = [
            lambda: (f"{name}.s{self.rng.randrange(width)}" if width > 1 else name, kind),
            lambda: (f"{name}.s{self.rng.randrange(width)}" if width > 1 else name, kind),
            lambda: (f"array[{self.index(5, depth)}]", "int"),
            lambda: (f"record.h[{self.index(3, depth)}]", "ushort"),
            lambda: self.rng.choice((("record.c", "char"), ("other.n", "long"), ("record.v.y", "int"))),
            lambda: (f"pun.bytes[{self.index(4, depth)}]", "uchar"),
            lambda: self.rng.choice((("pun.word", "uint"), ("pun.halves[1]", "short"), ("(*pointer)", "int"))),
            lambda: (f"near[{self.index(4, depth)}]", "uint"),
            lambda: (f"((global uchar *)out)[{self.index(16, depth)}]", "uchar"),
        ]
        return self.rng.choice(choices)()

    def leaf(self, kind, width):
        rng, name = self.rng, named(kind, width)
        vectors = [each for each in self.variables if each[2] > 1 and self.ready]
        if width > 1 and vectors and rng.random() < 0.8:
            vector, _, count = rng.choice(vectors)
            return f"convert_{name}({vector}.s{''.join(str(rng.randrange(count)) for _ in range(width))})"
        if width > 1:
            return f"(({name})({', '.join(self.leaf(kind, 1) for _ in range(rng.choice((1, width))))}))"
        if rng.random() < 0.25:
            return self.constant(kind)
        if not self.ready or rng.random() < 0.15:
            return f"({kind})(seed * {rng.getrandbits(64) | 1}UL >> {rng.randrange(32)})"
        if rng.random() < 0.1:
            tables = (f"BYTES[{self.index(8)}]", f"RECORDS[{self.index(2)}].{rng.choice(('n', 'h[1]', 'c', 'v.y'))}")
            return f"({kind}){rng.choice(tables)}"
        return f"({kind}){self.place()[0]}"

    def real(self, kind, width, depth):
        """At most three factors of 16 bits, or one large integer."""
        rng, name = self.rng, named(kind, width)
        if rng.random() < 0.4:
            rounding = rng.choice(("", "_rte", "_rtz", "_rtp", "_rtn"))
            return f"convert_{name}{rounding}({self.value(rng.choice([*INTEGERS]), width, depth)})"
        a, b, c = (f"convert_{name}({self.value('short', width, depth - 1)})" for _ in range(3))
        forms = (f"{a} * 0.37f * {b} - {c}", f"fmax({a}, {b} / 8)", f"floor({a} * 0.3f) + fabs({b})", f"-{a} + 0.5f")
        return f"({rng.choice(forms)})"

    def value(self, kind, width, depth):
        if depth <= 0:
            return self.leaf(kind, width)
        rng, name, twin = self.rng, named(kind, width), named(unsigned(kind), width)

        def part(of=kind):
            return self.value(of, width, depth - rng.choice((1, 1, 2)))

        def wrapping():
            a, b, symbol = part(unsigned(kind)), part(unsigned(kind)), rng.choice(("+", "-", "*", "<<"))
            return f"as_{name}(({twin})({'1u * ' * (width == 1)}{a} {symbol} {b}))"

        def divided():
            positive = f"(({name})({part()} & ({kind}){(1 << INTEGERS[kind] - 1) - 1}L | ({kind})2))"
            divisor = rng.choice((positive, f"(({name})-{positive})", f"({kind}){rng.choice((3, 4, 7, 10, 100))}"))
            return f"{part()} {rng.choice('/%')} {divisor}"

        def compared():
            other = rng.choice([*INTEGERS])
            a, b = part(other), part(other if width > 1 else rng.choice([*INTEGERS]))
            return f"convert_{name}({a} {rng.choice(('<', '<=', '==', '!=', '>', '>=', '&&', '||'))} {b})"

        def built_in():
            function, count = rng.choice(
                [(each, 2) for each in ("min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate")]
                + [("clz", 1), ("abs", 1), ("abs_diff", 2), ("mad_sat", 3), ("bitselect", 3), ("select", 3)]
            )
            return f"as_{name}({function}({', '.join(part() for _ in range(count))}))"

        def from_real():
            rounding = rng.choice(("", "_rte", "_rtp", "_rtn"))
            return f"convert_{name}_sat{rounding}({self.real(rng.choice(('float', 'double')), width, depth - 1)})"

        forms = [
            *(wrapping, wrapping, wrapping, divided, compared, built_in, from_real),
            lambda: f"{part()} {rng.choice(('&', '|', '^', '^', '>>'))} {part()}",
            lambda: f"~{part()}",
            lambda: f"{part()} ? {part()} : {part()}",
            lambda: f"convert_{name}{rng.choice(('', '_sat'))}({part(rng.choice([*INTEGERS]))})",
        ]
        return f"(({name})({rng.choice(forms)()}))"

    def condition(self):
        a, b = (self.value("uint", 1, self.rng.choice((0, 0, 1))) for _ in range(2))
        return self.rng.choice((f"{a} & 1", f"{a} < {b}", f"{a} % 3 && {b} & 2", f"!({a} & 4) || {b} > 99"))

    def assignment(self):
        rng, (name, kind, width) = self.rng, self.rng.choice(self.variables)
        place, of = self.place()
        lanes = rng.sample(range(width), min(width, 2))
        compound = rng.choice(("+=", "-=", "|=") if of[0] == "u" else ("^=", ">>="))
        forms = [
            lambda: f"{name} = {self.value(kind, width, 2)};",
            lambda: f"{name} ^= {self.value(kind, width, 2)};",
            lambda: f"{place} = {self.value(rng.choice([*INTEGERS]), 1, 2)};",
            lambda: f"{place} {compound} {self.value(unsigned(of), 1, 1)};",
            lambda: f"sum = sum * 31 + {place}{rng.choice(('++', '--')) * (of[0] == 'u')};",
            lambda: f"{name}{('.s' + ''.join(map(str, lanes))) * (width > 1)} = {self.value(kind, len(lanes), 1)};",
            lambda: f"pointer = {self.condition()} ? &array[{self.index(5)}] : &lone;",
            lambda: rng.choice(("other = record;", "record = other;", f"record = RECORDS[{self.index(2)}];")),
        ]
        if self.helpers and rng.random() < 0.15:
            return f"held = {rng.choice(self.helpers)}(out, near, {self.value('uint', 1, 1)}, &other); sum += held;"
        return rng.choice(forms)()

    def block(self, depth, jumps):
        return "{\n" + "\n".join(self.statement(depth - 1, jumps) for _ in range(self.rng.randint(1, 3))) + "\n}"

    def statement(self, depth, jumps):
        rng = self.rng
        if self.unplaced and rng.random() < 0.2:
            return f"{self.unplaced.pop()}: {self.statement(depth, jumps)}"
        gotos = [f"goto {label};" for label in self.labels]
        leaps = [*jumps, *gotos, *gotos, *["return sum;"] * (self.result == "uint")]
        if leaps and rng.random() < 0.25:
            return f"if (({self.condition()}) && fuel-- > 0) {rng.choice(leaps)}"
        if depth <= 0 or rng.random() < 0.45:
            return self.assignment()
        self.counters += 1
        counter, in_loop = f"counts[{self.counters % 3}]", ("break;", "continue;")

        def switch():
            cases = [*(f"case {k}:" for k in rng.sample(range(-2, 4), 3)), "default:"]
            rng.shuffle(cases)
            arms = (
                f"{case} {self.block(depth, (*jumps, 'break;'))} {rng.choice(('break;', ''))}" for case in cases[:3]
            )
            kind = rng.choice(("int", "char", "long"))
            chosen = f"({self.value(kind, 1, 0)} ^ ({kind})(seed >> 5)) % 4"
            return f"switch ({rng.randrange(-2, 4) if rng.random() < 0.3 else chosen}) {{ {' '.join(arms)} }}"

        forms = [
            lambda: f"if ({self.condition()}) {self.block(depth, jumps)}",
            lambda: f"if ({self.condition()}) {self.block(depth, jumps)} else {self.block(depth, jumps)}",
            lambda: f"for ({counter} = 0; {counter} < 3 && fuel-- > 0; {counter}++) {self.block(depth, in_loop)}",
            lambda: f"while (fuel-- > 0 && ({self.condition()})) {self.block(depth, in_loop)}",
            lambda: f"do {self.block(depth, in_loop)} while (({self.condition()}) && fuel-- > 0);",
            switch,
        ]
        return rng.choice(forms)()

    def text(self):
        is_helper = self.result == "uint"
        rows = [f"{self.result} {self.name}({PARAMETERS}, uint seed{', Record *given' * is_helper}) {{"]
        rows += [f"{named(kind, width)} {name} = {self.value(kind, width, 1)};" for name, kind, width in self.variables]
        rows += [
            "int fuel = 12, lone = 5, array[5] = {seed, 1, -2}, *pointer = &lone; uint sum = 0, held, counts[3] = {0};",
            f"Record record = RECORDS[seed & 1], other = {'*given' if is_helper else '{1, {2}}'}; Pun pun = {{seed}};",
        ]
        self.ready = True
        rows += [self.statement(2 if is_helper else 3, ()) for _ in range(2 if is_helper else 3)]
        rows += [f"{label}: sum++;" for label in self.unplaced]
        shown = [f"{name}.s{k}" if width > 1 else name for name, _, width in self.variables for k in range(width)]
        shown += [*(f"array[{k}]" for k in range(5)), "lone", "record.c", "record.h[2]", "record.v.y", "other.n"]
        shown += ["sum", "fuel", "pun.word", "near[0] ^ near[1] ^ near[2] ^ near[3]"]
        if is_helper:
            rows += ["*given = record;", f"return sum + (uint){self.rng.choice(shown[:-1])};"]
        else:
            rows += [f"out[{k}] = (ulong)({each}) ^ (ulong)({each}) >> 32;" for k, each in enumerate(shown, 4)]
        return "\n".join([*rows, "}\n"])


def functions(seed):
    rng = random.Random(seed)
    helpers = [f"helper{seed}"] * (rng.random() < 0.5)
    texts = [Function(rng, name, [], "uint").text() for name in helpers]
    return "".join([*texts, Function(rng, f"program{seed}", helpers, "void").text()])


def source(seeds):
    """One kernel that runs each program in turn, so that PoCL builds them together."""
    calls = (
        f"    mine[0] = mine[1] = mine[2] = mine[3] = item;\n"
        f"    program{seed}(out + ({k} * {ITEMS} + item) * {WORDS}, mine, (item + 1) * 2654435761u);\n"
        for k, seed in enumerate(seeds)
    )
    head = (
        f"kernel void run(global uint *out) {{\n    local uint all[4 * {ITEMS}];\n    uint item = get_global_id(0);\n"
    )
    return (
        f"{PRELUDE}{''.join(map(functions, seeds))}{head}    local uint *mine = all + 4 * item;\n{''.join(calls)}}}\n"
    )


def on_pocl(seeds):
    import pyopencl as cl

    platform = next(platform for platform in cl.get_platforms() if "Portable" in platform.name)
    queue = cl.CommandQueue(cl.Context(platform.get_devices()))
    out = np.zeros((len(seeds), ITEMS, WORDS), np.uint32)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=out)
    cl.Program(queue.context, source(seeds)).build("-w -cl-opt-disable").run(queue, (ITEMS,), (1,), buffer)
    cl.enqueue_copy(queue, out, buffer)
    return out


def on_ilref(seed, level="il", target=None):
    kernel = ilref.compile(ilref.from_opencl(source([seed]), target=target), target)
    out = np.zeros((ITEMS, WORDS), np.uint32)
    return kernel.run(global_size=ITEMS, local_size=ITEMS, out=out, level=level, engine="numpy")["out"]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("--level", default="il")
    parser.add_argument("--target")
    options, agreed = parser.parse_args(), 0
    seeds = range(options.first, options.first + options.count)
    for batch in (seeds[k : k + 25] for k in range(0, len(seeds), 25)):
        for seed, expected in zip(batch, on_pocl(batch), strict=True):
            try:
                differing = np.argwhere(on_ilref(seed, options.level, options.target) != expected).tolist()
            except ilref.Error as fault:
                differing = [str(fault)[:300]]
            agreed += not differing
            if differing:
                print(f"seed {seed}: {differing[:4]}", flush=True)
    print(f"{agreed} of {len(seeds)} programs agree with PoCL")
    return agreed != len(seeds)


if __name__ == "__main__":
    raise SystemExit(main())
