"""LLVM's one global context, which is not thread-safe."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import llvmlite.binding as llvm

lock = threading.Lock()


def _hold() -> None:
    lock.acquire()
    llvm.ffi.lib._lock.__enter__()  # llvmlite's own, which any thread takes to free a kernel's code.


def _release() -> None:
    llvm.ffi.lib._lock.__exit__()
    lock.release()


# A fork waits for LLVM, or the child would have its state half changed and its locks held for good.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_release)


@contextmanager
def switched_on(*options: str) -> Iterator[None]:
    """LLVM's options hold for the whole process, so its other users, such as Numba, are kept out meanwhile."""
    with llvm.ffi.lib._lock:
        try:
            for option in options:
                llvm.set_option("", f"-{option}=true")
            yield
        finally:
            for option in options:
                llvm.set_option("", f"-{option}=false")


@cache
def target(triple: str) -> llvm.Target:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(triple)


def parsed(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    return llvm.parse_assembly(
        f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n{text}'
    )
