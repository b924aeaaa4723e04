"""The IR as text, for people who want to watch the passes."""

from collections import Counter
from collections.abc import Iterator

from ilref.ir.language import LANES
from ilref.ir.nodes import (
    Access,
    Fetch,
    If,
    Input,
    Instruction,
    Loop,
    Modifiers,
    Node,
    Operand,
    Program,
    Variable,
    walk,
)


def program_text(program: Program) -> str:
    numbers: dict[Operand, int] = {}

    def name(operand: Operand) -> str:
        if isinstance(operand, int):
            return str(operand) if operand < 0x10000 else f"0x{operand:08X}"
        return f"%{numbers.setdefault(operand, len(numbers))}"

    def rows(block: list[Node], indent: str) -> Iterator[str]:
        for node in block:
            if isinstance(node, Instruction):
                text = _instruction(node, [name(arg) for arg in node.args])
                text = f"{', '.join(map(name, node.results))} = {text}" if node.results else text
                yield f"{indent + text:<56}; line {node.line}" if node.line else indent + text
            elif isinstance(node, Loop):
                yield from (f"{indent}loop:", *rows(node.body, indent + "    "))
            else:
                yield from (f"{indent}if {name(node.condition)}:", *rows(node.then, indent + "    "))
                if node.otherwise:
                    yield from (f"{indent}else:", *rows(node.otherwise, indent + "    "))

    lines = list(rows(program.body, ""))
    for label, block in program.functions.items():
        lines += ["", f"function {label}:", *rows(block, "    ")]
    return "\n".join(lines) + "\n"


def _instruction(node: Instruction, args: list[str]) -> str:
    match node.attrs:
        case Variable(name):
            return f"{name} = {args[0]}" if args else name
        case Input(name, lane):
            return f"{name}.{LANES[lane]}"
        case Access(memory, stride, offset, components, _, update):
            place = f"{memory}[{args[0]} * {stride}{f' + {offset}' if offset else ''}]"
            args = [f"{place}.{''.join(LANES[k] for k in components)}", *args[1:]]
            return f"{node.op} {update + ' ' if update else ''}{', '.join(args)}"
        case Modifiers(negate, absolute, scale, clamp):
            args = ["-" * (negate >> k & 1) + (f"|{x}|" if absolute >> k & 1 else x) for k, x in enumerate(args)]
            return f"{node.op}{f'*{scale:g}' if scale != 1 else ''} {', '.join(args)}{' CLAMP' if clamp else ''}"
        case Fetch(image, sampler):
            args = [*args, image, f"s{sampler}"]
        case str() | int():
            args = [str(node.attrs), *args]
    return f"{node.op} {', '.join(args)}".rstrip()


def changes(before: Program, after: Program) -> str:
    """A short note of what a pass did."""

    def census(program: Program) -> Counter[str]:
        counts: Counter[str] = Counter()
        for node in (node for block in program.blocks() for node in walk(block)):
            counts[node.op if isinstance(node, Instruction) else "if" if isinstance(node, If) else "loop"] += 1
        return counts

    old, new = census(before), census(after)
    if old == new:
        return "no change" if program_text(before) == program_text(after) else "the same operations, moved or rewired"
    listed = [
        f"{verb} {', '.join(f'{count} {op}' for op, count in counts.most_common(6))}{', ...' * (len(counts) > 6)}"
        for verb, counts in (("removed", old - new), ("added", new - old))
        if counts
    ]
    return f"{old.total()} to {new.total()} operations: {'; '.join(listed)}"
