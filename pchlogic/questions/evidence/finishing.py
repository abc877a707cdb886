"""What is done to an answer of `collapse` or `identify` for its reader, once the verdict is settled."""

from dataclasses import replace

from pchlogic.models.question import Question
from pchlogic.models.sizes import open_variables
from pchlogic.questions.answers import Answer, Options, Separation, Verdict
from pchlogic.questions.evidence.open_problems import shown


def finished(question: Question, answer: Answer, options: Options) -> Answer:
    if question.is_real:
        return answer
    if isinstance(answer, Separation):
        from pchlogic.questions.evidence.plain_pairs import plain_pair

        return plain_pair(shown(question, answer), answer, options)
    if answer.verdict == Verdict.COLLAPSES and not open_variables(question.theory.domains):
        from pchlogic.questions.evidence.reductions import reductions

        equations = reductions(question, answer)
        stated = [equation.right for equation in equations]
        rest = tuple(line for line in answer.explanation if not any(part in stated for part in line))
        return replace(answer, equations=equations, explanation=rest)
    return answer
