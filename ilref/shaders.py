"""What is done with a vertex shader and a pixel shader together."""

from collections.abc import Sequence

from ilref.containers import gsh
from ilref.containers.gsh.blocks import File
from ilref.containers.gx2.checks import unlinked
from ilref.containers.gx2.derive import derived_header
from ilref.containers.gx2.header import Header
from ilref.containers.gx2.schema import MODES, SCHEMAS
from ilref.containers.gx2.usage import Usage
from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.isa.usage import stage_of
from ilref.kernel import CompiledKernel, Kernel, compile


def to_gsh(*kernels: Kernel, align: bool = False) -> bytes:
    """A Wii U shader file. IL is compiled for `latte`, and a shader with no header gets one that suits its code."""
    if not kernels:
        raise error("bad-argument", "a .gsh file needs at least one shader")
    data, mismatches = packed_shaders([("", _for_latte(kernel)) for kernel in kernels], align)
    if mismatches:
        raise Error(*(Diagnostic("error", m.code, m.message, suggestion=m.suggestion) for m in mismatches))
    return data


def _for_latte(kernel: Kernel) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise wrong_type("a shader", "a Kernel from `compile`, `assemble` or `load`", kernel)
    if isinstance(kernel, CompiledKernel) and kernel.target != gsh.TARGET:
        return compile("\n".join(kernel.source_lines), gsh.TARGET, bool(kernel.passes))
    return kernel


def packed_shaders(
    named: Sequence[tuple[str, Kernel]], align: bool = False, layout: File | None = None
) -> tuple[bytes, list[Diagnostic]]:
    """The file, and a warning for each way in which a pair does not fit together."""
    kernels = [kernel for _, kernel in named]
    if stray := next((kernel for kernel in kernels if kernel.chip.family != "r700"), None):
        message = f"a .gsh file holds code for the Wii U, and this is for {stray.target}"
        raise error("wrong-chip", message, suggestion="use the target latte")
    headers = [None if name.startswith(gsh.HEADERLESS) else _header(kernel) for name, kernel in named]
    by_stage = {header.stage: (header, kernel) for header, kernel in zip(headers, kernels, strict=True) if header}
    mismatches = _pair_up(*by_stage["vs"], *by_stage["ps"]) if len(by_stage) == len(kernels) == 2 else []
    shaders = [
        gsh.Shader(name or "this program", header, kernel.binary)
        for (name, kernel), header in zip(named, headers, strict=True)
    ]
    return gsh.write(shaders, align, layout), mismatches


def _header(kernel: Kernel) -> Header | None:
    stage = stage_of(kernel.code)
    return kernel.header or (derived_header(stage, kernel.code) if stage in SCHEMAS else None)


def _pair_up(vertex: Header, vertex_kernel: Kernel, pixel: Header, pixel_kernel: Kernel) -> list[Diagnostic]:
    """The GPU has one mode for both shaders, so a derived header that has no use for one takes its partner's."""
    found = list(unlinked(vertex, pixel, pixel_kernel.code))
    usages = Usage(vertex_kernel.code), Usage(pixel_kernel.code)
    if any(usage.block_rows for usage in usages):
        if any(usage.file_rows for usage in usages):
            found.append("one shader reads uniform blocks and the other the constant file, and the GPU has one mode")
        for header, kernel, usage in zip((vertex, pixel), (vertex_kernel, pixel_kernel), usages, strict=True):
            if not kernel.header and not usage.file_rows:
                header.set("MODE", "", MODES.index("UniformBlock"))
    return [Diagnostic("warning", "unlinked-pair", message) for message in found]
