"""Something to draw a pair of shaders on, for a first look: a square, identity matrices and a chequered texture."""

from __future__ import annotations

import re

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import Input
from ilref.ir.memory import Kind
from ilref.ir.nodes import Program, rebuilt
from ilref.ir.passes.dead import remove_dead
from ilref.ir.symbols import Symbol
from ilref.sim.draw.linking import Shader, position_output
from ilref.sim.named import Bound, takes_integers

_PLACES = np.array([(0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0)], np.float32)  # Counter-clockwise on the screen.
_CORNERS = (_PLACES - 0.5) * np.array([1.5, -1.5], np.float32)
_NEUTRAL_AT_ZERO = re.compile("offset|shift|fog|angle|rot|trans|time|blur", re.IGNORECASE)
_MOST_ROWS = 256


def stand_ins(shader: Shader, is_vertex: bool) -> Bound:
    """A value for everything that the shader must have bound, by its name if it has one."""
    launcher, symbols = shader.kernel.launcher(shader.level), shader.kernel.symbols
    requirements = launcher.requirements
    names = {symbol.binding: symbol for symbol in symbols if symbol.kind != "uniform"}
    found: Bound = {}
    if is_vertex:
        attributes = [names.get(name, Symbol(name, "attribute", "vec4", name)) for name in shader.attributes()]
        counting = {symbol.binding for symbol in attributes if takes_integers(launcher.program, symbol.binding)}
        found |= _attributes(attributes, _placing(launcher.program, position_output(shader)), counting)
    for memory in requirements.memories:
        uniforms = [symbol for symbol in symbols if (symbol.kind, symbol.binding) == ("uniform", memory.name)]
        if uniforms:
            found |= {symbol.name: _uniform(symbol) for symbol in uniforms}
        elif memory.kind is Kind.CONSTANTS and memory.name in requirements.required:
            rows = np.eye(4, dtype=np.float32) if is_vertex else np.ones((4, 4), np.float32)
            name = names[memory.name].name if memory.name in names else memory.name
            found[name] = np.tile(rows, (-(-_rows_read(launcher.program, memory.name) // 4), 1))
    for memory in requirements.images:
        found[names[memory.name].name if memory.name in names else memory.name] = {"data": _chequer(), "wrap": "repeat"}
    return found


def _chequer() -> np.ndarray:
    light, dark = (255, 255, 255, 255), (128, 128, 128, 255)
    return np.array([[light, dark] * 2, [dark, light] * 2] * 2, np.uint8)


def _placing(program: Program, position: str) -> set[str]:
    """The inputs that the position depends on."""
    body = rebuilt(program.body, lambda node: [] if node.op is ops.EXPORT and str(node.attrs) != position else [node])
    needed = remove_dead(program.with_blocks([body]))
    return {node.attrs.name for node in needed.instructions() if isinstance(node.attrs, Input)}


def _attributes(attributes: list[Symbol], placing: set[str], counting: set[str]) -> Bound:
    """One value serves as a texture coordinate and as a colour. What else moves a vertex, such as a bone, is 0."""
    movers = [symbol for symbol in attributes if symbol.binding in placing - counting]
    position = next((symbol for symbol in movers if "pos" in symbol.name.lower()), movers[0] if movers else None)
    found: Bound = {}
    for symbol in attributes:
        if symbol is position:
            found[symbol.name] = _CORNERS
        elif symbol.binding in placing | counting or symbol.shape.scalar != "float":
            found[symbol.name] = np.zeros((len(_PLACES), 1), np.float32)
        else:
            found[symbol.name] = np.c_[_PLACES, 1 - _PLACES[:, 0], np.ones(len(_PLACES), np.float32)][
                :, : symbol.shape.lanes
            ]
    return found


def _uniform(symbol: Symbol) -> np.ndarray:
    _, columns, lanes = symbol.shape
    plain = np.full((1, lanes), not _NEUTRAL_AT_ZERO.search(symbol.name), np.float32)
    rows = np.eye(columns, lanes, dtype=np.float32) if columns > 1 else plain
    return rows[0] if symbol.rows == 1 else np.tile(rows, (symbol.elements, 1))


def _rows_read(program: Program, buffer: str) -> int:
    loads = [node for node in program.instructions() if node.op is ops.LOAD and node.access.memory.name == buffer]
    rows = (
        node.args[0] + 1 + node.access.offset // 16 if isinstance(node.args[0], int) else _MOST_ROWS for node in loads
    )
    return min(max(rows, default=1), 16 * _MOST_ROWS)
