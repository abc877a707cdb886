"""Certificate files: writing them, and holding what the kernel accepts against the problem's text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pchlogic import limits
from pchlogic.documents.decoding import NOWHERE
from pchlogic.documents.loader import load_statements
from pchlogic.documents.writer import question_text
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel import certificate as files
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.claims import AnySize
from pchlogic.kernel.codec import parse
from pchlogic.kernel.core import Term
from pchlogic.kernel.printing import text
from pchlogic.kernel.reals import closed
from pchlogic.kernel.rejection import Rejected, require
from pchlogic.models.elaboration import forget
from pchlogic.models.question import (
    Bound,
    Check,
    Collapse,
    ConfidenceBound,
    Constraints,
    Discover,
    Explain,
    Fits,
    Generic,
    Identify,
    Question,
    Sensitivity,
)
from pchlogic.models.sizes import generalised, open_variables
from pchlogic.models.theory import Holds
from pchlogic.questions.agreement.weakening import follows_from_less
from pchlogic.questions.answers import Answer, Identification, Listing, Options, Verdict
from pchlogic.questions.dispatch import handled, timed
from pchlogic.questions.evidence.open_problems import at_sizes, identified, shown
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.recording import write
from pchlogic.syntax.grammar import statements
from pchlogic.syntax.surface import Node
from pchlogic.syntax.tree import conjunction

PROOF_STEPS = 20_000_000  # for the proofs of an answer that was found without them
# The verdicts of other commands that have the same kind of core problem.
_FOREIGN: dict[type, tuple[Verdict, ...]] = {
    Check: (Verdict.HOLDS, Verdict.FAILS),
    Fits: (Verdict.VALID, Verdict.INVALID),
    Collapse: (Verdict.IDENTIFIABLE, Verdict.UNIDENTIFIABLE),
    Identify: (Verdict.COLLAPSES, Verdict.SEPARATES),
    Constraints: (Verdict.SHARP, Verdict.OUTER),
}


@dataclass(frozen=True)
class Verified:
    """What a certificate shows. `results` are the values, ends, estimands or separating term of each row."""

    problem: str
    verdict: str
    results: tuple[tuple[str, ...], ...]
    reproved: bool  # the file is of format 1, whose proofs are found again


class Uncertified(Exception):
    """An answer about models has no certificate. The message says why."""


def certify(question: Question, answer: Answer, timeout: float = 60) -> dict[str, Any] | None:
    """None for an answer about a graph, or about the text. Raises `Uncertified` for any other without one."""
    answer = answer.rooted or answer
    if isinstance(question.command, Constraints) and isinstance(answer, Listing):
        # That each is valid can be shown, but not that the list is complete.
        listed = conjunction(part for line in answer.items for part in line if not isinstance(part, str))
        theory = question.theory.given(question.command.sources)
        question, answer = (
            replace(question, command=Check(listed), theory=theory),
            Answer(verdict=Verdict.VALID),
        )

    def make() -> dict[str, Any] | None:
        with budget.within(steps=PROOF_STEPS):
            return _certificate(question, answer)

    try:
        return timed(make, timeout)
    except budget.GaveUp as cause:
        raise Uncertified(f"no proof was found: {cause}") from None
    except Rejected as cause:
        raise Uncertified(f"the kernel does not accept the evidence: {cause}") from None
    except InputError as error:
        raise Uncertified(f"the claim cannot be stated: {error.cause}") from None
    except (RecursionError, MemoryError):
        raise Uncertified("the claim is too large, or nested too deeply") from None


def _certificate(question: Question, answer: Answer) -> dict[str, Any] | None:
    from pchlogic.questions.evidence.certification import theorems
    from pchlogic.questions.relevance import written_out
    from pchlogic.questions.tuples import taken_apart

    def as_text(asked: Question) -> tuple[str, Question]:
        """The claims must be those of the text, which is all that a checker will have."""
        problem = question_text(asked)
        return problem, _question(statements(problem, "problem"))

    if answer.verdict == "unknown":
        raise Uncertified("the answer is unknown")
    if isinstance(question.command, Discover | Explain):
        return None
    if isinstance(question.command, ConfidenceBound):
        from pchlogic.questions.confidence import direct_rows

        if direct_rows(question) is not None:
            raise Uncertified("the interval rests on inequalities of statistics, not on a proof")
    if question.over_union:
        from pchlogic.questions.classes.certificates import union_theorems

        problem, read = as_text(replace(question, expectation=None))
        found = union_theorems(question, read, answer)
    elif question.is_real:
        from pchlogic.questions.gaussian.certificates import proved, with_result

        problem, read = as_text(with_result(question, answer))
        found = proved(read, answer)
    elif isinstance(answer, Identification) and open_variables(question.theory.domains):
        from pchlogic.questions.any_size import identifying

        problem, read = as_text(replace(question, expectation=answer.estimand))
        found = identifying(read)
    elif problems(shown(answer.reading or question, answer)):
        problem, read = as_text(replace(question, expectation=None))
        said = (question.theory.assumptions, question.command)
        if answer.reading and (read.theory.assumptions, read.command) != said:
            # A reading too must be that of the text.
            question, answer = read, taken_apart(read, handled(read, Options()))
        found = theorems(read, written_out(question, answer))
    else:
        return None
    return write(problem, found) if found else None


def certificate_of(question: Question, answer: Answer, timeout: float = 60) -> dict[str, Any] | None:
    """None where there is no certificate, whatever the reason."""
    try:
        return certify(question, answer, timeout)
    except Uncertified:
        return None


def verify(certificate: object, timeout: float = 60) -> Verified:
    """Raises `Rejected` unless the certificate (parsed JSON, or the path of a file) shows its verdict."""
    try:
        return timed(
            lambda: _verified(_read(certificate) if isinstance(certificate, Path) else certificate), timeout
        )
    except OSError as error:
        raise Rejected(f"cannot read it: {error.strerror}") from None
    except InputError as error:
        raise Rejected(f"its problem is refused: {error}") from None
    except budget.GaveUp as cause:
        raise Rejected(f"it could not be checked: {cause}") from None
    except (RecursionError, MemoryError):
        raise Rejected("it is too large, or nested too deeply") from None


def _read(path: Path) -> Any:
    require(
        path.stat().st_size <= limits.CERTIFICATE_BYTES,
        f"it passes the limit of {limits.CERTIFICATE_BYTES:,} bytes",
    )
    return parse(path.read_bytes())


def _verified(data: Any) -> Verified:
    require(
        isinstance(data, dict) and data.get("format") == files.FORMAT, "this is not a pchlogic certificate"
    )
    require(
        type(data.get("version")) is int and data["version"] in (1, 2), "this release reads versions 1 and 2"
    )
    require(isinstance(data.get("problem"), str), "it states no problem")
    proved: list[Theorem]
    if data["version"] == 1:
        from pchlogic.questions.evidence.first_format import reproved, restore_meaning

        question = _question(restore_meaning(statements(data["problem"], "problem")))
        require(not question.over_union, "format 1 has no classes of diagrams")
        proved = reproved(question, data)
    else:
        question = _question(statements(data["problem"], "problem"))
        proved = files.check(data)
        stated = [theorem.claim.problem for theorem in proved]
        if question.is_real:
            from pchlogic.questions.gaussian.certificates import as_printed, shown_by

            return _reported(as_printed(question), *shown_by(question, proved))
        by_schemas = any(isinstance(each, AnySize) for each in stated)
        if isinstance(question.command, Identify) and by_schemas and not question.over_union:
            return _reported(question, Verdict.IDENTIFIABLE, [(identified(question, proved),)])
        sizes = next((each.domains for problem in stated for each in problem.scope.theories.values()), None)
        about = at_sizes(question, data["verdict"], sizes)
        require(
            question.over_union
            or follows_from_less(about, proved)
            or any(stated == list(problems(each)) for each in _asked(about, data["verdict"]))
            or _is_instance(about, proved),
            "its claims are not about the problem that it states",
        )
    rows: Sequence[Sequence[Term | None]] = [theorem.claim.results for theorem in proved]
    verdict = files.overall(theorem.claim.verdict for theorem in proved)
    if isinstance(question.command, Bound | ConfidenceBound | Sensitivity):
        # The kernel lets an end follow a constant, but these commands range over the constants too.
        require(all(closed(end) for row in rows for end in row if end is not None), "an end is no number")
    if question.over_union:
        from pchlogic.questions.classes.certificates import results_of

        rows = results_of(about, verdict, proved)
    results = (tuple("infinite" if r is None else text(r) for r in row) for row in rows)
    if isinstance(question.command, Identify) and verdict == Verdict.INCONSISTENT:
        # The claim is that no model is positive, but data may fix the term despite their zeros.
        require(handled(question, Options()).verdict == verdict, "it shows only that the data have zeros")
    if isinstance(question.command, Identify) and verdict == Verdict.COLLAPSES and not any(rows):
        verdict = Verdict.IDENTIFIABLE  # with no estimand
    return _reported(question, verdict, results, reproved=data["version"] == 1)


def _reported(
    question: Question, verdict: str, results: Iterable[tuple[str, ...]], *, reproved: bool = False
) -> Verified:
    """Without its comments and what it expects, which nothing has checked."""
    require(verdict not in _FOREIGN.get(type(question.command), ()), "that is no verdict for this problem")
    return Verified(question_text(replace(question, expectation=None)), verdict, tuple(results), reproved)


def _is_instance(question: Question, proved: Sequence[Theorem]) -> bool:
    """Whether its claim is proved for every size, and the model that the proof shows has its own sizes."""
    first = proved[0]
    if not isinstance(first.claim.problem, AnySize) or first.claim.verdict != Verdict.VALID:
        return False
    if (general := generalised(question)) is None:
        return False
    same = [theorem.claim.problem for theorem in proved] == list(problems(general))
    return same and first.proof.witnesses[0].models[0].domains == question.theory.domains


def _asked(question: Question, verdict: str) -> Iterator[Question]:
    """The questions whose verdict, if it is this one, is that of the question."""
    plain: Iterable[Question] = [question]
    if question.has_collapses:
        from pchlogic.questions.conditions.readings import readings

        plain = (reading.question for reading in readings(question) if reading.carries(verdict))
    for each in plain:
        yield each
        if isinstance(each.command, Generic) and verdict == Verdict.VALID and each.theory.says(Holds):
            yield from filter(None, [handled(each, Options()).reading])


def _question(problem: list[Node]) -> Question:
    forget()
    questions = load_statements(problem, NOWHERE).questions
    require(len(questions) == 1, "the problem must hold exactly one command")
    return questions[0]
