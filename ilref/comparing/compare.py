"""The trials of a comparison."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from ilref.comparing import tracing
from ilref.comparing.hazards import MOST_SANITIZED, hazards, is_from_c
from ilref.comparing.inputs import Inputs
from ilref.comparing.pairing import SIZES, Launch, Pairing, request_of, sized
from ilref.comparing.report import Comparison, Difference, distances
from ilref.errors import Diagnostic, Error, error
from ilref.ir import ops
from ilref.ir.attributes import LANES, Fetch
from ilref.ir.memory import Memory, memory_named
from ilref.ir.uses import Use, Uses
from ilref.kernel import Kernel
from ilref.loading import load
from ilref.sim.launch import Result
from ilref.sim.ports.port import Port
from ilref.sim.signature import Parameter

MOST_TRIALS = 10_000
_MADE_UP_ITERATIONS = 100_000  # Made-up inputs often keep a loop going, so it is given up sooner.
_MOST_READS = 12
_GIVING_UP = ("endless-loop", "missed-barrier")


def _kernel(program: Kernel | Port | str | bytes) -> Kernel:
    if isinstance(program, Port):
        if program.language != "opencl":
            raise error("bad-argument", f"ilref reads OpenCL C, and so cannot compare a {program.language} port")
        return load(program.source, options=program.options)
    return program if isinstance(program, Kernel) else load(program)


def compare(
    first: Kernel | Port | str | bytes,
    second: Kernel | Port | str | bytes,
    /,
    *,
    trials: int = 8,
    seed: int = 0,
    ulps: float = 0,
    arguments: Mapping[str, object] | None = None,
    **launch: object,
) -> Comparison:
    """Runs both on the simulator. `launch` has sizes and bindings as for `Kernel.run`, and the rest is made up.

    Each is a kernel, an OpenCL port, or anything that `load` reads. The result is true if no float is more than
    `ulps` from its counterpart, and all else is the same.
    """
    for name, value, least, most in (("trials", trials, 1, MOST_TRIALS), ("seed", seed, 0, 2**64)):
        if not isinstance(value, Integral) or not least <= value <= most:
            raise error("bad-argument", f"{name} must be a whole number from {least} to {most:,}, not {value!r:.40}")
    if not isinstance(ulps, Real) or not ulps >= 0:
        raise error("bad-argument", f"ulps must be a number that is 0 or more, not {ulps!r:.40}")
    kernels = _kernel(first), _kernel(second)
    # The launch is stated in the terms of the IL, if one kernel has only those.
    is_swapped = bool(kernels[0].description) and not kernels[1].description
    found = _Trials(*kernels[:: -1 if is_swapped else 1], {**launch, **(arguments or {})}, ulps).run(trials, seed)
    if is_swapped and found.worst:
        found.worst.first, found.worst.second = found.worst.second, found.worst.first
    return found


class _Trials:
    def __init__(self, first: Kernel, second: Kernel, given: Launch, ulps: float) -> None:
        limit = given.pop("max_iterations", None)
        self.first, self.second, self.found = first, second, Comparison(ulps)
        self.has_written = False
        self.sizes, self.grid = sized(first, given)
        given = {name: value for name, value in given.items() if name not in SIZES}
        self.pairing = Pairing(first, second, given)
        only_theirs = {each.name for each in self.pairing.theirs} - {each.name for each in self.pairing.ours}
        only_theirs -= first.launcher("il").requirements.names
        self.given = {
            self.pairing.homes.get(name, name) if name in only_theirs else name: value for name, value in given.items()
        }
        self.given = {name: value for name, value in self.given.items() if name not in only_theirs}
        covered = {*self.given, *first.defaults, *(x.binding for x in first.symbols if x.name in given)}
        self.open = [each for each in self.pairing.ours if each.name not in covered and self._is_wanted(each)]
        exported = {node.attrs for node in first.ir.instructions() if node.op is ops.EXPORT}
        self.blank = {output.name for output in first.launcher("il").requirements.exports - exported}
        self.is_random = any(each.read and each.kind not in ("sampler", "local", "output") for each in self.open)
        self.options: Launch = {"max_iterations": limit or _MADE_UP_ITERATIONS} if limit or self.is_random else {}

    def _is_wanted(self, parameter: Parameter) -> bool:
        """`R0` is the position unless it is bound, which it is only if an OpenCL kernel takes it as an array."""
        is_taken = self.pairing.is_mixed and parameter.name in self.pairing.homes.values()
        return parameter.required or (parameter.kind == "register" and (parameter.name != "R0" or is_taken))

    def run(self, trials: int, seed: int) -> Comparison:
        found, stopped, strayed, is_sanitized = self.found, list[Error](), 0, False
        for trial in range(trials if self.is_random else 1):
            inputs, uses = Inputs(self.grid, seed, trial), None if self.first.description else self.first.uses
            values = {each.name: inputs.value(each, uses) for each in self.open} | self.given
            try:
                ours = self._run(self.first, self.sizes, values)
            except Error as fault:
                if fault.diagnostics[0].code not in _GIVING_UP or not self.is_random:
                    raise
                stopped.append(fault)
                continue
            strayed += (strays := bool(_strays(ours)))
            launch = self.pairing.second_launch(self.sizes, self.grid, values)
            try:
                theirs = self._run(self.second, *launch)
            except Error as fault:
                if fault.diagnostics[0].code not in _GIVING_UP:
                    raise
                found.failure = f"In trial {trial + 1}, only one kernel finishes: {fault.diagnostics[0].message}."
                break
            self._hold(ours, theirs, trial, strays, values)
            if is_from_c(self.second) and not strays and not found.failure:
                faults = _strays(theirs) or ([] if is_sanitized else self._hazards(values, launch))
                is_sanitized = True
                if faults:
                    place = f"line {faults[0].line}: {faults[0].message}"
                    found.failure = f"In trial {trial + 1}, the OpenCL C has a fault of its own, at {place}."
        if self.open and found.trials and not (self.has_written or found.worst or found.failure):
            found.failure = "Neither kernel wrote anything new, so nothing was checked. Give their sizes yourself."
        if stopped and not (found.trials or found.failure):
            stopped[0].diagnostics[0].suggestion = "the inputs were made up; give those that bound its loops"
            raise stopped[0]
        found.notes += [f"{len(stopped)} of the trials did not end, and were left out."] * bool(stopped)
        advice = "which a port assumes that it does not. Give its sizes and indexes yourself."
        found.notes += [f"In {strayed} of the trials the kernel went out of range, {advice}"] * bool(strayed)
        if found.worst:
            self._explain(found.worst)
            found.notes += self._races(found.worst)
        return found

    def _hazards(self, values: Launch, launch: tuple[Launch, Launch]) -> list[Diagnostic]:
        """Those of the second kernel, of kinds that the first has not. No device of today promises lockstep."""
        if self.grid.work_items > MOST_SANITIZED:
            self.found.notes.append(f"Races are looked for only in launches of up to {MOST_SANITIZED:,} work-items.")
            return []
        found = hazards(self.second, *launch, lockstep=False)
        old = {each.code for each in hazards(self.first, self.sizes, values, lockstep=True)} if found else set()
        shared = [each.message for each in found if each.code in old]
        self.found.notes += [f"Both kernels have a fault that may show on a device: {text}." for text in shared[:1]]
        return self.second.placed([each for each in found if each.code not in old])

    def _run(self, kernel: Kernel, sizes: Launch, values: Launch) -> Result:
        return kernel.run(**sizes, **self.options, arguments=values)  # type: ignore[arg-type]

    def _hold(self, ours: Result, theirs: Result, trial: int, strays: bool, values: Launch) -> None:
        found, compared = self.found, False
        types = {each.name: each.type for each in self.pairing.ours}
        homes = {name: name for name in theirs} | self.pairing.homes
        pairs = {home: name for name, home in homes.items() if name in theirs and home in ours}
        written = {each.name for each in self.pairing.ours if each.written}
        if lacking := sorted(written & ours.keys() - pairs.keys() - self.blank):
            raise error("bad-binding", f"only one of the kernels has the result {lacking[0]}")
        written |= {homes[each.name] for each in self.pairing.theirs if each.written and each.name in homes}
        for name in sorted(written & pairs.keys()):
            a, b = np.ascontiguousarray(ours[name]), np.ascontiguousarray(theirs[pairs[name]])
            if a.nbytes != b.nbytes:
                raise error("bad-binding", f"{name} has {a.nbytes:,} bytes in one kernel and {b.nbytes:,} in the other")
            is_own_type = name in self.given or a.shape[-1] * a.itemsize % np.dtype(types[name]).itemsize
            a = a if is_own_type else a.view(types[name])
            b, compared = b.reshape(-1).view(a.dtype).reshape(a.shape), True
            self.has_written |= not _is_as_given(a, values.get(name))
            apart = distances(a, b)
            found.numbers, found.differing = found.numbers + a.size, found.differing + int(np.count_nonzero(apart))
            if apart.any():
                found.maps[name] = np.maximum(found.maps.get(name, apart), apart)
                index = tuple(map(int, np.unravel_index(apart.argmax(), a.shape)))
                here = Difference(name, index, a[index], b[index], float(apart[index]), trial, strays)
                here.launch = {**self.sizes, "arguments": values}
                found.worst = max(found.worst or here, here, key=self._badness)
        if not compared:
            raise error("bad-binding", "the kernels write nothing that can be compared")
        found.trials, found.inputs = found.trials + 1, found.inputs + self.grid.work_items

    def _badness(self, difference: Difference) -> tuple[bool, bool, float]:
        is_beyond = difference.ulps > self.found.allowed or difference.first.dtype.kind != "f"
        return is_beyond, not difference.strays, difference.ulps

    def _races(self, worst: Difference) -> list[str]:
        """Where work-items race, two right kernels may differ."""
        if self.grid.work_items > MOST_SANITIZED:
            return []
        warnings = self.first.run(**worst.launch, **self.options, sanitize=True).warnings  # type: ignore[arg-type]
        races = [warning for warning in warnings if warning.code == "data-race"]
        return [f"On those inputs the kernel has a race at line {x.line}, so it has no one result." for x in races[:1]]

    def _explain(self, worst: Difference) -> None:
        values, grid, description = worst.launch["arguments"], self.grid, self.first.description
        assert isinstance(values, dict)
        names = [each.name for each in self.pairing.ours]
        memories = (
            {
                description.memory(k): name
                for k, name in enumerate(names)
                if self.pairing.ours[k].kind != "value" and self.pairing.ours[k].kind != "sampler"
            }
            if description
            else {}
        )
        memory = next((x for x, name in memories.items() if name == worst.name), None) or memory_named(worst.name)
        rows, columns = grid.layout(quads=False)
        shape = self.found.maps[worst.name].shape
        if self.pairing.ours[names.index(worst.name)].kind == "output":
            item: int | None = worst.index[0] * columns + worst.index[1]
        else:
            byte = int(np.ravel_multi_index(worst.index, shape)) * worst.first.itemsize
            item = tracing.writer(request_of(self.first, self.sizes, values), grid, memory, byte)
        worst.reads = [
            f"{x.name} = {values[x.name]}"
            for x in self.pairing.ours
            if x.kind == "value" and np.size(values[x.name]) <= 4
        ]
        if item is None or item >= rows * columns:
            return
        worst.work_item = grid.describe(*divmod(item, columns), quads=False)
        request = request_of(self.first, self.sizes, values)
        uses, reads = Uses(request.launcher.program), tracing.reads(request, grid, item)
        texts = [_described(read, uses, memories, bool(description)) for read in reads]
        worst.reads += list(dict.fromkeys(filter(None, texts)))
        if len(worst.reads) > _MOST_READS:
            worst.reads[_MOST_READS:] = [f"and {len(worst.reads) - _MOST_READS} more"]


def _strays(result: Result) -> list[Diagnostic]:
    return [warning for warning in result.warnings if warning.code == "out-of-range"]


def _is_as_given(result: np.ndarray, given: object) -> bool:
    return isinstance(given, np.ndarray) and result.tobytes() == given.tobytes()


def _described(read: tracing.Read, uses: Uses, names: Mapping[Memory, str], is_opencl: bool) -> str:
    node, words = read.node, np.array(read.words, np.uint32)
    kinds = [uses.used_as(result) for result in node.results]
    if len(words) % 2 == 0 and all(Use.DOUBLE in kind for kind in kinds):
        texts = list(map(str, words.view(np.float64)))
    else:
        views = (np.float32 if Use.FLOAT in kind else np.int32 if Use.SIGNED in kind else np.uint32 for kind in kinds)
        texts = [str(word.view(view)) for word, view in zip(words, views, strict=True)]
    if isinstance(node.attrs, Fetch) and (image := node.attrs.image):
        place = np.array(read.place[:2], np.uint32).view(np.float32 if node.op.arg_types[0] == "f32" else np.int32)
        return f"{names.get(image, image)} at ({place[0]}, {place[1]}) = {', '.join(texts)}"
    access = node.access
    if is_opencl and access.memory not in names:
        return ""
    byte = read.place[0] * access.stride + access.offset + access.components[0] * access.size
    lanes = "".join(LANES[k] for k in access.components)
    where = f"[{read.place[0]}].{lanes}" if access.stride == 16 and not access.offset else f" at byte {byte}"
    return f"{names.get(access.memory, access.memory)}{where} = {', '.join(texts)}"
