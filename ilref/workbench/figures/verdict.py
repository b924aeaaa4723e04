"""Runs a reader's answer to an exercise, and says what is off."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ilref.errors import Diagnostic, Error
from ilref.kernel import Kernel
from ilref.workbench.figures.exercises import EXERCISES, Case, Exercise
from ilref.workbench.figures.markup import Html, findings, tag, text_of
from ilref.workbench.figures.pictures import beside, picture
from ilref.workbench.state import Choice, Json, field, one_of
from ilref.workbench.texts import Arguments
from ilref.workbench.trial import MAX_ITERATIONS, kernel_of


class Verdict(NamedTuple):
    is_right: bool
    message: str
    evidence: Html = Html()


def judge(exercise: Exercise, source: str) -> Verdict:
    """The exercise brings its own inputs, so an answer cannot pass by knowing those in the tutorial."""
    try:
        kernel = kernel_of(source, Choice("", True, ()))
        for case in exercise.cases:
            if failure := _failure(exercise, case, kernel):
                return failure
        if complaint := exercise.demand(kernel):
            return Verdict(False, f"The numbers are right. {complaint}")
    except Error as fault:
        if hint := exercise.faults.get(fault.diagnostics[0].code):
            return Verdict(False, hint)
        return _with_findings("The kernel does not run on the exercise's inputs.", fault.diagnostics)
    return Verdict(True, exercise.moral)


def _failure(exercise: Exercise, case: Case, kernel: Kernel) -> Verdict | None:
    names = {each.name for each in kernel.signature} | kernel.launcher("il").requirements.names
    bindings = {name: value for name, value in case.bindings.items() if name in names}
    arguments: Arguments = {"engine": "numpy", "max_iterations": MAX_ITERATIONS, **case.launch, **bindings}
    result = kernel.run(**arguments)
    if exercise.output not in result:
        return Verdict(False, f"The kernel does not write {exercise.output}, which is where the answer belongs.")
    if mismatch := _mismatch(exercise, case, result[exercise.output]):
        return mismatch
    if result.warnings:
        return _with_findings("The numbers are right this time, but not safely so.", result.warnings)
    return None


def _with_findings(message: str, diagnostics: list[Diagnostic]) -> Verdict:
    return Verdict(False, message, findings(diagnostics[:3]))


def _mismatch(exercise: Exercise, case: Case, written: NDArray[np.float32]) -> Verdict | None:
    wanted = np.asarray(case.wanted)
    got = written if written.shape == wanted.shape else written[..., 0]
    is_wrong = got != wanted if got.dtype.kind in "iu" else ~np.isclose(got, wanted, equal_nan=True)
    if not is_wrong.any():
        return None
    hint = next((hint for hint, values in case.mistakes.items() if np.allclose(got, values)), exercise.hint)
    at = tuple(np.argwhere(is_wrong)[0])
    place = f"{exercise.output}[{', '.join(map(str, at))}]"
    message = f"On the exercise's own inputs, {place} is {text_of(got[at])} and should be {text_of(wanted[at])}. {hint}"
    marked = is_wrong.any(axis=-1) if is_wrong.ndim > 2 else is_wrong
    return Verdict(False, message, beside(picture(got, "Yours", marked), picture(wanted, "Wanted")))


def draw(settings: Json) -> Html:
    verdict = judge(EXERCISES[one_of(settings, "exercise", tuple(EXERCISES))], field(settings, "source", ""))
    style, opening = ("right", "That's right. ") if verdict.is_right else ("wrong", "Not yet. ")
    return tag(f"div.verdict.{style}", tag("p", tag("strong", opening), verdict.message), verdict.evidence)
