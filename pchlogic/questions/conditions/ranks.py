"""That a `collapses( )` is false in almost every model, by the rank of one matrix of derivatives.

If the lower side and the higher can be moved independently at one model, then so they can at almost every
model of its family. The kernel does not check this; docs/conditions.md has the argument. It costs one exact
evaluation for each term and direction, and one null space.
"""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.lp.rationals import null_space
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.kernel import budget, core
from pchlogic.kernel.core import Outcome, Term
from pchlogic.kernel.density import STRICT, is_clique, made_of
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.frame import successors
from pchlogic.kernel.layers import Lower
from pchlogic.kernel.obligations import generators
from pchlogic.kernel.quantities import inputs
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Holds, Joint, Markovian, Order, Positive, Theory

Slope: TypeAlias = tuple[Fraction, list[Fraction]]  # a value, and its derivative in each direction

_ROWS = 64  # free numbers of the lower side
_CELLS = 256  # responses of one unit
_TERMS = 16  # of a higher layer, that are tried


def almost_never(theory: Theory, higher: int | Sequence[Term], lower: Lower) -> bool:
    """False says nothing."""
    if lower == 1:
        lower = [Joint(tuple(map(Outcome, theory.domains)))]
    if isinstance(lower, int) or theory.parameters or theory.single_world:
        return False
    joints = [each for each in lower if isinstance(each, Joint)]
    terms = generators(theory, higher)[:_TERMS]
    if len(joints) < len(lower) or (diagram := _family(theory, joints, terms)) is None:
        return False
    given = list(dict.fromkeys(itertools.islice((t for j in joints for t in _free(j, theory)), _ROWS**2)))
    budget.fit(len(given), _ROWS, "numbers to keep")
    slopes = _Slopes(theory, diagram, len(given) + 24)
    try:
        unseen = null_space([slopes.of(term)[1] for term in given], slopes.count)
        changes = [slopes.of(term)[1] for term in terms]
    except ZeroDivisionError:
        return False
    # With a rank below the number of rows, other models might have a higher one.
    return len(unseen) == slopes.count - len(given) and any(
        sum(map(Fraction.__mul__, change, move)) for change in changes for move in unseen
    )


def _family(theory: Theory, joints: Sequence[Joint], terms: Sequence[Term]) -> Diagram | None:
    """A diagram of cliques whose models are the theory's, or without a graph give every L1 as those do."""
    if (diagram := theory.diagram) is not None:
        strict = (
            isinstance(each, Positive | Markovian)
            or (isinstance(each, Holds) and made_of(each.formula, STRICT))
            for each in theory.assumptions
        )
        return diagram if all(strict) and all(is_clique(diagram, g) for g in diagram.districts()) else None
    read = (o for j in joints for o in (*j.outcomes, *(o for o, _ in (*j.part, *j.given))))
    if any(o.world.settings for o in read) or not all(
        isinstance(each, Positive | Order) for each in theory.assumptions
    ):
        return None
    later = successors(theory, ())
    causes = {
        v for term in terms for node in core.walk(term) if isinstance(node, core.Mean) for v in _set(node)
    }
    # Of two variables in a stated order the first has more successors.
    order = sorted(theory.domains, key=lambda v: (-len(later[v]), v not in causes))
    return complete_diagram(order, nodes=theory.domains)


def _set(mean: core.Mean) -> Iterator[str]:
    return (v for leaf in inputs(mean.quantity) if isinstance(leaf, Outcome) for v, _ in leaf.world.settings)


def _free(joint: Joint, theory: Theory) -> Iterator[Term]:
    """Its margins without first values, which fix it. Two tables state a common margin alike."""
    options = [[(), *(((o, x),) for x in theory.domains[o.variable][1:])] for o in joint.outcomes]
    for choice in itertools.product(*options):
        if tests := sum(choice, joint.part):
            cell = core.probability(sorted({*tests, *joint.given}, key=repr))
            yield core.Division(cell, core.probability(joint.given)) if joint.given else cell


class _Slopes:
    """At a random model. In each direction, the law of one clique moves towards one of its units."""

    def __init__(self, theory: Theory, diagram: Diagram, units: int) -> None:
        rng, domains = random.Random(0), theory.domains
        parents = {variable: diagram.parents[variable] for variable in diagram.order}
        size = sum(math.prod(len(domains[p]) for p in own) for own in parents.values())
        budget.fit(size, _CELLS, "responses of a unit")
        laws, mechanisms = [], {}
        for group in diagram.districts():
            cells = [
                (v, at) for v in group for at in itertools.product(*map(domains.__getitem__, parents[v]))
            ]
            # Constant units run through the joint values, of which random ones would miss some.
            constants = itertools.islice(map(dict, core.assignments(group, domains)), units)
            draws = [tuple(constant[v] for v, _ in cells) for constant in constants]
            draws += (tuple(rng.choice(domains[v]) for v, _ in cells) for _ in range(units))
            rows = dict(enumerate(dict.fromkeys(draws)))
            weights = {(n,): rng.randint(1, 99) for n in rows}
            laws.append(Noise(group[:1], {n: Fraction(w, sum(weights.values())) for n, w in weights.items()}))
            for v in group:
                table = {
                    (n, *at): x
                    for n, row in rows.items()
                    for (own, at), x in zip(cells, row, strict=True)
                    if own == v
                }
                mechanisms[v] = core.Lookup((core.Exogenous(group[0]), *map(Outcome, parents[v])), table)
        self._model = Scm(domains, tuple(laws), {v: mechanisms[v] for v in parents})
        self._ends = [
            replace(self._model, noise=(*laws[:n], Noise(law.names, {unit: 1}), *laws[n + 1 :]))
            for n, law in enumerate(laws)
            for unit in law.masses
        ]
        self.count = len(self._ends)
        self.of = functools.cache(self._of)

    def _of(self, term: Term) -> Slope:
        match term:
            case int() | Fraction():
                return Fraction(term), [Fraction(0)] * self.count
            case core.Mean():  # which is linear in each law
                value, *ends = (_rational(model, term) for model in (self._model, *self._ends))
                return value, [end - value for end in ends]
            case core.Sum(parts):
                return functools.reduce(_plus, map(self.of, parts), self.of(0))
            case core.Product(parts):
                return functools.reduce(_times, map(self.of, parts), self.of(1))
            case core.Power(base, exponent):
                return self.of(core.Product((base,) * exponent))
            case core.Division(above, below):
                value, rates = self.of(below)
                return _times(self.of(above), (1 / value, [-rate / value**2 for rate in rates]))
        raise budget.GaveUp("the term is no quotient of polynomials")


def _rational(model: Scm, mean: core.Mean) -> Fraction:
    value = model.worlds.mean(mean.quantity)
    assert isinstance(value, int | Fraction)
    return Fraction(value)


def _plus(a: Slope, b: Slope) -> Slope:
    return a[0] + b[0], [x + y for x, y in zip(a[1], b[1], strict=True)]


def _times(a: Slope, b: Slope) -> Slope:
    return a[0] * b[0], [x * b[0] + y * a[0] for x, y in zip(a[1], b[1], strict=True)]
