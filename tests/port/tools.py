"""Outside compilers for ports, and ways to run one."""

import ctypes
import importlib.util
import random
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

import ilref
from ilref.examples import picked
from ilref.sim.values import parse_value, parse_values
from ilref.spec.store import records
from tests.generated import _Writer

SHADER_STAGES = {"ps": "frag", "vs": "vert", "cs": "comp"}


def tokens(source):
    """Of C, without comments and pragmas."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/|#pragma.*", "", source)
    return re.findall(r"[\w.]*\d[\w.]*|\w+|<<=|>>=|[-+*/%&|^<>=!]=|\+\+|--|<<|>>|&&|\|\||->|\S", code)


def glsl_faults(source, stage):
    command = ["glslangValidator", "--stdin", "-S", SHADER_STAGES[stage]]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode else ""


@cache
def _nvrtc():
    (folder,) = importlib.util.find_spec("nvidia.cuda_nvrtc").submodule_search_locations
    for library in sorted(Path(folder).glob("lib/libnvrtc-builtins.so*")):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(next(Path(folder).glob("lib/libnvrtc.so*"))))


def cuda_faults(sources):
    """Several are built at once, each in a namespace, because starting the compiler is most of the cost."""
    parts = (source.replace('extern "C" ', "") for source in sources)
    text = "".join(f'namespace port{k} {{\n#line 1 "port{k}"\n{part}}}\n' for k, part in enumerate(parts))
    nvrtc, program, size = _nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"ports.cu", 0, None, None)
    options = [b"--ftz=true", b"--fmad=false", b"--dopt=on", b"-w"]
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return log.value.decode() or "failed" if failed else ""


def differing(ours, theirs, tolerance=0.0):
    """The names of the results whose words differ. Any NaN equals any other."""
    found = []
    for name in theirs:
        a, b = (np.ascontiguousarray(result[name]).reshape(-1).view(np.uint8) for result in (ours, theirs))
        same = a == b
        for kind in (np.float32, np.float64):
            size = np.dtype(kind).itemsize
            if a.size % size == 0:
                x, y = a.view(kind), b.view(kind)
                with np.errstate(all="ignore"):
                    near = abs(x - y) <= tolerance * np.maximum(1, abs(y)) if tolerance else False
                same = same | np.repeat((np.isnan(x) & np.isnan(y)) | near, size)
        found += [name] * (not same.all())
    return found


def example_kernel(example):
    make = ilref.assemble if example.get("language") == "isa" else ilref.compile
    return make(example["source"], example.get("target"))


def unmet(example, port):
    """The keys of an example's expected results that its port does not give, within what the port says may differ."""
    result, found = port.run(**parse_values(example["run"])), []
    for name, text in example["expect"].items():
        expected = parse_value(text)
        actual = picked(result, name, expected.dtype)
        tolerance = max(example.get("tolerance", 0), 1e-6 if port.inexact else 0)
        found += [f"{name}: {actual.tolist()}, not {text}"] * bool(differing({0: actual}, {0: expected}, tolerance))
    return found


class _InRange(_Writer):
    """A port assumes that its accesses are in range, and one kind of generated load is not."""

    def emit(self, mnemonic, *operands):
        if mnemonic.startswith("srv_raw_load"):
            super().emit("iand", operands[1], operands[1], self.literal(255))
        super().emit(mnemonic, *operands)


def generated(seed):
    """A program, and the chip that it is for."""
    target = ("cypress", "rv770", "cayman", "rv670")[seed % 4]
    return _InRange(random.Random(f"{seed} {target}"), target).program(), target


def portable_examples():
    """Those that run, and stay within what a port assumes."""
    return [
        (f"{name}/{number}", example)
        for kind in ("instruction", "isa", "register", "modifier")
        for name, record in records(kind).items()
        for number, example in enumerate(record.get("examples", ()))
        if "expect" in example and "fails" not in example and "out-of-range" not in example.get("warns", ())
    ]
