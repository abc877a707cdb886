"""The one way from a question to its result: the handler, the time-out and the user's expectation."""

from __future__ import annotations

import math
import pkgutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from enum import IntEnum
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.memory import seldom_collecting
from pchlogic.models import elaboration, sizes
from pchlogic.models import question as commands
from pchlogic.models.inference.worlds import forget
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Data
from pchlogic.models.tuples import statements
from pchlogic.questions.advice import advised
from pchlogic.questions.answers import Answer, Options, Unknown
from pchlogic.questions.expectations import meets
from pchlogic.questions.regimes import in_regimes
from pchlogic.questions.symbols import respelled
from pchlogic.syntax.ground import with_plain_events

if TYPE_CHECKING:
    from pchlogic.engines.registry import Work

T = TypeVar("T")
Handler: TypeAlias = Callable[[Question, Options], Answer]

_DEFAULTS = Options()
_KERNEL_STEPS = 2_000_000  # that the check of an answer may take beyond those of its search
_GRACE = 0.9  # seconds past the time-out in which a handler may still wrap up what it has
_ADMISSION_SECONDS, _ADMISSION_STEPS = 60, 1_000_000

# Named, not imported: a question pays only for the engines that it uses.
_GRAPHICAL = "graphical:answer_graphical"
_SEVERAL = f"{__package__}.agreement.routes:answer_several"
HANDLERS: dict[type, str] = {
    commands.Eval: "evaluation:answer_eval",
    commands.Check: "tabled:answer_claim",
    commands.Find: "tabled:answer_claim",
    commands.Generic: "conditions.generic:answer_generic",
    commands.When: "conditions.when:answer_when",
    commands.Explain: "explain:answer_explain",
    commands.Bound: "bound:answer_bound",
    commands.SymbolicBound: "symbolic:answer_symbolic_bound",
    commands.ConfidenceBound: "confidence:answer_confidence",
    commands.Sensitivity: "sensitivity:answer_sensitivity",
    commands.Estimate: "samples:answer_estimate",
    commands.DiscoverBy: "samples:answer_discover_by",
    commands.Fit: "samples:answer_fit",
    commands.Constraints: "symbolic:answer_constraints",
    commands.Collapse: "collapse:answer_collapse",
    commands.CompareModels: "evaluation:answer_compare",
    commands.Identify: "identify:answer_identify",
    commands.Discover: "classes.discover:answer_discover",
    commands.Draw: _GRAPHICAL,
    commands.Describe: _GRAPHICAL,
    commands.Fits: _GRAPHICAL,
    commands.Separated: _GRAPHICAL,
    commands.Equivalent: _GRAPHICAL,
    commands.Adjust: _GRAPHICAL,
    commands.Derive: _GRAPHICAL,
}
HANDLERS_IN_A_MODEL: dict[type, str] = HANDLERS | {
    commands.Check: "evaluation:answer_check_in_model",
    commands.Collapse: "model_collapse:answer_model_collapse",
}


class Status(IntEnum):
    """The exit statuses of `pch`."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERRUPTED = 130


def gravest(statuses: Iterable[Status]) -> Status:
    """A sure failure outranks an `unknown`, and a run that was cut short outranks both."""
    ranking = (Status.OK, Status.UNKNOWN, Status.FAILED, Status.BAD_INPUT, Status.INTERRUPTED)
    return max(statuses, key=ranking.index, default=Status.OK)


@dataclass(frozen=True)
class Result:
    question: Question
    answer: Answer
    ok: bool
    seconds: float
    doubt: str | None = None  # why the answer could not be compared with what was expected
    work: tuple[Work, ...] = ()  # what each engine did

    @property
    def status(self) -> Status:
        if self.ok:
            return Status.OK
        return Status.UNKNOWN if self.doubt or self.answer.verdict == "unknown" else Status.FAILED


@seldom_collecting()
def ask(question: Question, options: Options = _DEFAULTS) -> Result:
    """Answer within the time-out. On Ctrl-C, `budget.Interrupted` carries the result so far, if any."""
    from pchlogic.engines.registry import ENGINES, LEDGER, Ledger  # here, for `pch verify` loads no engine
    from pchlogic.questions.relevance import relevant, restored, unrestored

    without = {options.without} if isinstance(options.without, str) else set(options.without)
    if strangers := sorted(without - ENGINES.keys()):
        raise InputError(f"there is no engine `{strangers[0]}`; the engines are {', '.join(ENGINES)}")
    start, begun, ledger = time.monotonic(), budget.spent(), Ledger(without)

    def answered(asked: Question, given: Options, book: Ledger) -> Answer:
        LEDGER.set(book)
        if asked.theory.members:
            several: Handler = pkgutil.resolve_name(_SEVERAL)
            return several(asked, given)
        return handled(relevant(asked), given, outermost=True)

    def checked(answer: Answer) -> Answer:
        """The kernel has its say, also on what a search had reached at the time-out."""
        from pchlogic.questions.evidence.certification import for_every_size

        if question.over_union:  # it has had that on each member
            return respelled(answer, question.taken, question.theory.domains) if question.taken else answer

        def accepted() -> Answer:
            LEDGER.set(Ledger(without))
            steps = math.inf if for_every_size(answer) else _KERNEL_STEPS + budget.spent() - begun
            with budget.within(steps=steps):
                return restored(question, answer)

        if question.theory.members and not question.is_real:
            from pchlogic.questions.tuples import taken_apart

            answer = taken_apart(question, answer)
        try:
            answer = timed(accepted, max(start + options.timeout - time.monotonic(), 0) + _GRACE / 2)
        except budget.GaveUp:
            answer = unrestored(question, answer)
        paired = isinstance(question.command, commands.Collapse | commands.Identify)
        if (paired or (answer.verdict in ("invalid", "sat") and answer.models)) and not options.verdict_only:
            with suppress(budget.GaveUp, MemoryError, RecursionError):
                answer = timed(lambda: polished(answer), max(start + options.timeout - time.monotonic(), 0))
        return respelled(answer, question.taken, question.theory.domains) if question.taken else answer

    def polished(answer: Answer) -> Answer:
        from pchlogic.questions.evidence.finishing import finished

        LEDGER.set(Ledger(without))
        return finished(question, answer, options)

    def judged(answer: Answer) -> Result:
        seconds, work = time.monotonic() - start, tuple(ledger.entries.values())
        answer = _advised(question, answer)
        try:
            ok = timed(
                lambda: meets(question, answer, lambda claim: answered(claim, Options(), Ledger())),
                options.timeout,
            )
        except budget.GaveUp as cause:
            return Result(question, in_regimes(question, answer), False, seconds, str(cause), work)
        return Result(question, in_regimes(question, answer), ok, seconds, None, work)

    try:
        try:
            return judged(checked(timed(lambda: answered(question, options, ledger), options.timeout)))
        except budget.OutOfTime as cause:
            return judged(Unknown(reason=str(cause)))
    except budget.Interrupted as stop:
        raise budget.Interrupted(judged(checked(stop.finished))) from None
    except InputError as error:
        said = question.written.in_words(error.cause) if question.written else error.cause
        raise InputError(said, error.span or question.span) from None


def _advised(question: Question, answer: Answer) -> Answer:
    """For a time-out on which the handler gave no advice of its own."""
    if not isinstance(answer, Unknown) or not answer.reason.endswith("the time-out was reached"):
        return answer
    theory = question.theory
    own = {
        "one diagram in place of the class": question.over_union,
        "fewer variables": len(theory.domains) > 3,
    }
    return replace(answer, reason=advised(budget.OutOfTime(answer.reason), theory, own))


def _handler_of(question: Question) -> str:
    """A union, real variables, `collapses( )` and open domains give way to plainer questions, in turn."""
    command = question.command
    if question.over_union:
        return "classes.union:answer_over_union"
    name = (HANDLERS if question.model is None else HANDLERS_IN_A_MODEL)[type(command)]
    if isinstance(command, commands.Discover):
        return name
    if question.is_real and (name != _GRAPHICAL or isinstance(command, commands.Fits)):
        return "gaussian.dispatch:answer_real"
    if question.has_collapses:
        return "conditions.readings:answer_by_readings"
    if isinstance(command, sizes.ABOUT_MODELS) and sizes.open_variables(question.theory.domains):
        return "any_size:answer_any_size"
    return "tuples:answer_eval" if question.theory.members and isinstance(command, commands.Eval) else name


def handled(question: Question, options: Options, *, outermost: bool = False) -> Answer:
    """What the handler answers, which the kernel has yet to see."""
    name = _handler_of(question)
    is_check = isinstance(question.command, commands.Check) and name == HANDLERS[commands.Check]
    if outermost and is_check and not question.theory.says(Data):
        name = "instances:answer_instance"  # no other handler could build on its proof
    handler: Handler = pkgutil.resolve_name(f"{__package__}.{name}")
    try:
        admit_models(question)
        if not name.startswith("evaluation:"):  # which makes no choice by the count, and gains from the past
            forget()
        elaboration.forget()
        return handler(_with_plain_events(question), options)
    except budget.GaveUp as cause:
        return Unknown(reason=str(cause))
    except MemoryError:
        return Unknown(reason="the memory ran out")
    except RecursionError:
        return Unknown(reason="the question is nested too deeply")


def _with_plain_events(question: Question) -> Question:
    """The calculus of a diagram takes each symbol in an event for one value."""
    command, domains = question.command, question.theory.domains
    if sizes.open_variables(domains) or question.is_real:
        return question
    if isinstance(command, commands.Identify | commands.Estimate | commands.SymbolicBound):
        command = replace(command, term=with_plain_events(command.term, domains))
    elif isinstance(command, commands.Derive):
        command = replace(command, steps=tuple(with_plain_events(step, domains) for step in command.steps))
    return question if command == question.command else replace(question, command=command)


def admit_models(question: Question) -> None:
    """The loader tries a law at a few values of its parameters; all of them may take the solver."""
    command = question.command
    compared = (command.first, command.second) if isinstance(command, commands.CompareModels) else ()
    agreed = (each.model for each in statements(question.theory) if isinstance(each, Agrees))
    for model in (question.model, *compared, *agreed, *question.theory.members.values()):
        _admit(model)


def admit_all(models: Iterable[object]) -> None:
    """Before any question, and so also where none uses them. What is hard is left to those that do."""
    for model in models:
        with suppress(budget.GaveUp), budget.within(_ADMISSION_SECONDS, steps=_ADMISSION_STEPS):
            _admit(model)


def _admit(model: object) -> None:
    if isinstance(model, Model) and model.parameters:
        from pchlogic.engines.solver.parameters import admit

        admit(model)


def timed(work: Callable[[], T], seconds: float) -> T:
    """Run with a deadline, in a context that is thrown away, so that no interruption can leave it set.

    Where the alarm clock is there and free, it stops code that never calls `budget.tick`, such as sympy's.
    """

    def limited() -> T:
        with budget.within(seconds):
            try:
                return work()
            finally:
                if budget.remaining() < 0:
                    forget()  # what was being worked out may have been left half made
                    elaboration.forget()

    def ring(_signal: int, frame: FrameType | None) -> None:
        # A module that is left half imported would spoil the later questions.
        names = {each.f_code.co_name for each, _ in traceback.walk_stack(frame)}
        if not names & {"_find_and_load", unraisable.__name__}:
            budget.tick(0)

    def unraisable(report: Any) -> None:
        """Python would print an alarm that strikes in a finaliser. The next one ends the work."""
        if not isinstance(report.exc_value, budget.OutOfTime):
            hook(report)

    usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if not usable or signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:
        return copy_context().run(limited)
    signal.signal(signal.SIGALRM, ring)
    hook, sys.unraisablehook = sys.unraisablehook, unraisable
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds + _GRACE, 1e8), 0.05)
        return copy_context().run(limited)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        sys.unraisablehook = hook
