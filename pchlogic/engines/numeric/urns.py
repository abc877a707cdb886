"""Urn models, whose masses are small whole numbers of balls, tried some hundreds at a time.

An urn needs no repair, and meets by chance the zeros and ties that a local search only approaches. Those that
come closest are varied to make the next generation, as in an evolution strategy (Rechenberg 1973). A
generation costs one evaluation of the system on a matrix of urns.
"""

from fractions import Fraction

import numpy as np

from pchlogic.engines.lp.pricing import Array
from pchlogic.engines.numeric.floats import FloatSystem
from pchlogic.engines.system import Point
from pchlogic.kernel import budget
from pchlogic.kernel.frame import Quotient

URNS, PARENTS = 256, 32  # in a generation
MOST_KINDS, MOST_BALLS = 64, 1_000  # in an urn, and of one kind
MOST_TERMS = 2_000
_VARIED = 0.2  # the chance that the number of balls of a kind changes
_TIE = 1e-12


def suit(floats: FloatSystem) -> bool:
    """Whether there is no aim, units and terms are few, and their masses give every unknown its value."""
    quotients = (floats.system.frame.meanings[x] for x in floats.reals)
    return (
        floats.aim is None
        and 0 < floats.is_mass.sum() <= MOST_KINDS
        and sum(len(fact.sign.poly) for fact in floats.system.signs) <= MOST_TERMS
        and all(
            isinstance(each, Quotient)
            and all(x in floats.places for f, _ in each.powers for m, _ in f for x in m)
            for each in quotients
        )
    )


def evolved(floats: FloatSystem, seed: int, generations: int) -> Point | Array:
    """A solution, or else the position that came closest."""
    rng, kinds = np.random.default_rng(seed), floats.is_mass
    together = floats.owners[kinds, None] == floats.owners[kinds]
    urns = rng.integers(0, 4, (len(together), URNS)) + (np.arange(URNS) >= URNS // 2) * 1.0
    equal, nonzero, strict = floats.equal[:, None], floats.nonzero[:, None], floats.strict[:, None]
    for _ in range(generations):
        budget.tick(300 + urns.size // 10)
        totals = np.maximum(together @ urns, 1)
        positions = floats.with_quotients(urns / totals)
        shares = floats.shares(positions)
        slack = np.where(nonzero, abs(shares), np.where(equal, -abs(shares), shares))
        broken = slack < np.where(strict, _TIE, -_TIE)
        solutions = np.flatnonzero(~broken.any(axis=0))
        for n in sorted(solutions, key=lambda n: (np.count_nonzero(urns[:, n]), urns[:, n].sum()))[:2]:
            masses = [Fraction(int(a), int(b)) for a, b in zip(urns[:, n], totals[:, n], strict=True)]
            if (point := floats.point(masses)) is not None:
                return point
        # By the slack alone they would all drift to where every sign is just short of holding.
        order = ((broken * (~equal - slack)).sum(axis=0) + rng.random(URNS) / 10).argsort()
        urns = np.tile(urns[:, order[:PARENTS]], URNS // PARENTS)
        varied = (rng.random(urns.shape) < _VARIED) & (np.arange(URNS) >= PARENTS)
        urns = np.where(varied, (urns + 0.5) * rng.lognormal(0, 0.8, urns.shape), urns)
        urns = np.floor(urns * np.minimum(1, MOST_BALLS / (urns.max(axis=0) + 1)))
    return positions[:, order[0]]
