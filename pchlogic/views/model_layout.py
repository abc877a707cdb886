"""A model as a paper sets it: a law for each noise, and an assignment for each variable."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Noise, Normal
from pchlogic.questions.answers import Line
from pchlogic.syntax.outcomes import map_outcomes
from pchlogic.syntax.regimes import Varied
from pchlogic.syntax.tree import Compare, Const, Expr, Outcome, Param, Symbol, Table
from pchlogic.views.presentation import Grid
from pchlogic.views.wording import joined

_COLUMNS = 4  # up to this many values of a table's last input each get a column


@dataclass(frozen=True)
class Equation:
    left: Line
    drawn: bool  # a law of noise, and not a mechanism
    right: Line | Grid


def equations(model: Model) -> Iterator[Equation]:
    names = [name for noise in model.noise for name in noise.names]
    shown = {name: _subscripted(name) for name in names}
    counts = Counter(shown.values())
    for name, each in shown.items():
        if counts[each] > 1 or each.variable in model.domains:
            shown[name] = Outcome(name)

    for name, value in model.values.items():
        yield Equation((Param(name),), False, (real_term(value),))
    for noise in model.noise:
        columns = [shown[name] for name in noise.names]
        yield Equation(joined(columns), True, _law(noise, columns))
    for regime, mechanisms in [(None, model.mechanisms), *model.regimes.items()]:
        world = () if regime is None else ((regime, Varied(1, regime, tuple(mechanisms))),)
        for variable, mechanism in mechanisms.items():
            renamed = map_outcomes(mechanism, lambda read: shown.get(read.variable, read))
            yield Equation((Outcome(variable, world),), False, _mechanism(variable, renamed))


def _subscripted(name: str) -> Outcome:
    """Noise is never intervened on, so U1 and U_X_Y can be set with subscripts and mean nothing else."""
    found = re.fullmatch(r"([^\W\d_])(\d+|(?:_[^\W_]+)+)", name)
    if found is None:
        return Outcome(name)
    return Outcome(
        found[1], tuple((index, Symbol(index, index)) for index in found[2].lstrip("_").split("_"))
    )


def _law(noise: Noise, columns: Sequence[Outcome]) -> Line | Grid:
    if isinstance(noise, Normal):

        def listed(parts: list[Line]) -> Line:
            return ("(", *[piece for part in parts for piece in (", ", *part)][1:], ")")

        return ("Normal", *listed(noise.arguments(lambda real: (real_term(real),), listed)))
    masses = noise.masses
    if list(masses) == [(0,), (1,)]:
        return ("Bernoulli(", real_term(masses[1,]), ")")
    if len(noise.names) == 1 and all(mass == Fraction(1, len(masses)) for mass in masses.values()):
        return ("Uniform{", *joined(Const(value) for (value,) in masses), "}")
    rows = tuple((*((Const(value),) for value in key), (real_term(mass),)) for key, mass in masses.items())
    return Grid((*((column,) for column in columns), ("probability",)), rows)


def _mechanism(variable: str, mechanism: Expr) -> Line | Grid:
    match mechanism:
        case Table((*others, last), rows) if others and len({key[-1] for key in rows}) <= _COLUMNS:
            keys, columns = (dict.fromkeys(key[:-1] for key in rows), dict.fromkeys(key[-1] for key in rows))
            head = (*others, *(Compare("=", last, Const(value)) for value in columns))
            matrix = ((*key, *(rows.get((*key, value)) for value in columns)) for key in keys)
            entries = tuple(tuple(() if v is None else (Const(v),) for v in row) for row in matrix)
            return Grid(tuple((column,) for column in head), entries, len(columns))
        case Table(inputs, rows):
            cells = tuple(tuple((Const(value),) for value in (*key, entry)) for key, entry in rows.items())
            return Grid(tuple((column,) for column in (*inputs, Outcome(variable))), cells)
        case Compare():
            return ("[", mechanism, "]")  # Iverson's bracket
    return (mechanism,)
