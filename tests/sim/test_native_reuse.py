"""What the native engine settles before a launch: rows that cannot overlap, groups that share a vector, and repeats."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import engine, host, overlaps, plan, task
from ilref.sim.native.widths import Choice

pytestmark = pytest.mark.usefixtures("each_cpu")

ROWS = """kernel void rows(global uint *a, uint pitch, uint add) {
    uint at = get_global_id(1) * pitch + get_global_id(0);
    for (uint k = 0; k < 3; k++) a[at] = a[at] * 3 + add + get_global_id(1);
}"""


def in_lockstep(words, pitch, add, width=32, height=8):
    """All read, and then all write, the last work-item last."""
    words, (y, x) = words.copy(), np.divmod(np.arange(width * height, dtype=np.uint32), width)
    for _ in range(3):
        for at, word in zip(y * pitch + x, words[y * pitch + x] * 3 + add + y, strict=True):
            words[at] = word
    return words


@pytest.fixture
def compiles(monkeypatch):
    made = []
    monkeypatch.setattr(engine, "compiled", lambda *given: made.append(given[0]) or host.compiled(*given))
    return made


def test_rows_that_overlap_in_a_later_launch_keep_their_order(compiles):
    kernel, start = ilref.load(ROWS), np.arange(400, dtype=np.uint32)
    for add, pitch in enumerate([32, 40, 33, 31, 0, 16, 50, 1]):
        given = {"a": start, "pitch": pitch, "add": add}
        result = kernel.run(global_size=(32, 8), local_size=(32, 8), engine="native", **given)
        assert np.array_equal(result["a"], in_lockstep(start, pitch, add)), pitch
        assert len(compiles) == 1 or add > 2


def test_a_prepared_launch_sees_constants_that_were_changed_in_place():
    step = "imad r1.x, g[r0.x].x, l0.x, vAbsTid.y\niadd g[r0.x].x, r1.x, cb0[0].y\n"
    head = "il_cs_2_0\ndcl_num_thread_per_group 32, 8, 1\ndcl_cb cb0[1]\ndcl_literal l0, 3, 0, 0, 0\n"
    kernel = ilref.compile(f"{head}imad r0.x, vAbsTid.y, cb0[0].x, vAbsTid.x\n{step * 3}end\n")
    g, constants = np.zeros((400, 4), np.uint32), np.uint32([[40, 5, 0, 0]])
    launch, expected = kernel.prepare(groups=1, g=g, cb0=constants, engine="native"), g[:, 0].copy()
    for pitch in (40, 40, 7, 40, 31, 32):
        constants[0, 0] = pitch
        launch()
        assert np.array_equal(g[:, 0], expected := in_lockstep(expected, pitch, 5)), pitch


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_small_groups_each_have_their_own_local_memory(size):
    source = """kernel void turn(global uint *a, global uint *b, local uint *shared) {
        uint me = get_local_id(0);
        shared[me] += a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        b[get_global_id(0)] = shared[me + 1] * 1000 + shared[0];
    }"""
    a = np.arange(1, 1 + 1031 * size, dtype=np.uint32)
    arguments = {"a": a, "b": np.zeros_like(a), "shared": 4 * size}
    result = ilref.load(source).run(global_size=len(a), local_size=size, engine="native", **arguments)
    groups = a.reshape(-1, size)
    following = np.pad(groups[:, 1:], ((0, 0), (0, 1)))  # The last work-item reads beyond its group's memory.
    assert np.array_equal(result["b"], (following * 1000 + groups[:, :1]).ravel())
    assert [warning.code for warning in result.warnings] == ["out-of-range"]


def test_repeated_arithmetic_is_compiled_once(compiles):
    def kernel(copies):
        terms = "".join(f"b[i + {64 * k}] = exp(a[i] * {k + 1}.5f);\n" for k in range(copies))
        return ilref.load(f"kernel void k(global float *a, global float *b) {{ int i = get_global_id(0); {terms} }}")

    a = np.linspace(-1, 0.5, 64, dtype=np.float32)
    for copies in (1, 80):
        given = {"global_size": 64, "local_size": 64, "a": a, "b": np.zeros(64 * copies, np.float32)}
        result = kernel(copies).run(engine="native", **given)["b"]
        assert np.array_equal(result, kernel(copies).run(engine="numpy", **given)["b"])
        assert np.allclose(result, np.exp(np.outer(np.arange(copies) + 1.5, a)).ravel(), rtol=2e-5, atol=1e-37)
    one, many = (text.count(" fadd ") for text in compiles)
    assert many <= 8 * one


def test_huge_angles_among_small_ones_share_one_reduction(compiles):
    def run(both):
        source = f"kernel void k(global float2 *p) {{ float2 a = p[get_global_id(0)]; p[get_global_id(0)] = {both}; }}"
        return ilref.load(source).run(global_size=256, local_size=64, p=angles.astype(np.float32), engine="native")["p"]

    sizes = np.random.default_rng(0).choice([1, 1, 1, 1e4, 1e20], (256, 2))
    angles = np.float64(np.float32(sizes * np.linspace(-3, 3, 256)[:, None]))
    assert np.allclose(run("(float2)(sin(a.x), cos(a.y))"), np.c_[np.sin(angles[:, 0]), np.cos(angles[:, 1])], 0, 3e-7)
    run("sin(a.x)")
    twice, once = (text.count(str(0xDB629599)) for text in compiles)  # Some bits of 2/π.
    assert twice == once > 0


@pytest.mark.parametrize("words", [64, 63, 30])
def test_a_total_in_memory_reads_zero_beyond_the_end_at_every_trip(words):
    source = """kernel void k(global uint2 *a, int n) {
        int i = get_global_id(0);
        for (int k = 0; k < n; k++) a[i] = a[i].yx * 2 + 1;
    }"""
    expected = np.zeros(64, np.uint32)
    expected[:words] = range(words)
    given = {"a": expected[:words].copy(), "n": 3}
    for _ in range(3):
        expected[:words] = (expected.reshape(-1, 2)[:, ::-1] * 2 + 1).ravel()[:words]
    result = ilref.load(source).run(global_size=32, local_size=32, engine="native", **given)
    assert np.array_equal(result["a"], expected[:words])
    assert bool(result.warnings) == (words < 64)


@pytest.mark.parametrize("pitch", [40, 16, 15, 1, 0])
def test_a_matrix_walked_down_its_columns_keeps_the_last_writer_and_the_first_stray(pitch):
    source = """kernel void k(global uint *a, global uint *b, uint pitch) {
        uint x = get_global_id(0), y = get_global_id(1);
        b[x * pitch + y] = a[x * 16 + y] + 1;
    }"""
    a, expected = np.arange(230, dtype=np.uint32) * 3, np.zeros(700, np.uint32)
    given = {"global_size": (16, 16), "local_size": (16, 16), "a": a, "b": expected.copy(), "pitch": pitch}
    for y, x in np.ndindex(16, 16):
        expected[x * pitch + y] = (a[x * 16 + y] if x * 16 + y < len(a) else 0) + 1
    native, plain = (ilref.load(source).run(engine=name, **given) for name in ("native", "numpy"))
    assert np.array_equal(native["b"], expected)
    assert len(native.warnings) == 1
    assert str(native.warnings[0]) == str(plain.warnings[0])


def test_constants_that_keep_changing_get_code_that_serves_all(compiles, monkeypatch):
    monkeypatch.setattr(overlaps, "MOST_ASKED_AGAIN", 4)
    kernel, start = ilref.load(ROWS), np.arange(900, dtype=np.uint32)
    for pitch in [*range(32, 60), 5, 40]:
        result = kernel.run(global_size=(32, 8), local_size=(32, 8), engine="native", a=start, pitch=pitch, add=1)
        assert np.array_equal(result["a"], in_lockstep(start, pitch, 1)), pitch
    assert len(compiles) == 2


WAITS = [
    "while (group && !before) before = done[group - 1];",
    "for (uint t = 0; group && t < 50; t++) if ((before = done[group - 1])) break;",
    "uint t = 0; while (group && !(before = done[group - 1]) && t++ < 50);",
    "for (int p = group - 1; p >= 0;) { if (!(before = done[p])) continue; if (before < 9999) break; p--; }",
    "while (group && !(before = atomic_cmpxchg(done + group - 1, 0, 0)));",
    "while (group && !(before = atomic_add(done + group - 1, 0)));",
    "while (group && !before) for (uint t = 0; t < 3; t++) if (done[group - 1]) { before = group; break; }",
    "for (int p = group - 1; p >= 0 && p + 2 > group;) if (done[p]) p--; before = group;",
    "while (group && !before) before |= done[group - 1];",
    "for (uint a = 0, b = 0; group && !before; a = done[group - 1]) before = b, b = a;",
    """local uint seen;
    if (group) do { barrier(1); if (!get_local_id(0)) seen = done[group - 1]; barrier(1); }
    while (!(before = seen));""",
]
WORKS = [
    "while (done[group] > 1) done[group] /= 2;",
    "for (uint j = 0;;) if (j >= done[group]) break; else before += j++;",
    "for (before = group; done[before] != before;) before = done[before];",
    "for (uint j = 0; j < group; j++) if (done[0]) before += j;",
    "for (uint hi = 9; before < hi;) { uint m = (before + hi) / 2; if (m < done[0]) before = m + 1; else hi = m; }",
    "while (done[atomic_inc(done) + 1]);",
    "while (atomic_inc(done) < 9) before++;",
    "do before = done[0]; while (atomic_cmpxchg(done, before, before * 3) != before);",
    "while (done[group] > 100) atomic_min(done + group, done[group] / 2);",
    """local uint changed; global volatile uint *own = done + get_global_id(0);
    do { barrier(1); changed = 0; barrier(1); if (own[0] > own[1]) *own = own[1], changed = 1; barrier(1); }
    while (changed);""",
    """local uint turn; turn = 0; uint at = 0;
    while (turn < 4) { for (; at < 9; at++) if (done[at] != turn) break; barrier(1); turn++; barrier(1); }""",
]


def chain(loop):
    body = f"uint group = get_group_id(0), before = 0; {loop} done[group] = before + 1;"
    return ilref.load(f"kernel void chain(global volatile uint *done) {{ {body} }}")


@pytest.mark.parametrize("loop", WORKS)
def test_a_loop_that_is_not_waiting_keeps_its_threads(loop, monkeypatch):
    asked = []
    monkeypatch.setattr(task, "_threads", lambda *given: asked.append(given[2].threads) or 1)
    chain(loop).run(global_size=1, local_size=1, engine="native", threads=2, done=np.zeros(1, np.uint32))
    assert asked == [2]


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize(("size", "loop"), [*zip([1, 3, 4, 2, 1, 1, 2, 1, 1, 1, 4], WAITS, strict=True)])
def test_a_group_may_wait_for_the_one_before(size, loop, engine, monkeypatch):
    monkeypatch.setattr(task, "WORTH_A_THREAD", 1)
    launch = {"global_size": 2048 * size, "local_size": size, "max_iterations": 100, "threads": 4}
    result = chain(loop).run(**launch, engine=engine, done=np.zeros(2048, np.uint32))
    assert result["done"].tolist() == [*range(1, 2049)]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("uint next = a[i + group + 1]; a[i + group] = next;", lambda a: np.c_[a[:, 1:], a[:, -1]]),
        ("a[group * 65] = i;", lambda a: np.c_[np.arange(63, 64 * len(a), 64), a[:, 1:]]),
    ],
)
def test_threads_do_not_split_a_wavefront(statements, expected):
    source = f"""kernel void k(global uint *a, global uint *busy) {{
        uint i = get_global_id(0), group = get_group_id(0), x = i;
        for (int k = 0; k < 3000; k++) x = x * x + k;
        busy[i] = x;
        {statements}
    }}"""
    kernel, a = ilref.load(source), np.arange(65 * 1001, dtype=np.uint32)
    for threads in (3, 5, 16):
        result = kernel.run(global_size=64 * 1001, local_size=64, a=a, busy=a.copy(), engine="native", threads=threads)
        assert np.array_equal(result["a"], expected(a.reshape(-1, 65)).ravel())


def test_a_branch_by_the_row_within_a_wavefront_is_not_taken_for_the_whole_group(monkeypatch):
    source = """kernel void k(global uint *a) {
        uint i = get_local_id(0);
        for (uint k = 0; k < 3; k++) { if ((i & 16) == 0) a[i] += a[i ^ 32]; barrier(CLK_GLOBAL_MEM_FENCE); }
    }"""
    monkeypatch.setattr(plan, "choose_width", lambda analysis, *_: Choice(analysis, 32, 1, False))
    i = np.arange(128, dtype=np.uint32)
    expected = i.copy()
    for _ in range(3):
        expected += expected[i ^ 32] * (i & 16 == 0)
    assert np.array_equal(ilref.load(source).run(global_size=128, local_size=128, a=i, engine="native")["a"], expected)


@pytest.mark.parametrize("loop", ["int k = 1; k < n; k++", "int k = n - 1; k >= 1; k--", "uint k = 1; k != n; k++"])
def test_work_items_that_walk_past_their_own_rows_keep_their_order(loop):
    kernel = ilref.load(f"""kernel void k(global uint *a, int pitch, int n) {{
        int row = get_global_id(0) * pitch;
        for ({loop}) a[row + k] = a[row + k] * 3 + a[row + k - 1];
    }}""")
    start = np.arange(64 * 40, dtype=np.uint32)
    for pitch, n in [(32, 20), (20, 20), (20, 21), (20, 22), (20, 39), (39, 20)]:
        expected, rows = start.copy(), np.arange(64) * pitch
        for k in range(1, n)[:: -1 if "--" in loop else 1]:
            expected[rows + k] = expected[rows + k] * 3 + expected[rows + k - 1]
        result = kernel.run(global_size=64, local_size=64, a=start, pitch=pitch, n=n, engine="native")
        assert np.array_equal(result["a"], expected), (pitch, n)
