"""Short ways to write the kernels of tests."""

import numpy as np

ENGINES = ("numpy", "native")
LEVELS = ("il", "isa")
POSITION = "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__"


def resource(number, kind="2d,unnorm"):
    return f"dcl_resource_id({number})_type({kind})_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"


def pixel(*lines):
    """The body starts on line 4."""
    return "\n".join(["il_ps_2_0", POSITION, "dcl_output_generic o0", *lines, "end", ""])


def compute(size, *lines):
    """The body starts on line 3."""
    return "\n".join(["il_cs_2_0", f"dcl_num_thread_per_group {size}", *lines, "end", ""])


def rows(count):
    return np.zeros((count, 4), np.int32)


def same_bits(a, b):
    """NaN payloads aside."""
    a, b = (np.ascontiguousarray(x).reshape(-1).view(np.uint32) for x in (a, b))
    return bool(((a == b) | (np.isnan(a.view(np.float32)) & np.isnan(b.view(np.float32)))).all())
