"""Generated `collapses( )` formulas, held against a search for a rival of each of some sparse models."""

import itertools
import random
from collections import Counter
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.engines.prover.models import belongs, satisfies
from pchlogic.kernel.core import Every, provisos
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.elaboration import core_theory
from pchlogic.models.hierarchy.response_types import ResponseSpace
from pchlogic.models.question import Collapse, Question
from pchlogic.questions.answers import Options
from pchlogic.questions.conditions.brackets import Elaboration
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.ground import closure
from tests.support import naive

STRUCTURES = [
    "var X, Y",
    "var X, Y; order X, Y",
    "var X, Y; order Y, X",
    "var X, Y; assume markovian",
    "var X, Y in 0..2",
    "var X, Y, Z",
    "var X, Y, Z; order X, Z, Y",
    "graph X -> Y",
    "graph X -> Y, X <-> Y",
    "var X in 0..2; graph X -> Y",
    "var Y in 0..2; graph X -> Y, X <-> Y",
    "graph X -> Z -> Y",
    "graph Z -> X -> Y, Z -> Y",
    "graph X -> Z -> Y, X -> Y",
    "graph Z -> X -> Y, X <-> Y",
    "graph X -> Z -> Y, X <-> Y",
    "graph X -> Y, X <-> Z <-> Y",
]
ASSUMPTIONS = [
    *[""] * 4,
    "assume P(Y_{X=1} < Y_{X=0}) = 0",
    "assume P(Y_{X=1} = 1) >= P(Y_{X=0} = 1)",
    "assume P(Y_{X=1} = 1) > 0",
    "assume P(Y_{X=1} != Y_{X=0}) <= 1/2",
    "assume P(X=1) >= 1/3",
    "assume Y_{X=1} _||_ X",
]
HIGHER = [
    ("L2", "L1"),
    ("L3", "L1"),
    ("L3", "L2"),
    ("P(Y=1 | do(X=1))", "L1"),
    ("P(Y_{X=1}=1) - P(Y_{X=0}=1)", "L1"),
    ("P(Y_{X=1}=1) * P(Y_{X=0}=0)", "L1"),
    ("P(Y_{X=0}=1 | X=1)", "L1"),
    ("P(Y_{X=0}=1 | X=1)", "L2"),
    ("P(Y_{X=1}=1, Y_{X=0}=0)", "L1"),
    ("P(Y_{X=1}=1, Y_{X=0}=0)", "L2"),
    ("P(Y_{X=1}=1 | Y_{X=0}=0)", "L2"),
    ("P(Y_{X=1}=1 | Y_{X=0}=0)", "L1"),
    ("P(Y_{X=0}=0 | X=1, Y=1)", "L2"),
    ("P(Y_{X=1}=1, Y_{X=0}=0)", "P(Y | do(X))"),
    ("P(Y=1 | do(X=1))", "P(Y | X)"),
    ("P(Y=1 | do(X=1))", "P(X), P(Y | X)"),
    ("P(Y=1)", "P(X, Y=1)"),
    ("L2", "P(X, Y), P(Y | do(X=0))"),
    ("L3", "P(Y_x, X)"),
]


def model_of(domains, parents, groups, pick):
    """`pick` gives a weight to some types of each group, by their numbers."""
    laws = []
    for space in (ResponseSpace(domains, parents, group) for group in groups):
        weights = pick(space.count)
        units = [
            (Fraction(w, sum(weights.values())), space.unit(space.numbered(n))) for n, w in weights.items()
        ]
        laws.append(Law(space.listed, units))
    return assemble(domains, parents, laws)


def sparse_model(rng, theory):
    diagram = theory.diagram
    order = diagram.order if diagram else tuple(rng.sample(list(theory.domains), len(theory.domains)))
    parents = {v: diagram.parents[v] if diagram else order[:n] for n, v in enumerate(order)}
    groups = diagram.districts() if diagram else [order]
    return model_of(
        theory.domains,
        parents,
        groups if rng.random() < 0.7 else [(v,) for v in order],
        lambda count: {rng.randrange(count): rng.randint(1, 3) for _ in range(rng.choice((1, 2, 2, 3, 5)))},
    )


def audit(seed, models=6, *, simplified=False):
    """A tally. The bracket, and with `simplified` what `when` says, must fit each model's verdict."""
    rng = random.Random(seed)
    source = "{}\n{}\nwhen collapses({}, {})".format(
        rng.choice(STRUCTURES), rng.choice(ASSUMPTIONS), *rng.choice(HIGHER)
    )
    (question,) = load(source).questions
    node, theory, tally = question.command.formula, question.theory, Counter()
    elaboration = Elaboration(question, closure(node, theory.domains))
    for method in elaboration.methods[:-1]:
        elaboration.narrow(method)
    bracket = elaboration.bracket
    condition = ask(question, Options(timeout=20)).answer.condition if simplified and bracket.exact else None
    drawn = (sparse_model(rng, theory) for _ in range(models * 10))
    defined = Every(provisos(*elaboration.terms))
    fitting = (model for model in drawn if belongs(model, core_theory(theory)) and satisfies(model, defined))
    for model in itertools.islice(fitting, models):
        answer = ask(Question(Collapse(node.higher, node.lower), theory, model), Options(timeout=3)).answer
        if answer.verdict == "unknown":
            tally["unknown"] += 1
            continue
        collapses = answer.verdict == "collapses"
        assert satisfies(model, bracket.sufficient) <= collapses <= satisfies(model, bracket.necessary), (
            seed,
            source,
        )
        assert condition is None or naive.holds(model, condition) == collapses, (seed, source)
        tally["exact" if bracket.exact else "one-sided", answer.verdict] += 1
    return tally
