"""Seeded random quantities, terms and models whose mechanisms are expressions."""

import random

from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, If, Mean, Outcome, Prob, conjunction
from tests.support import naive


def random_outcome(rng: random.Random, domains, depth: int = 2) -> Outcome:
    """A variable under up to two interventions, which may be nested."""
    world = []
    for variable in rng.sample(list(domains), rng.randint(0, min(2, len(domains))) if depth else 0):
        nested = Outcome(variable, random_outcome(rng, domains, depth - 1).settings)
        world.append((variable, nested if rng.random() < 0.3 else Const(rng.choice(domains[variable]))))
    return Outcome(rng.choice(list(domains)), tuple(world))


def random_quantity(rng: random.Random, leaf, depth: int = 2):
    if depth == 0 or rng.random() < 0.2:
        return leaf() if rng.random() < 0.85 else Const(rng.randint(0, 2))
    a, b, c = (random_quantity(rng, leaf, depth - 1) for _ in range(3))
    return rng.choice(
        [
            Apply(rng.choice(["+", "*", "min", "max"]), (a, b, c)),
            Apply("+", (a, Apply("neg", (b,)))),
            Compare(rng.choice(["=", "!=", "<", ">="]), a, b),
            Connective(rng.choice(["and", "or"]), (a, b, c)),
            Connective("xor", (a, b)),
            If(a, b, c),
            If(a, Apply("/", (b, a)), c),
        ]
    )


def random_event(rng: random.Random, domains):
    if rng.random() < 0.4:
        return Compare("<=", *(random_quantity(rng, lambda: random_outcome(rng, domains), d) for d in (2, 0)))
    outcomes = [random_outcome(rng, domains) for _ in range(rng.randint(1, 5))]
    return conjunction(Compare("=", o, Const(rng.choice(domains[o.variable]))) for o in outcomes)


def random_term(rng: random.Random, domains):
    given = random_event(rng, domains) if rng.random() < 0.3 else None
    do = tuple((v, Const(rng.choice(domains[v]))) for v in domains if rng.random() < 0.15)
    if rng.random() < 0.3:
        return Mean(random_quantity(rng, lambda: random_outcome(rng, domains)), given, do)
    return Prob(random_event(rng, domains), given, do)


def random_expression_model(rng: random.Random, variables, blocks: int = 3) -> Model:
    """Three-valued variables, on dependent noise with some rows of mass zero."""
    noise = []
    for number in range(blocks):
        names = tuple(f"U{number}{letter}" for letter in "ab"[: rng.randint(1, 2)])
        rows = list(dict.fromkeys(tuple(rng.randrange(3) for _ in names) for _ in range(4)))
        noise.append(
            Noise(names, dict(zip(rows, naive.random_masses(rng, len(rows), zeros=True), strict=True)))
        )
    inputs, mechanisms = [name for block in noise for name in block.names], {}
    for variable in variables:
        quantity = random_quantity(rng, lambda: Outcome(rng.choice(inputs)))
        mechanisms[variable] = Apply("+", tuple(Compare(">", quantity, Const(k)) for k in (0, 1)))
        inputs.extend([variable] * 2)
    return Model("Random", dict.fromkeys(variables, (0, 1, 2)), tuple(noise), mechanisms)
