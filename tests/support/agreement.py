"""Generated questions with `agrees`: the weaker questions are held against the product and brute force."""

import random
from collections import Counter

from pchlogic.documents.loader import load
from pchlogic.kernel import budget
from pchlogic.models.hierarchy.rivals import rivals
from pchlogic.models.membership import breach
from pchlogic.models.question import Bound, Find
from pchlogic.questions.agreement.routes import by_weakening
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import handled
from pchlogic.questions.tuples import taken_apart
from tests.support import tuples
from tests.support.conditions import sparse_model

THEORIES = [
    "var X, Y",
    "var X, Y; order X, Y",
    "graph X -> Y",
    "graph X -> Y; assume positive",
    "graph X -> Y, X <-> Y",
    "graph X -> Y, X <-> Y; assume P(Y_{X=1} < Y_{X=0}) = 0",
    "graph Z -> X -> Y, Z -> Y",
    "graph X -> Z -> Y; assume positive",
]
SHARED = ["L1", "L1", "L2", "L2", "L3", "P(Y | X)", "P(Y_x, X)", "P(X, Y), P(Y | do(X))"]
TERMS = ["P(Y=1)", "P(Y_{X=1}=1)", "P(Y_{X=1} > Y_{X=0})", "P(Y_{X=0}=1 | X=1)", "E[Y_{X=1} - Y_{X=0}]"]
CLAIMS = [
    "M.{t} = N.{t}",
    "M.{t} <= N.{u}",
    "(M.{t} > 0 iff N.{t} > 0)",
    "(M.(0 < P(X=1) < 1) implies M.{t} = N.{t})",
    "(M.{u} = 0 implies M.{t} <= N.{t})",
    "(forall x, y: M.P(y_x) = N.P(y_x))",
    "agrees(N, M, {other})",
    "not agrees(M, N, {other})",
    "(agrees(M, N, {other}) or M.{t} != N.{t})",
]
SHAPES = [
    "check {low} implies {claim}",
    "check {claim} implies {low}",
    "find {low} and not ({claim})",
    "assume {low}; check {claim}",
    "assume {low}; bound M.{t} - N.{t}",
]
_STEPS = 1_500_000


def source(rng):
    words = {"t": rng.choice(TERMS), "u": rng.choice(TERMS), "other": rng.choice(SHARED)}
    claim, low = rng.choice(CLAIMS).format(**words), f"agrees(M, N, {rng.choice(SHARED)})"
    return f"{rng.choice(THEORIES)}; models M, N; " + rng.choice(SHAPES).format(claim=claim, low=low, **words)


def _meets(question, pair):
    models, command = dict(zip("MN", pair, strict=True)), question.command
    try:
        said = all(tuples.holds(models, each) for each in question.theory.formulas)
        return said and tuples.holds(models, command.formula) == isinstance(command, Find)
    except ZeroDivisionError:
        return False


def _pairs(rng, theory):
    for model in (sparse_model(rng, theory) for _ in range(2)):
        near = [model, *(rival for rival, _ in rivals(model, 3, 1, 1))]
        yield from ((model, each) for each in near if not (breach(model, theory) or breach(each, theory)))


def _answer(route, question):
    try:
        with budget.within(steps=_STEPS):
            found = route(question, Options())
    except budget.GaveUp:
        return None
    return found if found and found.verdict not in ("unknown", "outer") else None


def audit(seed):
    """A tally of what the weaker questions answered."""
    rng = random.Random(seed)
    (question,) = load(text := source(rng)).questions
    if (found := _answer(by_weakening, question)) is None:
        return Counter()
    whole = _answer(handled, question)
    assert whole is None or whole.verdict == found.verdict, text
    if isinstance(question.command, Bound):
        assert whole is None or (whole.lower, whole.upper) == (found.lower, found.upper), text
    elif found.models:
        assert _meets(question, taken_apart(question, found).models), text
    else:
        assert not any(_meets(question, pair) for pair in _pairs(rng, question.theory.members["M"])), text
    return Counter([str(found.verdict)])
