"""A run: answer questions in turn, show each result at once, and keep what is finished whatever happens."""

import json
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models.question import Question
from pchlogic.questions.answers import Options, Picture, Unknown
from pchlogic.questions.dispatch import Result, Status, ask, gravest
from pchlogic.syntax.phrases import counted
from pchlogic.views import files
from pchlogic.views.cli import console
from pchlogic.views.presentation import present
from pchlogic.views.records import Record, error_record, result_record
from pchlogic.views.wording import summary

_SUFFIXES = {"svg": "svg", "dot": "dot", "tikz": "tex"}


@dataclass(kw_only=True)
class Run:
    timeout: float = Options.timeout
    fewest_units: bool = False
    without: Sequence[str] = ()
    stats: bool = False
    as_json: bool = False
    latex: bool = False
    quiet: bool = False
    all_models: bool = False
    interactive: bool = False  # where it is no slip to ask nothing
    certificates: Path | None = None
    smtlib: Path | None = None
    draw: Path | None = None
    drawing_format: str = "svg"
    report: Path | None = None
    plot: Path | None = None

    results: list[Result] = field(default_factory=list, init=False)
    _records: list[Record] = field(default_factory=list, init=False)
    _errors: list[InputError] = field(default_factory=list, init=False)
    _names: Counter[str] = field(default_factory=Counter, init=False)
    _interrupted: bool = field(default=False, init=False)

    def answer(self, sources: Iterable[Callable[[], Sequence[Question]]]) -> Status:
        """Each source loads one file's questions. Bad input ends its file, and Ctrl-C the run."""
        if self.as_json and self.latex:
            raise InputError("--json and --latex both go to standard output: choose one")
        try:
            for source in sources:
                self._guarded(partial(self._answer_all, source))
        except KeyboardInterrupt:
            self._interrupted = True
        try:
            self._guarded(self._write_report)
            self._guarded(self._write_plot)
        except KeyboardInterrupt:
            self._interrupted = True
        self._sum_up()
        troubles = [Status.BAD_INPUT] * bool(self._errors) + [Status.INTERRUPTED] * self._interrupted
        return gravest([*troubles, *(result.status for result in self.results)])

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except InputError as error:
            self._refuse(error)
        except (MemoryError, RecursionError, budget.GaveUp) as limit:
            self._refuse(InputError(f"this is too large, or nested too deeply: {limit!r}"))
        except Exception as fault:
            self._refuse(InputError(_owned_up(fault)))

    def _refuse(self, error: InputError) -> None:
        self._errors.append(error)
        console.complain(str(error))

    def _answer_all(self, source: Callable[[], Sequence[Question]]) -> None:
        questions = source()
        options = replace(console.options(self.timeout, self.fewest_units), without=self.without)
        for question in questions:
            try:
                result = _ask(question, options)
            except budget.Interrupted as stop:
                self._show(stop.finished)
                raise
            self._show(result)
            self._write_files(result)

    def _show(self, result: Result) -> None:
        if self.as_json:
            self._records.append(result_record(result, stats=self.stats))
        elif self.latex:
            from pchlogic.views.paper import presentation_latex

            console.say(presentation_latex(present(result, stats=self.stats)) + "\n")
        elif not (self.quiet and result.ok):
            console.say(
                console.terminal(self.all_models).presentation(present(result, stats=self.stats)) + "\n"
            )
        self.results.append(result)

    def _write_files(self, result: Result) -> None:
        question, answer = result.question, result.answer
        for folder in filter(None, (self.certificates, self.smtlib, self.draw)):
            files.make_folder(folder)  # also where no answer has a file
        name = (
            "question" if question.span is None else f"{files.stem(question.span.file)}-{question.span.line}"
        )
        self._names[name.casefold()] += 1  # two questions on a line, or two files of one name
        if (repeat := self._names[name.casefold()]) > 1:
            name += f"+{repeat}"
        if self.certificates:
            self._write_certificate(result, self.certificates / f"{name}.json")
        if self.smtlib:
            self._write_smtlib(question, self.smtlib / f"{name}.smt2")
        if self.draw and isinstance(answer, Picture):
            from pchlogic.views import drawing

            draw = {"svg": drawing.svg, "dot": drawing.dot, "tikz": drawing.tikz}[self.drawing_format]
            files.write(self.draw / f"{name}.{_SUFFIXES[self.drawing_format]}", draw(answer))

    def _write_certificate(self, result: Result, path: Path) -> None:
        from pchlogic.questions.evidence.certificates import Uncertified, certify

        try:
            certificate = certify(result.question, result.answer, self.timeout)
        except Uncertified as cause:
            console.complain(f"{path} was not written: {cause}")
            return
        if certificate is not None:
            files.write(path, json.dumps(certificate) + "\n")
            if (result.answer.verdict, certificate["verdict"]) == ("sharp", "outer"):
                console.complain(f"{path} says `outer`: the kernel has no proof that the bounds are sharp")

    def _write_smtlib(self, question: Question, path: Path) -> None:
        from pchlogic.questions.export import smtlib_of

        try:
            with budget.within(self.timeout):
                encoding = smtlib_of(question)
        except budget.GaveUp as cause:
            console.complain(f"{path} was not written: {cause}")
            return
        if encoding is not None:
            files.write(path, encoding)

    def _write_report(self) -> None:
        if self.report and self.results:
            from pchlogic.views.page import report

            remarks = [*map(str, self._errors), *["The run was interrupted."] * self._interrupted]
            files.write(self.report, report(self.results, remarks))

    def _write_plot(self) -> None:
        if self.plot and self.results:
            from pchlogic.views import plots

            plots.save(plots.bounds_figure([present(result) for result in self.results]), self.plot)

    def _sum_up(self) -> None:
        if self.as_json:
            output: Record = {"results": self._records}
            output |= {"errors": list(map(error_record, self._errors))} if self._errors else {}
            output |= {"interrupted": True} if self._interrupted else {}
            console.say(json.dumps(output))
        elif not self.latex and (len(self.results) > 1 or self.quiet):
            console.say(summary(self.results))
        if self._interrupted:
            console.complain(f"Interrupted after {counted(len(self.results), 'result')}.")
        elif not (self.results or self._errors or self.interactive):
            console.complain("Nothing was asked: add a command, such as `check`, `eval` or `bound`.")


def _ask(question: Question, options: Options) -> Result:
    console.show_status(
        "  working..." if question.span is None else f"  working on line {question.span.line}..."
    )
    try:
        return ask(question, options)
    except InputError:
        raise
    except Exception as fault:
        return Result(question, Unknown(reason=_owned_up(fault)), False, 0.0)
    finally:
        console.show_status("")


def _owned_up(fault: Exception) -> str:
    """A fault of ours must cost no other result, nor pass for a failed expectation."""
    console.complain(traceback.format_exc())
    return f"a fault in pchlogic, worth reporting: {fault!r}"
