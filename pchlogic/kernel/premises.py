"""What the assumptions of a theory say, as formulas."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from . import budget
from .core import (
    TRUE,
    Assignment,
    Comparison,
    Division,
    Domains,
    Every,
    Formula,
    Outcome,
    Rational,
    Row,
    Term,
    chance,
    defined,
    do,
    probability,
)
from .reals import quotient, total
from .rejection import require
from .scm import Scm
from .theory import Agrees, Assumption, Data, Holds, Theory

MOST_WORLDS = 100_000


class Sample:
    """The known law of some variables under an intervention and a condition of positive probability."""

    def __init__(
        self, outcomes: tuple[str, ...], do: Assignment, given: Assignment, masses: Mapping[Row, Term]
    ) -> None:
        self.outcomes, self.do, self.given, self.masses = outcomes, tuple(sorted(do)), given, masses
        self.rational = all(isinstance(mass, Rational) for mass in masses.values())
        self._margins = {outcomes: masses}

    def margin(self, variables: tuple[str, ...]) -> Mapping[Row, Term]:
        if variables not in self._margins:
            wider = min((names for names in self._margins if set(variables) <= set(names)), key=len)
            places = [wider.index(variable) for variable in variables]
            parts: dict[Row, list[Term]] = {}
            for values, mass in self._margins[wider].items():
                parts.setdefault(tuple(values[i] for i in places), []).append(mass)
            self._margins[variables] = {row: total(masses) for row, masses in parts.items()}
        return self._margins[variables]

    def conditional(self, row: Assignment) -> Formula:
        """That the last entry of the row has its known probability given the others."""
        names, values = zip(*row, strict=True)
        mass, whole = self.margin(names).get(values, 0), self.margin(names[:-1]).get(values[:-1], 0)
        above, below = (chance(self.given + part, self.do) for part in (row, row[:-1]))
        if not self.rational:  # then it is a model's law, which has no condition
            return Comparison("=", above, mass)
        require(whole != 0, "the condition has no mass in the data")
        return Every(
            (Comparison("=", Division(above, below), quotient(mass, whole)), Comparison(">", below, 0))
        )


def samples(assumption: Assumption) -> list[Sample]:
    match assumption:
        case Data(outcomes, strata):
            return [Sample(outcomes, s.do, s.given, s.masses) for s in strata]
        case Agrees(model, layer, variables) if layer < 3:
            settings = _interventions(variables, model.domains) if layer == 2 else [()]
            worlds = ((tuple(v for v in variables if v not in dict(s)), s) for s in settings)
            return [Sample(free, s, (), model.worlds.stratum(free, s)) for free, s in worlds]
    return []


def statement(assumption: Assumption) -> Formula:
    """What an assumption says beside its samples and its effect on the frame."""
    match assumption:
        case Holds(formula):
            return defined(formula)
        case Agrees(model, 3, variables):
            # A unit is fixed by each variable's responses to all the others.
            worlds = [s for s in _interventions(variables, model.domains) if len(s) == len(variables) - 1]
            outcomes = [Outcome(v, do(s)) for s in worlds for v in variables if v not in dict(s)]
            return Every(tuple(Comparison("=", unit, mass) for unit, mass in units(model, outcomes)))
    return TRUE


def units(model: Scm, outcomes: Sequence[Outcome]) -> list[tuple[Term, Term]]:
    """Each row that the model gives these outcomes, as a probability with its mass, in sorted order."""
    domains, law = [model.domains[outcome.variable] for outcome in outcomes], model.worlds.law(outcomes)
    rows = sorted(
        law, key=lambda row: [domain.index(value) for domain, value in zip(domains, row, strict=True)]
    )
    return [(probability(zip(outcomes, row, strict=True)), law[row]) for row in rows]


def ranges(theory: Theory) -> Every:
    return Every(tuple(limit for each in theory.parameters for limit in each.limits()))


def _interventions(variables: Sequence[str], domains: Domains) -> Iterator[Assignment]:
    """Those that leave some of the variables alone."""
    budget.fit(math.prod(len(domains[v]) + 1 for v in variables), MOST_WORLDS, "interventions")
    options = ([(), *(((v, value),) for value in domains[v])] for v in sorted(variables))
    return (s for choice in itertools.product(*options) if len(s := sum(choice, ())) < len(variables))
