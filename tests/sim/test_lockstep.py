"""Generated kernels in which the lanes of a wavefront pass words to each other, with no barrier.

The expected result comes from doing each instruction for all work-items before the next, as the chip does.
"""

import multiprocessing
import random
import threading

import numpy as np
import pytest

import ilref
from ilref.sim.launch import Launch, Options
from ilref.sim.native import host
from ilref.sim.native.lockstep import order_shows_in
from tests.kernels import ENGINES, LEVELS, compute, rows
from tests.sim.test_native import PROGRAMS

ID = "vAbsTidFlat.x"


class Passing:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.size, self.groups = rng.choice([(8, 600), (24, 200), (64, 3), (64, 3), (128, 2), (192, 2)])
        self.in_uav, self.lines, self.literals = rng.random() < 0.5, [], []
        self.items = np.arange(self.size * self.groups, dtype=np.uint32)
        self.start = np.random.default_rng(seed).integers(0, 1000, (len(self.items), 4), np.uint32)
        self.memory, self.held = self.start.copy(), self.items.copy()
        self.lines.append(f"mov r1.x, {ID}")
        for _ in range(rng.randint(1, 3)):
            steps = [self.step() for _ in range(rng.randint(1, 3))]
            self.repeat(steps, rng.choice([1, 1, 3]))
        self.repeat([self.store(0, 1)], 1)

    def literal(self, number):
        self.literals.append(f"dcl_literal l{len(self.literals)}, {number}, 0, 0, 0")
        return f"l{len(self.literals) - 1}.x"

    def step(self):
        flips = [0, 1, 7] + [17, 63] * (self.size % 64 == 0)
        kind = self.rng.choice([self.load, self.load, self.store, self.store, self.work])
        return kind(self.rng.choice(flips), self.rng.choice([1, 1, 3]))

    def address(self, flip):
        row = f"ixor r0.x, {ID}, {self.literal(flip)}" if flip else f"mov r0.x, {ID}"
        return f"{row}\nishl r0.x, r0.x, {self.literal(4)}" if self.in_uav else row

    def load(self, flip, _):
        def do():
            self.held += self.memory[self.items ^ flip, 0]

        read = "uav_raw_load_id(0) r2.x, r0.x" if self.in_uav else "mov r2.x, g[r0.x].x"
        return f"{self.address(flip)}\n{read}\niadd r1.x, r1.x, r2.x", do

    def store(self, flip, every):
        def do():
            active = self.items % every == 0
            self.memory[(self.items ^ flip)[active], 0] = self.held[active]

        write = "uav_raw_store_id(0) mem.x, r0.x, r1.x" if self.in_uav else "mov g[r0.x].x, r1.x"
        return f"{self.address(flip)}\numod r3.x, {ID}, {self.literal(every)}\nif_logicalz r3.x\n{write}\nendif", do

    def work(self, _, length):
        """The longer kind makes the native engine take few lanes at a time."""
        count = 1 if length == 1 else 230

        def do():
            for _ in range(count):
                self.held = self.held * self.held + self.items

        return f"imad r1.x, r1.x, r1.x, {ID}\n" * count, do

    def repeat(self, steps, trips):
        body = [text for text, _ in steps]
        if trips > 1:
            count = f"iadd r4.x, r4.x, {self.literal(-1)}"
            body = [f"mov r4.x, {self.literal(trips)}", "whileloop", *body, count, "break_logicalz r4.x", "endloop"]
        self.lines += body
        for _, do in steps * trips:
            do()


@pytest.mark.parametrize("seed", range(2 * PROGRAMS))
def test_lanes_pass_words_through_memory(seed):
    program = Passing(seed)
    kernel = ilref.compile(compute(program.size, "dcl_raw_uav_id(0)", *program.literals, *program.lines))
    name = "uav0" if program.in_uav else "g"
    for engine in ENGINES:
        result = kernel.run(groups=program.groups, engine=engine, level=LEVELS[seed % 2], **{name: program.start})
        assert np.array_equal(result[name], program.memory), engine


@pytest.mark.parametrize("engine", ENGINES)
def test_a_wavefront_that_counts_without_atomics_counts_one(engine):
    kernel = ilref.compile(compute(64, "dcl_literal l0, 1, 1, 1, 1", "iadd g[0], g[0], l0"))
    assert kernel.run(groups=1, g=rows(1), engine=engine)["g"].tolist() == [[1] * 4]


@pytest.mark.parametrize("engine", ENGINES)
def test_one_array_under_two_names(engine):
    start = "dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 4, 1008, 0, 0", f"ishl r0.x, {ID}, l0.x"
    kernel = ilref.compile(
        compute(64, *start, "uav_raw_load_id(0) r1, r0.x", "ixor r0.x, r0.x, l0.y", "uav_raw_store_id(1) mem, r0.x, r1")
    )
    data = np.arange(256, dtype=np.int32).reshape(64, 4)
    kernel.run(groups=1, uav0=data, uav1=data, in_place=True, engine=engine)
    assert data[:, 0].tolist() == list(range(252, -4, -4))


@pytest.mark.parametrize("engine", ENGINES)
def test_one_store_whose_lanes_overlap_goes_a_lane_at_a_time(engine):
    store = (
        "dcl_raw_uav_id(0)\ndcl_literal l0, 2, 0, 0, 0",
        f"ishl r0.x, {ID}, l0.x",
        f"uav_raw_store_id(0) mem, r0.x, {ID}",
    )
    result = ilref.compile(compute(64, *store)).run(groups=1, uav0=np.zeros(67, np.int32), engine=engine)
    assert result["uav0"].tolist() == [*range(64), 63, 63, 63]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("height", [0, 1, 3, 4, 9])
def test_a_transposed_store_leaves_the_last_lane_s_word(engine, height):
    place = f"iand r0.x, {ID}, l0.x", f"ushr r0.y, {ID}, l0.y", "imad r0.x, r0.x, l0.z, r0.y"
    kernel = ilref.compile(compute(64, f"dcl_literal l0, 15, 4, {height}, 0", *place, f"mov g[r0.x].x, {ID}"))
    expected = rows(160)
    for lane in range(64):
        expected[lane % 16 * height + lane // 16, 0] = lane
    assert np.array_equal(kernel.run(groups=1, g=rows(160), engine=engine)["g"], expected)


@pytest.mark.parametrize(
    ("body", "shows"),
    [
        (f"iadd g[{ID}], g[{ID}], g[{ID}]", False),
        (f"ishl r0.x, {ID}, l0.x\nmov g[r0.x], r0.x\nmov g[r0.x+1], r0.x", False),
        (f"ishl r0.x, {ID}, l0.x\nmov g[r0.x], r0.x\nmov g[r0.x+2], r0.x", True),
        (f"mov g[{ID}], g[{ID}+1]", True),
    ],
)
def test_lanes_that_keep_to_their_own_words_need_no_lockstep(body, shows):
    launcher = ilref.compile(compute(64, "dcl_literal l0, 1, 1, 1, 1", body)).launcher("il")
    program = Launch(launcher, {"g": rows(1)}, Options(groups=1)).engines.program
    assert bool(order_shows_in(program, False)) == shows


def double_natively(count):
    source = compute(1, *["iadd g[0], g[0], g[0]"] * count)
    assert ilref.compile(source).run(groups=1, g=rows(1) + 1, engine="native")["g"][0, 0] == 1 << count


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_compilation_can_compile(monkeypatch):
    inside, prepared = threading.Event(), host._prepared

    def slowly(*arguments):
        inside.set()
        threading.Event().wait(0.2)
        return prepared(*arguments)

    monkeypatch.setattr(host, "_prepared", slowly)
    (thread := threading.Thread(target=double_natively, args=(2,))).start()
    inside.wait(60)
    (child := multiprocessing.get_context("fork").Process(target=double_natively, args=(3,), daemon=True)).start()
    thread.join()
    child.join(120)
    child.kill()
    assert child.exitcode == 0
