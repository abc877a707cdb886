"""A model as a paper sets it: a law for each noise, and an assignment for each variable."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Noise
from pchlogic.questions.answers import Line
from pchlogic.syntax.tree import Compare, Const, Expr, Outcome, Table
from pchlogic.views.cards import Grid
from pchlogic.views.wording import joined


@dataclass(frozen=True)
class Equation:
    left: Line
    drawn: bool  # a law of noise, and not a mechanism
    right: Line | Grid


def equations(model: Model) -> Iterator[Equation]:
    for noise in model.noise:
        yield Equation(joined(map(Outcome, noise.names)), True, _law(noise))
    for variable, mechanism in model.mechanisms.items():
        yield Equation((Outcome(variable),), False, _mechanism(variable, mechanism))


def _law(noise: Noise) -> Line | Grid:
    masses = noise.masses
    if list(masses) == [(0,), (1,)]:
        return ("Bernoulli(", real_term(masses[1,]), ")")
    if len(noise.names) == 1 and all(mass == Fraction(1, len(masses)) for mass in masses.values()):
        return ("Uniform{", *joined(Const(value) for (value,) in masses), "}")
    rows = tuple((*((Const(value),) for value in key), (real_term(mass),)) for key, mass in masses.items())
    return Grid((*((Outcome(name),) for name in noise.names), ("probability",)), rows)


def _mechanism(variable: str, mechanism: Expr) -> Line | Grid:
    match mechanism:
        case Table(inputs, rows):
            cells = tuple(tuple((Const(value),) for value in (*key, entry)) for key, entry in rows.items())
            return Grid(tuple((column,) for column in (*inputs, Outcome(variable))), cells)
        case Compare():
            return ("[", mechanism, "]")  # Iverson's bracket
    return (mechanism,)
