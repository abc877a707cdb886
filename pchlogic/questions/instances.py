"""A `check` at declared sizes, as an instance of the same claim for every size.

A proof for every size has one case for all the values of a symbol, so large domains cost it nothing.
"""

from pchlogic.engines.tasks import NotApplicable, Task
from pchlogic.kernel import budget
from pchlogic.models.question import Check, Question
from pchlogic.models.sizes import generalised
from pchlogic.questions.answers import Answer, Options
from pchlogic.questions.check import answer_check
from pchlogic.syntax.tree import Independent, Symbol, walk


def answer_instance(question: Question, options: Options) -> Answer:
    return answer_check(question, options, _for_every_size(question, options))


def _for_every_size(question: Question, options: Options) -> Task[Answer]:
    assert isinstance(question.command, Check)
    symbolic = any(isinstance(node, Symbol | Independent) for node in walk(question.command.formula))
    if not symbolic or (general := generalised(question)) is None:
        raise NotApplicable
    from pchlogic.questions.any_size import proof_for_every_size

    try:
        return (yield from proof_for_every_size(general, options))
    except budget.GaveUp:
        budget.tick(0)
        raise NotApplicable from None
