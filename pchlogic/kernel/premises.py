"""What the statements of a theory say, as ground formulas."""

import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from pchlogic import budget
from pchlogic.kernel.formulas import provisos
from pchlogic.kernel.frame import require
from pchlogic.models.reals import is_constant, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Theory
from pchlogic.models.valuation import joint
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import (
    Apply,
    Assignment,
    Compare,
    Const,
    Formula,
    Outcome,
    Param,
    Prob,
    Value,
    conjunction,
    event,
    number,
    settings,
)

Masses: TypeAlias = Mapping[tuple[Value, ...], Real]

MOST_WORLDS = 100_000


class Sample:
    """The known law of some variables under an intervention and a condition of positive probability."""

    def __init__(self, outcomes: tuple[str, ...], do: Assignment, given: Assignment, masses: Masses) -> None:
        self.outcomes, self.do, self.given = outcomes, tuple(sorted(do)), given
        self._margins = {outcomes: masses}

    def margin(self, variables: tuple[str, ...]) -> Masses:
        if variables not in self._margins:
            wider = min((names for names in self._margins if set(variables) <= set(names)), key=len)
            places = [wider.index(variable) for variable in variables]
            sums: dict[tuple[Value, ...], Real] = {}
            for values, mass in self._margins[wider].items():
                key = tuple(values[i] for i in places)
                sums[key] = sums[key] + mass if key in sums else mass
            self._margins[variables] = sums
        return self._margins[variables]

    def conditional(self, row: Assignment) -> Formula:
        """That the last entry of the row has its known probability given the others."""
        names, values = zip(*row, strict=True)
        require(values[:-1] in self.margin(names[:-1]), "the condition has no mass in the data")
        mass, whole = self.margin(names).get(values, Fraction(0)), self.margin(names[:-1])[values[:-1]]
        above, below = (Prob(event(self.given + part, self.do)) for part in (row, row[:-1]))
        if not is_constant(whole):  # it is a model's, and may be 0 for some values of the parameters
            return Compare("=", above, real_term(mass))
        equation = Compare("=", Apply("/", (above, below)), real_term(mass / whole))
        return conjunction([equation, Compare(">", below, Const(0))])


def samples(assumption: Assumption) -> list[Sample]:
    match assumption:
        case Data(distribution, strata):
            return [Sample(distribution.outcomes, s.do, s.given, s.masses) for s in strata]
        case Agrees(model, layer) if layer < 3:
            result = []
            for do in _interventions(model) if layer == 2 else [()]:
                free = tuple(variable for variable in model.domains if variable not in dict(do))
                law = joint(model, tuple(Outcome(variable, settings(do)) for variable in free))
                result.append(Sample(free, do, (), law))
            return result
    return []


def statement(theory: Theory, assumption: Assumption) -> Formula:
    """What an assumption says beside its samples and its effect on the frame; provisos come first."""
    match assumption:
        case Holds(formula):
            said = closure(formula, theory.domains)
            return conjunction([*provisos(said), said])
        case Agrees(model, 3):
            # A unit is fixed by each variable's responses to all the others.
            worlds = [do for do in _interventions(model) if len(do) == len(model.domains) - 1]
            outcomes = [Outcome(v, settings(do)) for do in worlds for v in model.domains if v not in dict(do)]
            return conjunction(
                Compare("=", Prob(conjunction(map(_equation, outcomes, values))), real_term(mass))
                for values, mass in listed(model, outcomes)
            )
    return Const(1)


def listed(model: Model, outcomes: Sequence[Outcome]) -> list[tuple[tuple[Value, ...], Real]]:
    """The rows of a joint law in the order of the domains. Proofs cite them by place, so it must be fixed."""
    places = [model.domains[outcome.variable].index for outcome in outcomes]
    return sorted(joint(model, outcomes).items(), key=lambda row: list(map(operator.call, places, row[0])))


def ranges(theory: Theory) -> Formula:
    limits: list[Formula] = []
    for p in theory.parameters:
        if p.lower is not None:
            limits.append(Compare(">=" if p.closed[0] else ">", Param(p.name), number(p.lower)))
        if p.upper is not None:
            limits.append(Compare("<=" if p.closed[1] else "<", Param(p.name), number(p.upper)))
    return conjunction(limits)


def _equation(outcome: Outcome, value: Value) -> Formula:
    return Compare("=", outcome, Const(value))


def _interventions(model: Model) -> Iterator[Assignment]:
    """Those that leave some variable alone."""
    budget.fit(math.prod(len(domain) + 1 for domain in model.domains.values()), MOST_WORLDS, "interventions")
    options = ([(), *(((v, value),) for value in model.domains[v])] for v in sorted(model.domains))
    return (do for choice in itertools.product(*options) if len(do := sum(choice, ())) < len(model.domains))
