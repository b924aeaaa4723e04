"""Puts a recorded step into plain data, and that data into text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np

from ilref.errors import error
from ilref.ir.attributes import LANES
from ilref.ir.evaluate import Array
from ilref.sim.debug.recording import History, LaneHistory, Touch
from ilref.sim.textures import Texture

State = dict[str, Any]
VIEWS = ("auto", "float", "int", "uint", "hex")
_VERBS = {"load": "read", "store": "write", "atomic": "atomic"}
_LDS_WORDS_SHOWN = 8
_DEFAULT_NAN = 0xFFC00000


def number(bits: int, view: str) -> object:
    if view not in VIEWS:
        raise error("bad-launch", f"view must be one of {', '.join(VIEWS)}, not {view!r:.60}")
    if view == "auto":
        # Small integers of either sign would be denormals or NaNs, which a kernel's floats seldom are.
        view = "int" if bits < 0x800000 or bits > _DEFAULT_NAN else "float"
    word = np.uint32(bits)
    return {"float": word.view(np.float32), "int": word.view(np.int32), "uint": word, "hex": f"0x{bits:08X}"}[view]


def mask_text(mask: Array) -> str:
    return (mask.view(np.uint8) + ord("0")).tobytes().decode()  # type: ignore[no-any-return]


def by_register(lanes: dict[str, LaneHistory]) -> dict[str, list[LaneHistory | None]]:
    """Gathers `r10.x` and its like into registers, in the order of their numbers."""
    names = {name.partition(".")[0] for name in lanes}
    ordered = sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(10), name))
    return {name: [lanes.get(f"{name}.{lane}") for lane in LANES] for name in ordered}


def bits_after(history: LaneHistory | None, step: int, position: int) -> int | None:
    if history is None:
        return None
    bits, written = history.after(step)
    return int(bits[position]) if written[position] else None


def register(name: str, lanes: list[LaneHistory | None], step: int, position: int, view: str) -> State | None:
    now = [bits_after(lane, step, position) for lane in lanes]
    if now == [None] * 4:
        return None
    return {
        "name": name,
        "bits": now,
        "text": ["-" if bits is None else str(number(bits, view)) for bits in now],
        "changed": [bits != bits_after(lane, step - 1, position) for bits, lane in zip(now, lanes, strict=True)],
    }


def access(touch: Touch, position: int, view: str) -> State:
    memory, stride, offset, components, size, _ = touch.access
    index, *bits = (int(value[position] if value.ndim else value) for value in (touch.at, *touch.values))
    return {
        "memory": memory.name,
        "verb": _VERBS[touch.op.name],
        "byte": ((index * stride + offset) // size + components[0]) * size,
        "bits": bits,
        "text": [str(number(word, view if size == 4 or view == "hex" else "uint")) for word in bits],
    }


def texel(read: State, texture: Texture, shape: list[int]) -> State | None:
    """Where in its image a read falls, or None if it is outside."""
    element, starts = read["byte"] // (texture.components * texture.size), shape[4 : 4 + shape[3]]
    level = bisect_right(starts, element) - 1
    width, height, depth = (max(n >> level, 1) if axis < texture.axes else n for axis, n in enumerate(shape[:3]))
    rest, x = divmod(element - starts[level], shape[-1] if texture.pitched else width)
    z, y = divmod(rest, height)
    return (
        {"image": texture.memory.name, "x": x, "y": y, "z": z, "level": level, "text": read["text"]}
        if z < depth
        else None
    )


def lds(history: History[list[bytes]], step: int) -> State:
    now, before = (np.frombuffer(b"".join(history.after(n)), np.uint32) for n in (step, step - 1))
    return {"bits": now.tolist(), "changed": np.flatnonzero(now != before).tolist()}


def memory_rows(state: State) -> Iterator[str]:
    for row in state["accesses"]:
        yield f"{row['verb']} {row['memory']} byte {row['byte']}: {' '.join(row['text'])}"
    for row in state["texels"]:
        place = ", ".join(str(row[axis]) for axis in ("xyz" if row["z"] else "xy"))
        level = f" of level {row['level']}" if row["level"] else ""
        yield f"texel ({place}){level} of {row['image']}: {' '.join(row['text'])}"


def state_text(state: State, view: str) -> str:
    idle = "" if state["active"] else " (idle)"
    rows = [f"step {state['step']} of {state['steps']}, {state['name']}{idle}"]
    rows += [f"{state['c']['line']:>5}  {c_text(state['c'])}"] if "c" in state else []
    rows += [f"{state['line'] + k:>5}  {text}" for k, text in enumerate(state["text"].splitlines())]
    rows += [f"{entry['kind']:<6} {entry['mask']}  line {entry['line']}" for entry in state["stack"]]
    rows.append(f"{'mask':<6} {state['mask']}")
    for each in state.get("variables", ()):
        rows.append(f"{each['name']} = {each['text']}{'*' * each['changed']}")
    for each in () if state.get("variables") else state["registers"]:
        cells = (f"{text:>14}{'*' if new else ' '}" for text, new in zip(each["text"], each["changed"], strict=True))
        rows.append(f"{each['name']:<6}{''.join(cells)}".rstrip())
    rows += memory_rows(state)
    if state["lds"] and (changed := state["lds"]["changed"]):
        words = [f"[{4 * k}]={number(state['lds']['bits'][k], view)}" for k in changed[:_LDS_WORDS_SHOWN]]
        more = f" and {len(changed) - len(words)} more" if len(changed) > len(words) else ""
        rows.append(f"lds changed: {' '.join(words)}{more}")
    return "\n".join(rows)


def trace_rows(state: State) -> Iterator[str]:
    """The instruction, then what it changed for the work-item."""
    notes = [
        f"{each['name']}.{lane}={text}"
        for each in state["registers"]
        for lane, text, new in zip(LANES, each["text"], each["changed"], strict=True)
        if new
    ]
    first, *rest = (" ".join(text.split()) for text in state["text"].splitlines() or [""])
    changes = " ".join(notes) if state["active"] else "(idle)"
    yield f"{state['step']:>5} {state['line']:>5}  {first:<44} {changes}".rstrip()
    yield from (f"{'':13}{text}" for text in rest)
    yield from (f"{'':17}{text}" for text in memory_rows(state))


def c_text(place: State) -> str:
    return f"{place['file']}: " * bool(place["file"]) + " ".join(place["text"].split())


def c_row(state: State, active: bool) -> str:
    """A line of C, then the variables that it changed."""
    changes = " ".join(f"{each['name']}={each['text']}" for each in state["variables"] if each["changed"])
    place = state["c"]
    return f"{state['step']:>5} {place['line']:>5}  {c_text(place):<44} {changes if active else '(idle)'}".rstrip()


def count_rows(counts: State, lines: list[str]) -> Iterator[str]:
    yield " line  steps   idle"
    for row in counts["lines"]:
        yield f"{row['line']:>5} {row['steps']:>6} {row['idle']:>6.0%}  {' '.join(lines[row['line'] - 1].split())}"
    yield total_row(counts)


def total_row(counts: State) -> str:
    return f"{counts['steps']:,} steps; divergence left {counts['idle']:.0%} of the wavefront idle"
