"""Print the listing of machine code, a Wii U .gsh file, or a CAL or OpenCL binary."""

from argparse import ArgumentParser, Namespace

from ilref.cli import files, forms, terminal


def configure(parser: ArgumentParser) -> None:
    files.add_input(parser, "machine code, or a file that holds some")
    files.add_target(parser)
    parser.add_argument("--il", action="store_true", help="print the IL that a binary holds, not its ISA")
    parser.add_argument("--program", metavar="NAME", help="print only this one of a file's programs")
    files.add_json(parser)
    files.add_output(parser, "the text")


def run(arguments: Namespace) -> int:
    from ilref.containers.packed import Packed
    from ilref.loading import form_of, named, programs, text_of

    data = files.read(arguments.file)
    found = programs(data) if form_of(data) == "container" else [Packed("", arguments.target or "cypress", data)]
    chosen = named(found, arguments.program)
    with forms.expecting(data, "container"):
        texts = [text_of(program, arguments.target, arguments.il) for program in chosen]
    if arguments.json:
        rows = [
            {"name": program.name, "target": arguments.target or program.target, "text": text}
            for program, text in zip(chosen, texts, strict=True)
        ]
        files.write(arguments, terminal.json_text(rows))
    else:
        titles = [f"; {' '.join(program.name.split())}\n" if program.name else "" for program in chosen]
        files.write_listing(arguments, "\n".join(title + text for title, text in zip(titles, texts, strict=True)))
    return 0
