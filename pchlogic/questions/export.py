"""A question as a self-contained SMT-LIB script, so that any solver can give a second opinion."""

from pchlogic.documents.writer import command_text
from pchlogic.engines.solver.smtlib import remark
from pchlogic.engines.solver.transcription import transcribe
from pchlogic.models.question import Check, Collapse, Find, Question
from pchlogic.models.theory import Markovian, Theory
from pchlogic.models.valuation import satisfies
from pchlogic.questions.evidence import obligations
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import Formula, conjunction


def smtlib_of(question: Question) -> str | None:
    """None where no script says exactly what the question asks. Raises `GaveUp` for one that is too long."""
    theory, model = question.theory, question.model
    everything = tuple(theory.domains)
    match question.command:
        case Check(formula) if model is None:
            task = _with_truth(theory, formula, False)
            verdicts = "invalid", "valid (or inconsistent)"
        case Find(formula):
            task = _with_truth(theory, formula, True)
            verdicts = "sat", "unsat"
        case Collapse(higher, lower) if model is not None and not model.parameters:
            if not satisfies(model, conjunction(obligations.conditions_of(theory, higher))):
                return None
            task = obligations.rival(theory, model, higher, lower, everything)
            verdicts = "separates", "collapses (or inconsistent)"
        # One order over both copies would let each model's variables confound the other's.
        case Collapse(higher, lower) if model is None and (theory.diagram or not theory.says(Markovian)):
            task = obligations.pair(theory, higher, lower, everything)
            verdicts = "separates", "collapses (or inconsistent)"
        case _:
            return None
    if (body := transcribe(task.theory, task.goal)) is None:
        return None
    head = [command_text(question.command), "sat means {}, and unsat means {}.".format(*verdicts)]
    return "\n".join([*map(remark, head), "(set-logic QF_NRA)", f"{body}(check-sat)\n"])


def _with_truth(theory: Theory, formula: Formula, truth: bool) -> obligations.Obligation:
    return obligations.Obligation(theory, obligations.claim_is(closure(formula, theory.domains), truth))
