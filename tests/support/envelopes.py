"""Symbolic answers, held against random models and against the numeric engine on those models' data."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

from pchlogic.models.question import Bound, Question
from pchlogic.models.theory import Data, Stratum
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.tree import Prob, event, settings
from tests.support import naive


def assignments(pairs, domains):
    options = ([(name, v) for v in (domains[name] if value is None else [value])] for name, value in pairs)
    return itertools.product(*options)


def data_of(model, source) -> Data:
    """What a source says of a model in which its conditions are positive."""
    strata = []
    for do, given in itertools.product(*(assignments(p, model.domains) for p in (source.do, source.given))):
        rows = assignments([(name, None) for name in source.outcomes], model.domains)
        masses = {
            tuple(value for _, value in row): evaluate(model, Prob(event(row), event(given), settings(do)))
            for row in rows
        }
        strata.append(Stratum(do, given, {row: Fraction(mass) for row, mass in masses.items() if mass}))
    return Data(source, tuple(strata))


def compare(question, envelope, model, timeout=20):
    """The numeric bounds on the model's data, which the formulas contain, and equal if they are sharp."""
    command, theory = question.command, question.theory
    lower = max(evaluate(model, term) for term in envelope.lower)
    upper = min(evaluate(model, term) for term in envelope.upper)
    assert lower <= evaluate(model, command.term) <= upper
    tables = tuple(data_of(model, source) for source in command.sources)
    known = replace(theory, assumptions=theory.assumptions + tables)
    numeric = ask(Question(Bound(command.term), known), Options(timeout=timeout)).answer
    if numeric.verdict == "sharp":
        assert lower <= numeric.lower and numeric.upper <= upper
        assert envelope.verdict == "outer" or (lower, upper) == (numeric.lower, numeric.upper)
    return numeric


def models_of(diagram, domains, count, seed=0):
    rng = random.Random(seed)
    return [naive.random_model_of(rng, diagram, domains, positive=True) for _ in range(count)]
