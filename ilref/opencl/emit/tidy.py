"""Removes the copies and unused results that emitting leaves. Each step is one sweep."""

from __future__ import annotations

from collections import Counter
from itertools import chain

from ilref.opencl.emit.code import COPY, Cell, Instruction, Shape, Word, Words, fits_one_operand, is_fixed


def tidied(code: list[Instruction]) -> list[Instruction]:
    _read_originals(code)
    code = _needed(code)
    _write_in_place(code)
    return [each for each in code if each.text]


def _read_originals(code: list[Instruction]) -> None:
    """Where a temporary is a copy, reads what it was copied from, unless that may have changed since."""
    copies: dict[Word, tuple[Word, int]] = {}
    written: dict[Word, int] = {}
    loops = [-1]  # Where each open loop began.

    def original(word: Word) -> Word:
        source, copied = copies.get(word, (word, -1))
        if isinstance(source, Cell) and source.register.mutable:
            # A loop that began since may write it further down, and come round.
            return source if loops[-1] < copied and written.get(source, -1) < copied else word
        return source

    has_no_copy = copies.keys().isdisjoint
    for position, instruction in enumerate(code):
        for k, words in enumerate(instruction.sources):
            if has_no_copy(words):
                continue
            originals = list(map(original, words))
            is_index = k == 0 and "[{0}" in instruction.text
            # An index must be in a temporary, and the debugger records no fixed register.
            refused = is_fixed(originals[0]) and (is_index or instruction.shape is Shape.NOTE)
            if fits_one_operand(originals) and not refused and not (is_index and isinstance(originals[0], int)):
                instruction.sources[k] = originals
        if instruction.text == "whileloop":
            loops.append(position)
        elif instruction.text == "endloop":
            loops.pop()
        elif instruction.results and instruction.results[0].register.mutable:
            written.update(dict.fromkeys(instruction.results, position))
        elif instruction.text == COPY:
            for cell, word in zip(instruction.results, instruction.sources[0], strict=True):
                copies[cell] = word, position


def _needed(code: list[Instruction]) -> list[Instruction]:
    needed, doubtful = set[Word](), list[Instruction]()
    for each in reversed(code):
        if needed.issuperset(each.results) or each.results[0].register.kept:
            needed.update(*each.sources)
        else:
            doubtful.append(each)
            needed.update(*each.sources if each.without_result else ())
    _add_sources(needed, doubtful)
    for instruction in doubtful:
        lanes = [k for k, cell in enumerate(instruction.results) if cell in needed]
        if not lanes:
            instruction.text = instruction.without_result
            instruction.results = instruction.results if "{d}" in instruction.text else []
        elif instruction.shape is Shape.LANES:
            instruction.results = [instruction.results[k] for k in lanes]
            instruction.sources = [[words[k] for k in lanes] for words in instruction.sources]
    return [each for each in code if each.text]


def _add_sources(needed: set[Word], code: list[Instruction]) -> None:
    """Adds what the needed words are made from, lane by lane and round loops."""
    makers: dict[Word, list[Instruction]] = {}
    for instruction in code:
        for cell in instruction.results:
            makers.setdefault(cell, []).append(instruction)
    pending = [word for word in makers if word in needed]
    while pending:
        for maker in makers.pop(word := pending.pop(), ()):
            if maker.shape is Shape.LANES:
                lane = maker.results.index(word)  # type: ignore[arg-type]
                pending += [words[lane] for words in maker.sources]
            else:
                pending += chain(*maker.sources)
        needed.add(word)


def _write_in_place(code: list[Instruction]) -> None:
    """Where a result is only copied somewhere, has its instruction write it there."""
    uses = Counter(chain.from_iterable([words for each in code for words in each.sources]))
    makers: dict[Word, int] = {}  # Of the temporaries that this stretch of straight code has made.
    touched: dict[Word, int] = {}
    for position, instruction in enumerate(code):
        if instruction.text == COPY and not makers.keys().isdisjoint(instruction.sources[0]):
            moves = dict(zip(instruction.results, instruction.sources[0], strict=True))
            targets = {word: cell for cell, word in moves.items() if uses[word] == 1}
            for made in dict.fromkeys(makers[word] for word in targets if word in makers):
                cells = [targets[cell] for cell in code[made].results if cell in targets]
                if _can_write(code[made], cells) and all(touched.get(cell, -1) <= made for cell in cells):
                    code[made].results = cells
                    for cell in cells:
                        del moves[cell]
                    makers.update({cell: made for cell in cells if not cell.register.mutable})
                    touched.update(dict.fromkeys(cells, made))
            instruction.results, instruction.sources = list(moves), [list(moves.values())]
            instruction.text = COPY if moves else ""
        if instruction.shape is Shape.CONTROL:
            makers.clear()
        elif instruction.shape is not Shape.NOTE:
            for words in instruction.sources:
                for word in words:
                    touched[word] = position
            for cell in instruction.results:
                touched[cell] = position
                if not cell.register.mutable:
                    makers[cell] = position


def _can_write(instruction: Instruction, cells: Words) -> bool:
    lanes = [cell.lane for cell in cells if isinstance(cell, Cell)]
    if len(lanes) != len(instruction.results):
        return False
    if instruction.shape is Shape.PAIR:
        return lanes in ([0, 1], [2, 3])
    return instruction.shape is not Shape.FIXED or lanes == [cell.lane for cell in instruction.results]
