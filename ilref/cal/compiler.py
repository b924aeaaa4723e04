"""The compiler's library: objects, images and disassembly."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from ilref.cal.abi import CONSTANTS, name_of
from ilref.cal.calls import call, failure
from ilref.cal.devices import VERSION
from ilref.cal.handles import Image, Object, find, release
from ilref.cal.programs import Program
from ilref.cal.recording import Recorder
from ilref.cal.session import SESSION
from ilref.cal.targets import chip_of, target_of
from ilref.errors import Error

Log = Callable[[str], object]
Buffer = bytes | bytearray | memoryview


@call
def calclGetVersion() -> tuple[int, int, int]:
    return VERSION


@lru_cache(256)
def _program(recorder: Recorder, source: str, target: str, stage: str | None) -> Program:
    """Programs compile a kernel again for each context or call, and its native code is worth keeping.

    A `stage` is given for a listing. Text that does not compile is recorded too, as that is what one wants to see.
    """
    from ilref.kernel import assemble, compile

    if not isinstance(source, str):
        raise failure("INVALID_PARAMETER", f"the source must be text, not {type(source).__name__}")
    tally = recorder.add_kernel(source, is_listing=stage is not None)
    # Unless the device was chosen, it runs the IL of every chip, as later drivers ran that of earlier ones.
    is_free = SESSION.settings.target is None and target == SESSION.settings.chip.name
    try:
        if stage is None:
            return Program(tally, compile(source, None if is_free else target), source, stage)
        kernel = assemble(f"{source}\n;{stage};", target)
        return Program(tally, kernel, source, stage)
    except Error as fault:
        SESSION.warn(tally.name, fault.diagnostics)
        raise


@call
def calclCompile(language: int, source: str, target: int) -> int:
    if language != CONSTANTS["CAL_LANGUAGE_IL"]:
        raise failure("INVALID_PARAMETER", f"there is no language {language!r}", "use CAL_LANGUAGE_IL")
    return Object(_program(SESSION.recorder, source, chip_of(target), None)).handle


@call
def calclAssembleObject(type: int, source: str, target: int) -> int:
    if (name := name_of("CALCLprogramType", type)) is None:
        raise failure("INVALID_PARAMETER", f"there is no type of program {type!r}")
    return Object(_program(SESSION.recorder, source, chip_of(target), name[-2:].lower())).handle


@call
def calclLink(obj: Sequence[int]) -> int:
    if not obj:
        raise failure("INVALID_PARAMETER", "an image needs at least one object")
    return Image([find(Object, each).program for each in obj]).handle


@call
def calclFreeObject(obj: int) -> None:
    release(find(Object, obj))


@call
def calclFreeImage(image: int) -> None:
    release(find(Image, image))


@call
def calImageFree(image: int) -> None:
    release(find(Image, image))


def _disassemble(programs: Sequence[Program], log: Log) -> None:
    for program in programs:
        for line in program.kernel.isa.splitlines():
            log(f"{line}\n")


@call
def calclDisassembleImage(image: int, logfunc: Log) -> None:
    _disassemble(find(Image, image).programs, logfunc)


@call
def calclDisassembleObject(obj: int, logfunc: Log) -> None:
    _disassemble([find(Object, obj).program], logfunc)


def _written(image: int) -> bytes:
    from ilref.containers import cal_image

    programs = find(Image, image).programs
    return cal_image.write([program.encoding(target_of(program.kernel.target)) for program in programs])


@call
def calclImageGetSize(image: int) -> int:
    return len(_written(image))


@call
def calclImageWrite(buffer: bytearray | memoryview, image: int) -> None:
    data = _written(image)
    if len(buffer) < len(data):
        raise failure("INVALID_PARAMETER", f"the image has {len(data):,} bytes, and the buffer {len(buffer):,}")
    buffer[: len(data)] = data


@call
def calImageRead(buffer: Buffer) -> int:
    """IL is preferred to machine code, which does not say how its resources were declared."""
    from ilref.containers import cal_image

    programs = []
    for source, target, stage in cal_image.sources(bytes(buffer)):
        programs.append(_program(SESSION.recorder, source, target or SESSION.settings.chip.name, stage))
    return Image(programs).handle
