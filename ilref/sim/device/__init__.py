"""The OpenCL engine: prints the kernel as OpenCL C, with its guards, and runs it on a device."""

from __future__ import annotations

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.memory import EXPORTS, SHARED_REGISTERS, Memory
from ilref.ir.nodes import Instruction, Program, instructions, memories_written
from ilref.sim.device.buffers import homes_of
from ilref.sim.device.plan import FREE_GROUP, Plan, Variant
from ilref.sim.device.resident import Built, Resident
from ilref.sim.device.source import Source
from ilref.sim.device.unrolling import FEWEST_ITERATIONS
from ilref.sim.device.words import constant_end
from ilref.sim.devices import Device, choose
from ilref.sim.job import Job, Stray
from ilref.sim.native.totals import grains


class DeviceEngine:
    def __init__(self, program: Program) -> None:
        self.program = program
        nodes = list(program.instructions())
        self._doubles = any("f64" in (*node.op.arg_types, node.op.result_type) for node in nodes)
        self._divides = next((node for node in nodes if node.op.name in ("fdiv", "fsqrt")), None)
        used = {node.access.memory for node in instructions(program.body, *ops.ACCESSES)}
        self._buffers = {memory for memory in used if memory.scope == "launch"}
        shares = SHARED_REGISTERS in used or any(memory.scope == "group" for memory in used)
        self._has_groups = shares or any(node.op is ops.BARRIER for node in nodes)
        self._stored = memories_written(program.body)
        self._ends: dict[Memory, int] = {}
        for node in nodes:
            if end := constant_end(node):
                self._ends[node.access.memory] = max(end, self._ends.get(node.access.memory, 0))
        stores = (node for node in program.body if isinstance(node, Instruction) and node.op is ops.STORE)
        self._overwritten = {node.access.memory for node in stores if node.access.memory.kind in EXPORTS}
        self._grains = grains(program)
        self._built: dict[tuple[Device, Variant], Built] = {}

    def run(self, job: Job) -> list[Stray]:
        resident = self.place(job)
        strays = resident.launch()
        resident.download(job.buffers)
        return strays

    def place(self, job: Job) -> Resident:
        device, homes = choose(job.device), homes_of(job, self._buffers, self._stored)
        sizes = {memory: data.nbytes for memory, data in job.buffers.items()} | job.sizes
        items = job.rows * job.columns
        variant = Variant(
            job.columns if job.grouped or self._has_groups else 0,
            tuple(sorted(job.sizes.items())),
            tuple(sorted(homes.items())),
            frozenset(memory for memory, end in self._ends.items() if job.buffers[memory].nbytes < end),
            sum(job.buffers[memory].nbytes for memory in self._buffers) >= 1 << 31,
            not homes and not any(sizes[memory] % grain for memory, grain in self._grains.items()),
            job.max_iterations >= FEWEST_ITERATIONS,
            device.is_gpu and not self._has_groups and items < FREE_GROUP * device.handle.max_compute_units,
        )
        if (device, variant) not in self._built:
            self._built[device, variant] = self._build(device, variant)
        resident = Resident(device, self._built[device, variant], job)
        resident.upload(job.buffers)
        return resident

    def _build(self, device: Device, variant: Variant) -> Built:
        device.require(doubles=self._doubles)
        if self._divides and not (device.rounds_division or device.has_ptx or device.has_doubles):
            message = f"{device.name} cannot round a quotient or a square root correctly"
            raise error("device", message, self._divides.line, "use another device or engine")
        plan = Plan(self.program, variant, device)
        source = Source(plan)
        device.require(group=plan.group, local_bytes=source.local_bytes)
        facts = {"PTX": device.has_ptx, "DOUBLES": device.has_doubles, "DIVIDES": device.rounds_division}
        options = ["-w", *(f"-D{name}" for name, holds in facts.items() if holds)]
        options += ["-cl-fp32-correctly-rounded-divide-sqrt"] * device.rounds_division
        # Intel's CPU runtime vectorises some kernels with masks wrongly. PoCL has the plan's fences instead.
        options += ["-cl-opt-disable"] * (plan.is_masked and not device.is_gpu and not device.is_pocl)
        return Built(
            plan, device.kernel(source.text, "run", options), source.noted, self._overwritten - plan.homes.keys()
        )
