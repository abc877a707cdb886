"""Each estimand that the calculus deduces from random sources has the term's value in a random model."""

import random

from pchlogic.graphs.distribution import Distribution, ranging
from pchlogic.graphs.identification.atoms import Identifier
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.mixed_sources import Deducer
from pchlogic.graphs.identification.queries import identify
from pchlogic.kernel.layers import determined
from pchlogic.models.elaboration import core_sources, core_term
from pchlogic.models.valuation import evaluate
from pchlogic.syntax.ground import bindings, ground
from pchlogic.syntax.parser import parse
from tests.support import naive

DOMAINS = {"Z": (0, 1), "X": (0, 1), "Y": (0, 1, 2), "S": (0, 1)}
TERMS = [
    "P(y | x)",
    "P(x, y)",
    "P(y | do(x))",
    "P(y | do(X=1), z)",
    "E[Y | do(x)]",
    "P(Y > 0 | X=1)",
    "P(x | Y > 0)",
    "P(y_x | x')",
    "P(Y=1, S=1)",
    "E[Y * Z | X=0]",
]


def random_source(rng):
    roles = {name: rng.choice("ooogg-d" if name != "S" else "oss-g") for name in DOMAINS}
    outcomes, given, do = (tuple(name for name in roles if roles[name] == role) for role in "ogd")
    return Distribution(
        outcomes or ("Y",) * (roles["Y"] == "-"),
        ranging(given) + (("S", 1),) * (roles["S"] == "s"),
        ranging(do),
    )


def estimand(*problem, method):
    try:
        return identify(*problem, method=method)
    except NoEstimand:
        return None


def deductions(seed, count):
    """How many estimands were found that Tian's algorithm misses; each has been checked."""
    rng, found = random.Random(seed), 0
    for _ in range(count):
        diagram = naive.random_diagram(rng, list(DOMAINS), arrows=0.5, arcs=0.15)
        sources = [source for source in (random_source(rng) for _ in range(4)) if source.outcomes]
        term = parse(rng.choice(TERMS), DOMAINS)
        problem = diagram, term, DOMAINS, sources
        if estimand(*problem, method=Identifier) or not (formula := estimand(*problem, method=Deducer)):
            continue
        model = naive.random_model_of(rng, diagram, DOMAINS, positive=True)
        for binding in bindings(term, DOMAINS):
            assert evaluate(model, formula, binding) == evaluate(model, term, binding), problem
            assert determined(core_term(ground(formula, DOMAINS, binding)), core_sources(sources, DOMAINS))
        found += 1
    return found


def test_deduced_estimands_are_right_and_read_only_the_sources():
    assert deductions(0, 80) > 4
