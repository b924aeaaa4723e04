"""Builds `libaticalrt.so` and `libaticalcl.so` into the cache, with the headers beside them."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ilref.cal.c.headers import headers
from ilref.errors import error
from ilref.spec import host, store
from ilref.spec.shapes import Host

OPTIONS_VARIABLE = "ILREF_CAL"
_PRELUDE = "#include <stdint.h>\n#include <cal_ext_counter.h>\n#include <cal_private_ext.h>\n#include <calcl.h>\n"
_PRELUDE += "uintptr_t ilref_cal_call(int number, uintptr_t *arguments);\n"


def _definition(number: int, record: Host) -> str:
    """An extension's functions are not exported: programs keep pointers to them in variables of the same names."""
    words = "".join(f"(uintptr_t){row['name']}, " for row in record.get("arguments", ()))
    result = host.returned(record)
    passed = f"{'return ' * (result != 'void')}({result})ilref_cal_call({number}, (uintptr_t[]){{{words}0}});"
    linkage = "" if host.is_exported(record) else "static "
    return f"{linkage}{result} {record['name']}({host.parameters(record)}) {{ {passed} }}\n"


def _c_string(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'


def _sources() -> dict[str, str]:
    """The compiler's library has only its functions, and leans on the runtime's for the rest."""
    functions = list(enumerate(record for record in store.records("host").values() if record["role"] == "function"))
    runtime, compiler = (
        _PRELUDE + "".join(_definition(*each) for each in functions if (each[1]["header"] == "calcl.h") == is_compiler)
        for is_compiler in (False, True)
    )
    pointers = ", ".join(record["name"] if "pointer_type" in record else "0" for _, record in functions)
    gives_text = " || ".join(f"n == {number}" for number, record in functions if "*" in host.returned(record))
    runtime += f"""
static void *const extension_functions[] = {{{pointers}}};
static uintptr_t failed_result(int n) {{ return {gives_text} ? (uintptr_t)"ilref did not start" : CAL_RESULT_ERROR; }}
#define FUNCTION_NAMES "{" ".join(record["name"] for _, record in functions)}"
#define EXECUTABLE {_c_string(sys.executable)}
#define PACKAGE_FOLDER_HEX "{os.fsencode(Path(store.PACKAGE).parents[1]).hex()}"
{Path(__file__).with_name("embed.c").read_text(encoding="utf-8")}"""
    return {"aticalrt.c": runtime, "aticalcl.c": compiler}


def _files() -> dict[str, str]:
    return _sources() | {f"include/{name}": text for name, text in headers().items()}


def built() -> Path:
    """The folder that has `lib/` and `include/`. It is named for its contents, so an old rpath stays good."""
    if sys.platform != "linux":
        message = f"CAL's libraries are built only on Linux, and this is {sys.platform}"
        raise error("no-cal-libraries", message, suggestion="`ilref.cal` has the same calls in Python, on any system")
    files = _files()
    digest = hashlib.sha256(repr((files, sys.version)).encode()).hexdigest()[:12]
    folder = Path(store.cache_folder(), f"cal-{digest}")
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            _build(Path(draft, "cal"), files)
            try:
                Path(draft, "cal").rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process was quicker.
                    raise
    return folder


def _libpython() -> str:
    from find_libpython import find_libpython

    path = find_libpython()
    if path is None or ".so" not in Path(path).name:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        advice = f"install it, as with `apt install libpython{version}`, or use a Python built with --enable-shared"
        raise error("no-cal-libraries", "CAL's libraries need Python's shared library, which is missing", 0, advice)
    return str(path)


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""))
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    message = f"building CAL's libraries needs a C compiler, and {chosen[0] if chosen else 'cc'} was not found"
    raise error("no-cal-libraries", message, suggestion="install gcc or clang, or name one in CC")


def _build(folder: Path, files: dict[str, str]) -> None:
    compiler = _compiler()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "lib").mkdir()
    # Python cannot be unloaded, so neither can these. A program's own variables may have the functions' names.
    common = [*compiler, "-shared", "-fPIC", "-O1", "-Iinclude", "-Wl,-z,nodelete", "-Wl,-Bsymbolic"]
    for name, rest in (
        ("aticalrt", [f"-DLIBPYTHON={_c_string(_libpython())}", "-ldl", "-lm", "-pthread"]),
        ("aticalcl", ["-Llib", "-laticalrt", "-Wl,-rpath,$ORIGIN"]),
    ):
        command = [*common, f"{name}.c", "-o", f"lib/lib{name}.so", f"-Wl,-soname,lib{name}.so", *rest]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            raise error(
                "no-cal-libraries", f"{compiler[0]} could not build lib{name}.so", 0, done.stderr.strip()[-2000:]
            )
