"""A question as a self-contained SMT-LIB script, so that any solver can give a second opinion."""

import itertools

from pchlogic.documents.writer import command_text
from pchlogic.engines.prover.models import satisfies
from pchlogic.engines.prover.pairs import rivalry
from pchlogic.engines.solver.smtlib import remark
from pchlogic.engines.solver.transcription import transcribe
from pchlogic.kernel import claims
from pchlogic.kernel.core import Every, Not, defined, provisos
from pchlogic.kernel.product import obligation
from pchlogic.models.question import Check, Collapse, Find, Question
from pchlogic.models.sizes import open_variables
from pchlogic.questions.evidence.problems import problems


def smtlib_of(question: Question) -> str | None:
    """None where no script says exactly what the question asks. Raises `GaveUp` for one that is too long."""
    theory, model = question.theory, question.model
    if question.is_real and isinstance(question.command, Check | Find) and model is None:
        from pchlogic.questions.gaussian.readings import readings

        first, *others = itertools.islice(readings(question), 2)
        return None if others else smtlib_of(first.question)
    if open_variables(theory.domains) or question.over_union:
        return None
    match problems(question) if isinstance(question.command, Check | Find | Collapse) else ():
        case [claims.Check(scope, formula)] if model is None:
            task, verdicts = obligation(scope, defined(Not(formula))), ("invalid", "valid (or inconsistent)")
        case [claims.Find(scope, formula)]:
            task, verdicts = obligation(scope, defined(formula)), ("sat", "unsat")
        case [claims.Collapse() as problem]:
            if model and (model.parameters or not satisfies(model, Every(provisos(*problem.terms)))):
                return None
            task, verdicts = (
                rivalry(problem, tuple(theory.domains))[2],
                ("separates", "collapses (or inconsistent)"),
            )
        case _:
            return None
    if (body := transcribe(task.theory, task.goal)) is None:
        return None
    head = [command_text(question.command), "sat means {}, and unsat means {}.".format(*verdicts)]
    return "\n".join([*map(remark, head), "(set-logic QF_NRA)", f"{body}(check-sat)\n"])
