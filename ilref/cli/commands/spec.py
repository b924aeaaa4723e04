"""Export the whole spec as one JSON document, with its schema."""

from argparse import ArgumentParser, Namespace

from ilref.cli import files, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--schema", action="store_true", help="print only the JSON Schema of a record")
    files.add_json(parser)
    files.add_output(parser, "the document")


def run(arguments: Namespace) -> int:
    from ilref.spec.export import export
    from ilref.spec.schema import schema

    files.write(arguments, terminal.json_text(schema() if arguments.schema else export()))
    return 0
