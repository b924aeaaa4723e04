"""Starts PoCL and Intel's CPU runtime, with ilref and both of them held to the same threads and vectors."""

import os

from samples import Local, is_buffer

os.environ["PYOPENCL_NO_CACHE"] = "1"  # It is read on import.
import pyopencl as cl

PLATFORMS = {"Portable Computing Language": "PoCL", "Intel(R) OpenCL": "Intel"}
LEVELS = {
    "avx2": {"ILREF_CPU": "avx2", "POCL_KERNELLIB_NAME": "avx2", "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2"},
    "avx512": {"ILREF_CPU": "avx512", "POCL_KERNELLIB_NAME": "avx512", "CL_CONFIG_CPU_TARGET_ARCH": "skx"},
}


class Peer:
    def __init__(self, platform):
        self.name = PLATFORMS[platform.name]
        self.context = cl.Context(platform.get_devices())  # Intel's must outlive its queue.
        self.queue = cl.CommandQueue(self.context)
        self.device = self.queue.device

    def prepare(self, source, options, entry, sizes, arguments):
        """The buffers are the host's own arrays, made and bound once, which is a CPU runtime's best case."""
        program = cl.Program(self.context, source).build(["-w", *options])
        kernel, given = cl.Kernel(program, entry), list(map(self._converted, arguments))
        kernel.set_args(*given)
        return lambda: (cl.enqueue_nd_range_kernel(self.queue, kernel, *sizes).wait(), given)

    def _converted(self, argument):
        if isinstance(argument, Local):
            return cl.LocalMemory(argument)
        if is_buffer(argument):
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=argument)
        return argument


def start(level, threads):
    """The peers that are installed. From here on, every side compiles from nothing."""
    os.environ |= {"ILREF_CACHE": "0", "POCL_KERNEL_CACHE": "0"} | LEVELS.get(level, {})
    # Each side gets the same cores too. Left alone, PoCL would start a thread for every core of the machine.
    os.environ |= {"POCL_CPU_MAX_CU_COUNT": str(threads), "DPCPP_CPU_NUM_CUS": str(threads)}
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    return [Peer(platform) for name in PLATFORMS for platform in cl.get_platforms() if platform.name == name]
