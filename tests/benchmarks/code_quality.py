"""Compares ilref's machine code with that of LLVM's r600 back end. Given a folder of IL, it measures that too.

python tests/benchmarks/code_quality.py [FOLDER]

Both compilers' machine code is decoded and counted by the same routine. LLVM runs its -O2 pipeline first, without loop
unrolling, which would count against it.
"""

import argparse
import hashlib
import io
import statistics
import subprocess
import sys
import time
import tracemalloc
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from paired_kernels import KERNELS, chacha, written

import ilref
from ilref.isa.flow import BRANCHES
from ilref.vliw.backend import selected_tasks, tight_bundle_bound
from ilref.vliw.bounds import queues
from ilref.vliw.constants import port_count
from ilref.vliw.graph import width

TARGETS = ("cypress", "cayman")
GROWTH = 10
MOST_CHOICES = 100
TYPED_LINES = range(400, 601)


class Straight(NamedTuple):
    name: str
    bundles: int
    bound: int
    tight_bound: int
    proof: str  # That it cannot come within 10% of `bound`, if there is one.


def llvm_machine_code(text, target):
    """LLVM ends the process when it meets something that it cannot compile, so this runs in one of its own."""
    import llvmlite.binding as llvm
    from elftools.elf.elffile import ELFFile

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("r600--").create_target_machine(cpu=target, opt=2)
    module = llvm.parse_assembly(f'target datalayout = "{machine.target_data}"\ntarget triple = "r600--"\n{text}')
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return ELFFile(io.BytesIO(machine.emit_object(module))).get_section_by_name(".text").data()


def counts(machine_code, target):
    stats = ilref.load(machine_code, target).stats
    return stats.alu_bundles, stats.gprs


def compare_with_llvm(target):
    print(f"{target:12}  bundles: ilref  LLVM   registers: ilref  LLVM")
    rows = {}
    for kernel in KERNELS:
        pair = written(kernel)
        command = [sys.executable, __file__, "--llvm", target]
        done = subprocess.run(command, input=pair.llvm.encode(), capture_output=True, timeout=120, check=False)
        if done.returncode:
            print(f"{kernel.__name__:12}  LLVM failed: {done.stderr.decode().strip()[-200:]}")
            continue
        ours, theirs = counts(ilref.compile(pair.il, target).binary, target), counts(done.stdout, target)
        rows[kernel.__name__] = ours[0], theirs[0], ours[1], theirs[1]
    rows["total"] = tuple(sum(row[column] for row in rows.values()) for column in range(4))
    for name, row in rows.items():
        print("{:12}{:16}{:6}{:19}{:6}".format(name, *row))
    print()


def timed(source):
    """The kernel, and the processor's seconds from IL to a listing."""
    start = time.process_time()
    kernel = ilref.compile(source)
    assert kernel.code and kernel.isa
    return kernel, time.process_time() - start


def measure_folder(folder):
    paths = sorted(folder.rglob("*.il"))
    seconds, typed, straight, longest = [], [], [], 0
    for path in paths:
        try:
            kernel, took = timed(path.read_bytes())
        except ilref.Error:
            continue
        seconds.append(took)
        typed += [took] * (len(kernel.source_lines) in TYPED_LINES)
        longest = max(longest, len(kernel.source_lines))
        if not any(cf.op in BRANCHES for cf in kernel.code.cf):
            bounds = kernel.compiled.bundle_bound, tight_bundle_bound(kernel.ir, kernel.chip)
            straight.append(Straight(path.name, kernel.stats.alu_bundles, *bounds, proof_of_miss(kernel)))
    print(f"{len(seconds)} of {len(paths)} programs compile to machine code")
    if seconds:
        print(f"compile time: median {1e3 * statistics.median(seconds):.0f} ms, longest {1e3 * max(seconds):.0f} ms")
        if typed:
            print(f"  {len(typed)} of about 500 lines: median {1e3 * statistics.median(typed):.0f} ms", end=", ")
            print(f"longest {1e3 * max(typed):.0f} ms")
        report_bound("all", straight)
        for half, title in enumerate(("tuned on", "held back")):
            report_bound(title, [row for row in straight if hashlib.md5(row.name.encode()).digest()[0] % 2 == half])
        report_misses(straight)
        report_growth(longest)


def report_bound(title, rows):
    print(f"{title}: {len(rows)} straight-line programs, {sum(row.bundles for row in rows)} bundles")
    for name in ("bound", "tight_bound"):
        over = sum(row.bundles > 1.1 * getattr(row, name) for row in rows)
        print(f"  {name} {sum(getattr(row, name) for row in rows)}: {over} are more than 10% over their own")
    print(f"  in {sum(row.tight_bound > 1.1 * row.bound for row in rows)}, tight_bound is more than 10% over bound")


def proof_of_miss(kernel):
    """Why no schedule of the selected operations comes within 10% of the bound, or nothing if that is not known."""
    bound = kernel.compiled.bundle_bound
    if kernel.stats.alu_bundles > 1.1 * bound:
        for arguments, tasks in product((busy_resources, slow_start), selected_tasks(kernel.ir, kernel.chip)):
            least, reason = max(arguments(tasks, kernel.chip), default=(0, ""))
            if least > 1.1 * bound:
                return f"at least {least}: {reason}"
    return ""


def busy_resources(tasks, chip):
    """Work for one resource, all of which must wait for so many bundles and be followed by so many."""
    for resource, (jobs, at_once) in queues(tasks, chip).items():
        for before, height in product({head for head, _ in jobs}, {height for _, height in jobs}):
            if count := sum(head >= before and tail >= height for head, tail in jobs):
                least = before + -(-count // at_once) + height - 1
                yield least, f"{count} {resource}, {at_once} in a bundle, after {before} and before {height - 1} more"


def slow_start(tasks, chip):
    """Tries every choice of constants for the first two bundles. One that has passed a port counts as copied."""
    ports = set().union(*(task.demand.ports for task in tasks))
    choices = [set(each) for each in combinations(ports, min(len(ports), port_count(chip.family)))]
    if len(choices) > MOST_CHOICES:
        return
    most = 0
    for first, second in product(choices, repeat=2):
        early = possible(tasks, set(), first)
        slots = [sum(task.slots for task in done) for done in (early, possible(tasks, early, first | second))]
        most = max(most, min(slots[1], width(chip) + min(slots[0], width(chip))))
    for height in {task.height for task in tasks}:
        if (count := sum(task.slots for task in tasks if task.height >= height)) > most:
            least = 2 + -(-(count - most) // width(chip)) + height - 1
            yield (
                least,
                f"{count} slots, of which the constant ports let {most} fill two bundles, before {height - 1} more",
            )


def possible(tasks, done, ports):
    """All that can be done by the end of the next bundle, were there units enough. A transfer takes no time."""
    found, waiting = set(done), set()
    for task in tasks:
        if task not in waiting and task.demand.ports <= ports:
            found.add(task)
        if task not in (done if task.shape else found):
            waiting.update(task.later)
    return found


def report_misses(rows):
    misses = [row for row in rows if row.bundles > 1.1 * row.bound]
    for row in misses:
        print(f"  {row.name:36}{row.bundles:4} for a bound of {row.bound:<4}{row.proof or 'no proof'}")
    proved = sum(bool(row.proof) for row in misses)
    print(f"{len(rows) - len(misses)} of {len(rows)} are within 10% of their bound", end="; ")
    print(f"no schedule of the same operations makes that more than {len(rows) - proved}")


def report_growth(lines):
    """A real program repeated ten times is mostly dead code, so this lengthens a cipher, in which every line counts."""
    lines_in_round = written(chacha, 2).il.count("\n") - written(chacha, 1).il.count("\n")
    rounds = -(-lines // lines_in_round)
    for source in (written(chacha, rounds).il, written(chacha, GROWTH * rounds).il):
        kernel, took = timed(source)
        tracemalloc.start()
        timed(source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{len(kernel.source_lines)} lines: {took:.2f} s, {peak / 2**20:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="searched for .il files")
    parser.add_argument("--llvm", metavar="TARGET", help="only compile LLVM IR, from standard input to standard output")
    arguments = parser.parse_args()
    if arguments.llvm:
        sys.stdout.buffer.write(llvm_machine_code(sys.stdin.read(), arguments.llvm))
        return
    for target in TARGETS:
        compare_with_llvm(target)
    if arguments.folder:
        measure_folder(arguments.folder)


if __name__ == "__main__":
    main()
