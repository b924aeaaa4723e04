"""Tells OpenCL C from other text, without loading the compiler."""

import re

# With IL's comments, for a listing often quotes the C that it came from.
_NOT_CODE = re.compile(
    r"""//[^\n\r]*+|/\*.*?(?:\*/|\Z)|"(?>(?:[^"\\\n]|\\.)*)"?|(?<![^\n\r])[ \t]*+;[^\n\r]*+""", re.DOTALL
)
_INCLUDE = re.compile(r"""(?<![^\n\r\ufeff])[ \t]*+#[ \t]*+include[ \t]*+(["<])""")
_DEFINITION = re.compile(r"(?<![^\n\r\ufeff])(?:[ \t]*+typedef\s|[\w \t*]++\([^;(){}]*+\)\s*+\{)")
_MARK = re.compile(
    r"\b(?:__kernel(?:_exec)?|__global|get_global_id|kernel_exec)\b|\bkernel\s++(?:void|__attribute__)\b|\bvoid\s++kernel\s++\w"
)


def is_opencl(text: str) -> bool:
    if "kernel" not in text and "global" not in text:
        return False
    start = text[: first.end()] if (first := _MARK.search(text)) else ""  # Usually enough, and a small part.
    return any(_MARK.search(_NOT_CODE.sub(" ", part)) for part in (start, text))


def is_part_of_opencl(text: str) -> bool:
    """For text that is nothing else: it includes or defines things, and unlike a host program none of the system's."""
    included = set(_INCLUDE.findall(text))
    return included == {'"'} or (not included and bool(_DEFINITION.search(_NOT_CODE.sub(" ", text))))
