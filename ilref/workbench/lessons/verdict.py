"""Runs a reader's answer to an exercise, and says what is off."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ilref.errors import Diagnostic, Error
from ilref.workbench.lessons.exercises import EXERCISES, Exercise
from ilref.workbench.lessons.markup import Html, findings, tag, text_of
from ilref.workbench.lessons.pictures import beside, picture
from ilref.workbench.state import Choice, field, one_of
from ilref.workbench.trial import MAX_ITERATIONS, kernel_of


class Verdict(NamedTuple):
    is_right: bool
    message: str
    evidence: Html = Html()


def judge(exercise: Exercise, source: str) -> Verdict:
    """The exercise brings its own inputs, so an answer cannot pass by knowing those in the tutorial."""
    try:
        kernel = kernel_of(source, Choice("", True, ()))
        names = kernel.launcher("il").needs.names
        bindings = {name: value for name, value in exercise.bindings.items() if name in names}
        result = kernel.run(**exercise.launch, **bindings, engine="numpy", max_iterations=MAX_ITERATIONS)
        if exercise.output not in result:
            return Verdict(False, f"The kernel does not write {exercise.output}, which is where the answer belongs.")
        if mismatch := _mismatch(exercise, result[exercise.output]):
            return mismatch
        if result.warnings:
            return _with_findings("The numbers are right this time, but not safely so.", result.warnings)
        if complaint := exercise.demand(kernel):
            return Verdict(False, f"The numbers are right. {complaint}")
    except Error as fault:
        return _with_findings("The kernel does not run on the exercise's inputs.", fault.diagnostics)
    return Verdict(True, exercise.moral)


def _with_findings(message: str, diagnostics: list[Diagnostic]) -> Verdict:
    return Verdict(False, message, findings(diagnostics[:3]))


def _mismatch(exercise: Exercise, written: Any) -> Verdict | None:
    wanted = exercise.wanted
    got = written if written.shape == wanted.shape else written[..., 0]
    is_wrong = ~np.isclose(got, wanted)
    if not is_wrong.any():
        return None
    hint = next((hint for hint, values in exercise.mistakes.items() if np.allclose(got, values)), exercise.hint)
    at = tuple(np.argwhere(is_wrong)[0])
    place = f"{exercise.output}[{', '.join(map(str, at))}]"
    message = f"On the exercise's own inputs, {place} is {text_of(got[at])} and should be {text_of(wanted[at])}. {hint}"
    return Verdict(False, message, beside(picture(got, "Yours", is_wrong), picture(wanted, "Wanted")))


def draw(settings: Mapping[str, Any]) -> Html:
    verdict = judge(EXERCISES[one_of(settings, "exercise", tuple(EXERCISES))], field(settings, "source", ""))
    style, opening = ("right", "That's right. ") if verdict.is_right else ("wrong", "Not yet. ")
    return tag(f"div.verdict.{style}", tag("p", tag("strong", opening), verdict.message), verdict.evidence)
