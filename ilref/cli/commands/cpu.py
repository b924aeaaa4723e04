"""Show what the native engine has found in this CPU."""

from argparse import ArgumentParser, Namespace

from ilref.cli import terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print data for other programs")


def run(arguments: Namespace) -> int:
    from ilref.sim.engines import require_native

    require_native()
    from ilref.sim.native import host, threads

    cpu = host.chosen_cpu()
    found = {"cpu": cpu.name, "triple": cpu.triple, "vectors": cpu.vectors, "threads": threads.cores()}
    if arguments.json:
        terminal.print_json(found | {"features": sorted(host.host_features())})
    else:
        found["features"] = " ".join(sorted(host.host_features()))
        terminal.print_lines(f"{name:<9}{value}" for name, value in found.items())
    return 0
