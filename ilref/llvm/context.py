"""LLVM's one global context, which is not thread-safe."""

import os
import threading
from functools import cache

import llvmlite.binding as llvm

lock = threading.Lock()
# A fork waits for a compilation, or the child would have LLVM's state half changed and its locks held for good.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


@cache
def target(triple: str) -> llvm.Target:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(triple)


def parsed(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    return llvm.parse_assembly(
        f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n{text}'
    )
