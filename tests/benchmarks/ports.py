"""Measures ports: their length beside the OpenCL C that the IL came from, and the time that they take to write.

Usage: python -m tests.benchmarks.ports [--suites FOLDER] [FILE ...]
"""

import argparse
import re
import statistics
from itertools import pairwise
from pathlib import Path
from time import process_time

import ilref
from ilref.loading import programs
from tests.kernels import pixel
from tests.port.tools import tokens


def own_tokens(source, entry):
    """Of one kernel, with the functions, macros and tables that it names. The file may have other kernels."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", source.replace("\\\n", " "))
    parts = {name: tokens(text) for text, name in re.findall(r"(?m)^\s*(#\s*define\s+(\w+).*)", code)}
    words, depth = [], 0
    for word in tokens(re.sub(r"(?m)^\s*#.*", "", code)):
        words.append(word)
        depth += (word == "{") - (word == "}")
        if depth == 0 and (word == ";" or (word == "}" and "(" in words[: words.index("{")])):
            names = [a for a, b in pairwise(words) if b in "([=;" and re.match(r"[A-Za-z]\w*$", a)]
            names = [name for name in names if "work_group_size" not in name]
            parts[(names[-1] if words[0] == "typedef" else names[0]) if names else ""], words = words, []
    wanted = [entry]
    for name in wanted:
        wanted += [word for word in dict.fromkeys(parts[name]) if word in parts and word not in wanted]
    return sum(len(parts[name]) for name in wanted)


def ratios(folder):
    for binary in sorted(folder.glob("*/*_Kernels.bin")):
        data, source = binary.read_bytes(), binary.with_suffix(".cl").read_text(errors="replace")
        for program in programs(data):
            try:
                port = ilref.load(data, name=program.name).port()
                yield len(tokens(port.source)) / own_tokens(source, program.name), program.name
            except (ilref.Error, KeyError) as fault:
                print(f"{binary.parent.name} {program.name} is left out: {fault!s:.80}")


def seconds(kernel):
    start = process_time()
    kernel.port()
    return process_time() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--suites", type=Path, help="a folder with a checkout of Multi2Sim/m2s-bench-amdsdk-2.5-src")
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    if options.suites:
        found = sorted(ratios(options.suites / "m2s-bench-amdsdk-2.5-src"))
        print(
            f"{len(found)} kernels: the median port has {statistics.median(x for x, _ in found):.2f} times the tokens"
        )
        print(", ".join(f"{name} {ratio:.1f}" for ratio, name in found))
    times = []
    for path in options.files:
        try:
            times.append(seconds(ilref.load(path.read_bytes())))
        except ilref.Error:
            continue
    if times:
        print(f"{len(times)} files: median {1e3 * statistics.median(times):.0f} ms, most {1e3 * max(times):.0f} ms")
    step = ["mad r0, r0, cb0[0], r0.yzwx", "if_logicalnz r0.x", "add r1, r1, r0", "endif"]
    for count in (100, 1000, 10000):
        kernel = ilref.compile(pixel("dcl_cb cb0[1]", "mov r0, cb0[0]", *step * (count // 4), "add o0, r0, r1"))
        print(f"{count:,} lines: {1e3 * seconds(kernel):.0f} ms")


if __name__ == "__main__":
    main()
