"""List the OpenCL devices on which kernels can run."""

from argparse import ArgumentParser, Namespace

from ilref.cli import terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print data for other programs")


def run(arguments: Namespace) -> int:
    from ilref.sim.devices import choose, devices

    default = choose()
    rows = [
        {
            "number": number,
            "name": device.name,
            "platform": device.handle.platform.name,
            "default": device is default,
            "gpu": device.is_gpu,
            "doubles": device.has_doubles,
            "memory": device.handle.global_mem_size,
            "local_memory": device.handle.local_mem_size,
            "largest_group": device.handle.max_work_group_size,
        }
        for number, device in enumerate(devices())
    ]
    if arguments.json:
        terminal.print_json({"devices": rows})
        return 0
    for number, device in enumerate(devices()):
        handle = device.handle
        facts = (
            "GPU" if device.is_gpu else "not a GPU",
            f"{handle.global_mem_size >> 20:,} MiB",
            f"groups of up to {handle.max_work_group_size:,} with {handle.local_mem_size >> 10:,} KiB",
            "doubles" if device.has_doubles else "no doubles",
        )
        title = f"{number}  {device.name} ({handle.platform.name}){', the default' * (device is default)}"
        terminal.print_lines([title, f"   {'; '.join(facts)}"])
    return 0
