"""Names the formats that people bring and ilref does not read."""

import re

from ilref.errors import Error, error
from ilref.text import decoded

_UNPACK = "unpack it, and open the shader that is inside"
_COMPILE = "ilref starts from AMD IL, OpenCL C, or the machine code that a compiler made of this"
_MAGIC = {
    b"\x03\x02\x23\x07": ("SPIR-V", _COMPILE),
    b"\x07\x23\x02\x03": ("SPIR-V", _COMPILE),
    b"DXBC": ("Direct3D bytecode", _COMPILE),
    b"BC\xc0\xde": ("LLVM bitcode", "`llc -march=r600 -filetype=obj` makes an object that ilref reads"),
    b"FSHA": ("a Nintendo shader archive (.bfsha)", _UNPACK),
    b"FRES": ("a Nintendo model archive (.bfres)", _UNPACK),
    b"SHAB": ("a Nintendo shader archive (.sharcfb)", _UNPACK),
    b"BAHS": ("a Nintendo shader archive (.sharcfb)", _UNPACK),
    b"SARC": ("a Nintendo SARC archive", _UNPACK),
    b"Yaz0": ("a Yaz0-compressed file", _UNPACK),
    b"DVLB": ("a Nintendo 3DS shader", "its GPU has another instruction set"),
    b"PK\x03\x04": ("a ZIP archive", _UNPACK),
    b"\x1f\x8b\x08": ("a gzip file", _UNPACK),
    b"\x89PNG": ("a PNG picture", "bind it as a texture, as in `ilref draw pair.gsh i0=picture.png`"),
    b"%PDF": ("a PDF document", ""),
}
_TEXTS = [
    (re.compile(rf"^[ \t]*+(?:{pattern})", re.MULTILINE), title, advice)
    for pattern, title, advice in (
        (
            r"(?:ALU|Fetch) clause starting at \d|ALU\w*+ \d++, @\d",
            "LLVM's r600 assembly",
            "add -filetype=obj to the llc command, and open the object",
        ),
        (
            r"s_endpgm\b|[sv]_\w+_[biuf](?:16|32|64)\w*+[ \t]++[sv][\d\[]",
            "GCN assembly",
            "ilref reads listings for R600 to Cayman, and the IL of GCN kernels",
        ),
        (
            r"define [^\n@]{0,200}@[\w.]++\(|target triple = ",
            "LLVM IR",
            "`llc -march=r600 -filetype=obj` makes an object that ilref reads",
        ),
        (r"OpCapability\b", "SPIR-V assembly", _COMPILE),
        (r"\.target sm_\d", "PTX", _COMPILE),
        (r"!!ARB[vf]p", "an ARB program", _COMPILE),
        (r"[vpgc]s[_.][1-5][_.][0-4x][ \t\r]*+$", "Direct3D shader assembly", _COMPILE),
        (r"DCL (?:IN|OUT|TEMP)\[\d", "Mesa's TGSI", "R600_DEBUG=vs,ps also prints a hex dump, which ilref reads"),
        (r"shader: MESA_SHADER_", "Mesa's NIR", "R600_DEBUG=vs,ps also prints a hex dump, which ilref reads"),
        (r"#version \d|[^;/\n]{0,200}?\bgl_(?:Position|Frag[A-Z]\w++)", "GLSL", _COMPILE),
        (r"[^;/\n]{0,200}?: *+SV_(?:Target|TARGET|Position|POSITION)", "HLSL", _COMPILE),
    )
]
_SEARCHED = 1 << 18  # Characters.


def refusal(data: str | bytes) -> Error | None:
    if isinstance(data, str):
        return foreign_text(data)
    return foreign_file(data) or foreign_text(decoded(data[:_SEARCHED]))


def foreign_file(data: bytes) -> Error | None:
    return next((_refusal(*found) for magic, found in _MAGIC.items() if data.startswith(magic)), None)


def foreign_text(text: str) -> Error | None:
    return next((_refusal(*found) for pattern, *found in _TEXTS if pattern.search(text, 0, _SEARCHED)), None)


def _refusal(title: str, advice: str) -> Error:
    return error("wrong-input", f"this is {title}, which ilref does not read", suggestion=advice)
