"""A source line by line, before macros are expanded and blocks nested. Text and tokens convert through this."""

from collections.abc import Iterable
from dataclasses import dataclass

from ilref.il.syntax import Statement


@dataclass(slots=True, frozen=True)
class Version:
    """The `il_ps_2_0` line."""

    stage: str
    major: int = 2
    minor: int = 0
    multipass: bool = False
    realtime: bool = False


@dataclass(slots=True, frozen=True)
class Client:
    """The `dx11_ps` line, which says what made the program and changes nothing."""

    name: str


Item = Statement | Version | Client


@dataclass(slots=True)
class Line:
    item: Item | None = None
    comment: str | None = None  # Without its `;`.
    number: int = 0  # Its line in the text, which statements that were run together share.


Script = list[Line]


def statements_of(script: Script) -> list[Statement]:
    return [line.item for line in script if isinstance(line.item, Statement)]


def version_of(script: Iterable[Line]) -> Version | None:
    return next((line.item for line in script if isinstance(line.item, Version)), None)
