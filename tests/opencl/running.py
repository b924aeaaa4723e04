"""Compiles and runs a few lines of OpenCL C."""

import numpy as np

import ilref


def run(source, size=1, local=None, target=None, options=(), level="il", name=None, **arguments):
    kernel = ilref.compile(ilref.from_opencl(source, name, options, target), target)
    launch = {"global_size": size, "local_size": local, "level": level, "engine": "numpy"}
    return kernel.run(**launch, arguments=arguments)


def value(body, before="", dtype=np.int32, count=1, **options):
    """Runs statements that write `out`. `one` is 1, but not a constant."""
    kind = {"i4": "int", "u4": "uint", "i8": "long", "u8": "ulong", "f4": "float", "f8": "double"}[
        np.dtype(dtype).str[1:]
    ]
    source = f"{before}\nkernel void k(global {kind} *out, int one) {{\n{body}\n}}"
    found = run(source, out=np.zeros(count, dtype), one=1, **options)["out"].tolist()
    return found[0] if count == 1 else found


def errors(source, **options):
    try:
        ilref.from_opencl(source, **options)
    except ilref.Error as fault:
        return fault.diagnostics
    return []
