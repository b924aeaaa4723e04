"""What `ilref cal` costs a C program: start-up, a small launch, and a large one beside `Kernel.run`.

Run it as `python -m tests.benchmarks.cal_host`. Each figure is the best of several tries.
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import ilref

HEAD = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
"""
SQUARE = HEAD + "sample_resource(0)_sampler(0) r0, vWinCoord0\nmul o0, r0, r0\nend\n"
PRODUCT = (
    HEAD
    + """dcl_literal l0, 0.0, 1.0, {side}.0, 0.0
mov r0, l0.x
mov r1.xy__, vWinCoord0
mov r1.__z_, l0.x
whileloop
breakc_relop(ge) r1.z, l0.z
sample_resource(0)_sampler(0) r2, r1.zyzy
sample_resource(0)_sampler(0) r3, r1.xzxz
mad_ieee r0, r2, r3, r0
add r1.__z_, r1.z, l0.y
endloop
mov o0, r0
end
"""
)
ILREF = [sys.executable, "-m", "ilref", "cal"]


def main():
    flags = subprocess.check_output([*ILREF, "--cflags", "--libs"], text=True).split()
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/host"
        subprocess.run(["cc", "-O2", Path(__file__).with_suffix(".c"), *flags, "-o", program], check=True)

        def timed(source, side, rounds, launches):
            words = [*ILREF, program, source, str(side), str(rounds), str(launches)]
            return [float(word) for word in subprocess.check_output(words).split()]

        command = min(timeit.repeat(lambda: subprocess.run([*ILREF, "true"]), number=1, repeat=5))
        start = min(timed(SQUARE, 1, 1, 1)[0] for _ in range(5))
        print(f"start-up: {command:.3f} s for the command, and {start:.3f} s in calInit")
        for name, source in ("8 x 8", SQUARE), ("8 x 8 with a loop", PRODUCT.format(side=8)):
            print(f"launch and wait, {name}: {timed(source, 8, 100, 200)[1] * 1e6:.0f} us")
        for side in 1000, 1024:
            kernel = ilref.compile(source := PRODUCT.format(side=side))
            matrix = np.add.outer(np.arange(side), np.arange(side)).astype(np.float32)
            arguments = {"i0": matrix, "o0": np.zeros_like(matrix), "in_place": True}
            direct = min(timeit.repeat(lambda: kernel.run((side, side), **arguments), number=1, repeat=6))  # noqa: B023
            print(f"product of {side} x {side}: {timed(source, side, 6, 1)[1]:.3f} s, and {direct:.3f} s by Kernel.run")


if __name__ == "__main__":
    main()
