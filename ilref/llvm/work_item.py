"""A compute kernel as the LLVM function of one work-item, for AMD's GCN back end."""

from __future__ import annotations

import math

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Access, Input, Variable
from ilref.ir.memory import IMMEDIATE, Kind, Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program
from ilref.llvm.arithmetic import compute, constant
from ilref.llvm.atomics import retried_update
from ilref.llvm.writer import SCALARS, Slot, V, Writer

# GCN has an instruction for each of these, so they are not expanded.
INTRINSICS = {
    "RECIP_IEEE": "rcp.f32",
    "RECIPSQRT_IEEE": "rsq.f32",
    "SQRT_IEEE": "sqrt.f32",
    "EXP_IEEE": "exp2.f32",
    "LOG_IEEE": "log.f32",
    "SIN": "sin.f32",
    "COS": "cos.f32",
    "MUL": "fmul.legacy",
}
KEPT = frozenset({ops.INPUT, ops.FENCE, *map(ops.operation, INTRINSICS)})
_GLOBAL, _LOCAL, _CONSTANT, _PRIVATE = (f"ptr addrspace({space})" for space in (1, 3, 4, 5))
_ATOMICS = {name: name for name in ("add", "sub", "min", "max", "umin", "umax", "and", "or", "xor", "xchg")}
_ATOMICS |= {"inc": "uinc_wrap", "dec": "udec_wrap"}
_IDS = {"local_id": "workitem", "group_id": "workgroup"}
_DEBUG_NODES = """!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!3}
!2 = distinct !DICompileUnit(language: DW_LANG_C, file: !4, emissionKind: DebugDirectivesOnly)
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DIFile(filename: "kernel.il", directory: "")
!5 = distinct !DISubprogram(name: "kernel", file: !4, type: !DISubroutineType(types: !{}), \
spFlags: DISPFlagDefinition, unit: !2)"""


class WorkItemFunction:
    """`text` is the module. The function takes a pointer for each of `parameters`, and checks no bounds."""

    def __init__(self, program: Program, sizes: dict[Memory, int]) -> None:
        """`program` is in primitives and `KEPT`. `sizes` has the bytes in each memory of a group or a work-item."""
        self.out, self._interface, self._sizes = Writer(), program.interface, sizes
        self.parameters: list[Memory] = []
        self._bases: dict[Memory, V] = {}
        self._globals: list[str] = []
        self._values: dict[Operand, V] = {}
        self._variables: dict[Variable, Slot] = {}
        self._block(program.body, {})
        self.text = self._module()

    def _module(self) -> str:
        size = self._interface.group_size
        most = math.prod(size) if size else min(self._interface.max_group_size or 256, 1024)
        attributes = f'"amdgpu-flat-work-group-size"="{most if size else 1},{most}" "amdgpu-no-implicitarg-ptr"'
        parameters = ", ".join(
            f"{self._bases[memory].type} align 256 {self._bases[memory].name}" for memory in self.parameters
        )
        function = self.out.function(f"amdgpu_kernel void @kernel({parameters})", "void").replace("#0", "#0 !dbg !5", 1)
        attributes = f'attributes #0 = {{ nounwind "denormal-fp-math-f32"="preserve-sign" {attributes} }}'
        return "\n".join([*self._globals, function, *self.out.declarations.values(), attributes, _DEBUG_NODES])

    def _operand(self, operand: Operand, kind: str = "u32") -> V:
        if isinstance(operand, int):
            return constant(operand, kind)
        return self.out.cast("bitcast", self._values[operand], SCALARS[kind])

    def _block(self, block: list[Node], labels: dict[ops.Operation, str]) -> None:
        out = self.out
        for node in block:
            first = len(out.lines)
            if isinstance(node, If):
                then, otherwise, done = out.fresh(), out.fresh(), out.fresh()
                out.lines.append(f"br {self._operand(node.condition, 'bool')}, label %{then}, label %{otherwise}")
                for label, arm in ((then, node.then), (otherwise, node.otherwise)):
                    self._placed(first, node.line)
                    out.start(label)
                    self._block(arm, labels)
                    first = len(out.lines)
                    out.lines.append(f"br label %{done}")
                out.start(done)
            elif isinstance(node, Loop):
                head, done = out.fresh(), out.fresh()
                out.fall_into(head)
                self._block(node.body, {ops.BREAK: done, ops.CONTINUE: head})
                first = len(out.lines)
                out.lines.append(f"br label %{head}")
                out.start(done)
            elif isinstance(node, Instruction) and node.op in labels:
                out.jump(labels[node.op])
            elif isinstance(node, Instruction):
                self._values.update(zip(node.results, self._instruction(node), strict=True))
            self._placed(first, node.line)

    def _placed(self, first: int, line: int) -> None:
        """Gives the instructions from `first` on their line of IL, which LLVM carries through to the listing."""
        place = f", !dbg !DILocation(line: {line}, scope: !5)"
        self.out.lines[first:] = [text if text.endswith(":") else text + place for text in self.out.lines[first:]]

    def _instruction(self, node: Instruction) -> list[V]:
        out, op = self.out, node.op
        args = [
            self._operand(arg, kind) for arg, kind in zip(node.args, op.args or ("u32",) * len(node.args), strict=True)
        ]
        match op:
            case _ if op.is_arithmetic:
                return [compute(out, op.name, args, cpu_flushes=True)]
            case _ if op.name in INTRINSICS:
                return [out.call(f"amdgcn.{INTRINSICS[op.name]}", args[0], *args)]
            case ops.GET:
                return [out.get(self._variable(node.variable))]
            case ops.SET:
                out.set(self._variable(node.variable), args[0])
            case ops.INPUT:
                return [self._input(node.having(Input))]
            case ops.LOAD | ops.STORE | ops.ATOMIC:
                return self._access(op, node.access, *args)
            case ops.FENCE:
                out.lines.append('fence syncscope("agent") acq_rel')
            case ops.BARRIER:
                out.lines.append('fence syncscope("workgroup") release')
                out.call("amdgcn.s.barrier", None)
                out.lines.append('fence syncscope("workgroup") acquire')
            case _:
                message = "LLVM has no GCN code for what the work-items of a wavefront share here"
                raise error("no-back-end", message, node.line)
        return []

    def _variable(self, variable: Variable) -> Slot:
        if variable not in self._variables:
            with self.out.at_entry():
                slot = Slot(self.out.value(V(_PRIVATE, ""), "alloca i32, addrspace(5)"), V("i32", ""))
                self.out.set(slot, 0)
            self._variables[variable] = slot
        return self._variables[variable]

    def _input(self, wanted: Input) -> V:
        name, lane = wanted
        if name == "timer":
            ticks = self.out.call("readcyclecounter", V("i64", ""))
            return self.out.cast("trunc", self.out.op("lshr", ticks, 32 * lane), "i32")
        if name not in _IDS or lane > 2:
            return constant(0, "u32")
        return self.out.call(f"amdgcn.{_IDS[name]}.id.{'xyz'[lane]}", V("i32", ""))

    def _base(self, memory: Memory) -> V:
        if memory not in self._bases:
            words = -(-self._sizes.get(memory, 0) // 4)
            if memory.scope == "item":
                with self.out.at_entry():
                    base = self.out.value(V(_PRIVATE, ""), f"alloca [{words} x i32], align 16, addrspace(5)")
            elif memory.scope == "group":
                self._globals.append(f"@{memory} = internal addrspace(3) global [{words} x i32] poison, align 16")
                base = V(_LOCAL, f"@{memory}")
            elif memory == IMMEDIATE:
                table = self._interface.immediate_constants
                values = f"[{len(table)} x i32] [{', '.join(f'i32 {word}' for word in table)}]"
                self._globals.append(f"@icb = internal addrspace(4) constant {values}, align 16")
                base = V(_CONSTANT, "@icb")
            else:
                self.parameters.append(memory)
                base = V(_CONSTANT if memory.kind is Kind.CONSTANTS else _GLOBAL, f"%{memory}")
            self._bases[memory] = base
        return self._bases[memory]

    def _access(self, op: ops.Operation, access: Access, index: V, *data: V) -> list[V]:
        out, base, element = self.out, self._base(access.memory), V(f"i{8 * access.size}", "")
        index = out.cast("zext", index, "i32" if base.type in (_LOCAL, _PRIVATE) else "i64")
        byte = out.op("add", out.op("mul", index, access.stride), access.offset)
        aligned = math.gcd(access.stride, access.offset, 16)
        if aligned < access.size:
            byte, aligned = out.op("and", byte, -access.size), access.size
        start, results = out.value(base, f"getelementptr i8, {base}, {byte}"), []
        for position, component in enumerate(access.components):
            pointer = out.value(base, f"getelementptr inbounds i8, {start}, i32 {component * access.size}")
            align = f"align {math.gcd(aligned, component * access.size)}"
            if op is ops.LOAD:
                results.append(out.cast("zext", out.value(element, f"load {element.type}, {pointer}, {align}"), "i32"))
            elif op is ops.STORE:
                out.lines.append(f"store {out.cast('trunc', data[position], element.type)}, {pointer}, {align}")
            else:
                results.append(self._atomic(access.update, pointer, *data))
        return results

    def _atomic(self, update: str, pointer: V, a: V, b: V) -> V:
        out = self.out
        scope = f'syncscope("{"workgroup" if pointer.type == _LOCAL else "agent"}")'
        if update in _ATOMICS:
            return out.value(a, f"atomicrmw {_ATOMICS[update]} {pointer}, {a} {scope} monotonic")
        if update == "cmpxchg":
            outcome = out.value(a, f"cmpxchg {pointer}, {a}, {b} {scope} monotonic monotonic", "{i32, i1}")
            return out.value(a, f"extractvalue {outcome}, 0")
        return retried_update(out, update, pointer, a, b, f"{scope} monotonic")
