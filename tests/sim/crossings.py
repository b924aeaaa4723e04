"""Generates OpenCL C in which one wavefront's work-items pass words to each other, inside branches and loops."""

import random

import numpy as np

_MEMORIES = "room[{}]", "room[{}]", "data[get_group_id(0) * 4096 + {}]", "own[({}) % 5]"
_DEEPEST = 3


class Crossings:
    """No two work-items store to one word at once, so lockstep leaves one answer. Some accesses stray."""

    def __init__(self, seed):
        self._random = choices = random.Random(seed)
        self.source = f"""kernel void run(global uint *data, global uint *out, local uint *room, uint n) {{
            uint own[5] = {{0}}, id = get_global_id(0), me = get_local_id(0), total = id * 77;
            {self._block(0, [], parted=False)}
            {self._block(0, [], parted=False)}
            out[id] = total + room[me] + room[me + 64] + own[me % 5];
        }}"""
        arrays = np.arange(8192, dtype=np.uint32) * 5, np.zeros(128, np.uint32)
        arguments = [*arrays, choices.choice([600, 4096]), choices.choice([0, 3, 11])]
        self.launch = {"global_size": 128, "local_size": 64, "arguments": arguments}

    def _own_place(self, counters):
        number = self._random.randrange(64)
        start = self._random.choice(["me", f"(me ^ {number})", f"((id + {number}) & 63)", "me * 2", "(63 - me)"])
        return f"{start} + {self._random.choice([0, number, 64, 'n', *counters, *(f'{k} * 64' for k in counters)])}"

    def _any_place(self, counters):
        return self._random.choice([*[self._own_place(counters)] * 4, "(total & 63)", "me / 2", "3", *counters])

    def _block(self, depth, counters, parted):
        """`counters` are those that all work-items share."""
        return "\n".join(self._statement(depth, counters, parted) for _ in range(self._random.randint(1, 3)))

    def _statement(self, depth, counters, parted):
        kind, choice = self._random.random(), self._random.choice
        if kind < 0.25 and depth < _DEEPEST:
            return self._loop(depth, counters, parted)
        if kind < 0.45 and depth < _DEEPEST:
            tests = f"me < {self._random.randrange(64)}", "me == 0", "me & 1", "total & 4"
            then, otherwise = (self._block(depth + 1, counters, parted=True) for _ in range(2))
            test = choice([*tests, *(f"me >= {k}" for k in counters)])
            return f"if ({test}) {{\n{then}\n}} else {{\n{choice([otherwise, ''])}\n}}"
        if kind < 0.5 and not parted:
            return "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        read, written = (choice(_MEMORIES).format(place(counters)) for place in (self._any_place, self._own_place))
        return choice([f"total = total * 3 + {read};", f"{written} += total ^ {read};", f"{written} = total + me;"])

    def _loop(self, depth, counters, parted):
        k, bound = f"k{depth}", self._random.choice([self._random.randrange(5), "n", *counters])
        strided = f"{k} = me; {k} < get_local_size(0) + 9; {k} += 40"
        head = self._random.choice([*[f"{k} = 0; {k} < {bound}; {k}++"] * 3, f"{k} = 8; {k} > 0; {k} /= 2", strided])
        body = self._block(depth + 1, counters if head is strided else [*counters, k], parted or head is strided)
        return f"for (uint {head}) {{\n{body}\n}}"
