"""Serve the manual to this computer, building it first if it has changed."""

import contextlib
import sys
import webbrowser
from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-p", "--port", type=port, default=8000, metavar="N", help="8000 unless given; 0 takes any")
    parser.add_argument("--open", action="store_true", help="open the manual in a browser")


def port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def run(arguments: Namespace) -> int:
    from ilref.manual.build import cached_site
    from ilref.manual.server import Server

    with Server(arguments.port) as server:
        server.site = cached_site()
        print(f"The manual is at {server.url}", flush=True)
        print("Press Ctrl-C to stop.", file=sys.stderr)
        if arguments.open:
            webbrowser.open(server.url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0
