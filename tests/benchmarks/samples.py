"""Describes a launch of someone else's kernel. The source is not part of ilref: it is in a folder of checkouts."""

import re
from typing import NamedTuple

import numpy as np

import ilref

i, u = np.int32, np.uint32
ALIGNMENT = 4096
RAW_STRING_MARK = re.compile(r'(?m)^(R"\(|\)")$')  # Around a file that a host in C++ includes as a string.


class Local(int):
    """The bytes of a `__local` argument."""


class ByValue(np.ndarray):
    """A vector or a structure, which unlike an array does not become a buffer."""


def by_value(array):
    return array.view(ByValue)


def is_buffer(argument):
    return isinstance(argument, np.ndarray) and not isinstance(argument, ByValue)


class Sample(NamedTuple):
    name: str
    path: str  # Of the OpenCL C, in the folder of checkouts.
    entry: str
    sizes: tuple  # Global and local.
    arguments: tuple
    defines: dict | None = None  # The macros that its host program gives.
    consumes: tuple = ()  # The numbers of the arguments that a run uses up, and that are filled again before the next.
    unordered: tuple = ()  # Those of the queues that work-items fill in any order.
    is_repeatable: bool = True  # Or else its last bits depend on the order in which groups run.
    headers: str = "."  # The folder to include from, beside the source.
    flags: tuple = ()  # More options for every compiler.
    hidden: tuple = ()  # Extensions that only some sides have, and that would give those other code to compile.
    preceded_by: tuple = ()  # The files, from the source's folder, that the host joins in front of it.

    def source(self, folder):
        macros = "".join(f"#define {name} {body}\n" for name, body in (self.defines or {}).items())
        macros += "".join(f"#undef {name}\n" for name in self.hidden)
        path = folder / self.path
        files = *(path.parent / name for name in self.preceded_by), path
        return macros + RAW_STRING_MARK.sub("", "\n".join(file.read_text(errors="replace") for file in files))

    def options(self, folder):
        return ["-I", str(((folder / self.path).parent / self.headers).resolve()), *self.flags]

    def binary(self, folder):
        """What AMD's compiler made of the source, if the checkout has it."""
        path = (folder / self.path).with_suffix(".bin")
        return path if path.exists() else None

    def for_ilref(self, folder):
        binary = self.binary(folder)
        return binary.read_bytes() if binary else self.source(folder)

    def load(self, data, folder):
        return ilref.load(data, name=self.entry, options=self.options(folder) if isinstance(data, str) else ())


def sampler(suite, folder):
    """`kernel` is a file and a function, with a colon between them."""

    def sample(name, kernel, sizes, *arguments, **more):
        path, entry = kernel.split(":")
        return Sample(f"{suite}-{name}", f"{folder}/{path}", entry, sizes, arguments, **more)

    return sample


def same_constants(kernel):
    """Options for a peer. It takes `0.5` for a double even where AMD's compiler and ilref have none, and is slower."""
    has_doubles = re.search(r"(?m)^\s*(f2d|d2f|d_?(add|mul|mad|fma|div))\b", "\n".join(kernel.source_lines))
    return [] if has_doubles else ["-cl-single-precision-constant"]


class Inputs:
    """Each group has its own, so that it gets the same numbers when it runs alone."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def floats(self, count, dtype=np.float32):
        return self.rng.uniform(0.05, 0.95, count).astype(dtype)

    def words(self, count, below=256):
        return self.rng.integers(0, below, count, u)

    def ints(self, count, below):
        return self.rng.integers(0, below, count, i)


def zeros(count, dtype=np.float32):
    return np.zeros(count, dtype)


def aligned_copies(arguments):
    """OpenCL takes it that a buffer is aligned for its widest type. On a page, all sides meet the caches alike."""

    def aligned(argument):
        room = np.empty(argument.nbytes + ALIGNMENT, np.uint8)
        array = room[-room.ctypes.data % ALIGNMENT :][: argument.nbytes].view(argument.dtype).reshape(argument.shape)
        array[...] = argument
        return array

    return [aligned(argument) if is_buffer(argument) else argument for argument in arguments]
