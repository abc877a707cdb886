"""What is done to an answer for its reader, once the verdict is settled. None of it can cost the answer."""

from dataclasses import replace

from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.models.sizes import open_variables
from pchlogic.questions.answers import Answer, Options, Separation, Verdict


def finished(question: Question, answer: Answer, options: Options) -> Answer:
    if not isinstance(question.command, Collapse | Identify) or open_variables(question.theory.domains):
        return answer
    if isinstance(answer, Separation):
        from pchlogic.questions.evidence.plain_pairs import plain_pair

        return plain_pair(question, answer, options)
    if answer.verdict == Verdict.COLLAPSES and question.model is None:
        from pchlogic.questions.evidence.reductions import reductions

        return replace(answer, equations=reductions(question, answer))
    return answer
