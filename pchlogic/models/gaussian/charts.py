"""The solutions of assumed equations, with some parameters as rational functions of the others.

An equation is split into its irreducible factors, and each is solved for a parameter in which it is linear.
A factor without one is passed over, so the charts may miss solutions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from pchlogic.errors import InputError
from pchlogic.models.gaussian.functions import Field, Function, as_term, vanishes
from pchlogic.models.gaussian.systems import replaced
from pchlogic.models.parameters import in_range
from pchlogic.models.scm import Parameter
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import Compare, Formula, Param, Term, difference

Chart: TypeAlias = Mapping[Param, Term]


def charts(formulas: Iterable[Formula], parameters: Sequence[Parameter]) -> Iterator[Chart]:
    """Only these parameters are solved for. What is no equation between rational functions is left out."""
    numbers, ranges = Field(), {Param(each.name): each for each in parameters}
    said = (part for formula in formulas for part in conjuncts(formula) if isinstance(part, Compare))
    gaps = [difference(each.left, each.right) for each in said if each.relation == "="]

    def solutions(done: int, chart: Chart) -> Iterator[Chart]:
        if done == len(gaps):
            yield chart
            return
        try:
            gap = numbers.of(replaced(gaps[done], chart))
        except InputError:  # it has cases
            gap = None
        except ZeroDivisionError:
            return
        if gap is None or vanishes(gap):
            yield from solutions(done + 1, chart)
        elif isinstance(gap, Function):
            # All at once, since the later equations may bring the field more parameters than a factor has.
            roots = [_root(gap, factor, ranges) for factor, _ in gap.parts()[0].factor()[1]]
            for root in filter(None, roots):
                earlier = {name: replaced(term, root) for name, term in chart.items()}
                yield from solutions(done + 1, {**earlier, **root})

    return solutions(0, {})


def _root(gap: Function, factor: Any, ranges: Mapping[Param, Parameter]) -> Chart:
    """For the parameter with the simplest coefficient; empty if there is none, or it leaves its range."""
    atoms = gap.field.atoms
    linear = [n for n, degree in enumerate(factor.degrees()) if degree == 1 and atoms[n] in ranges]
    if not linear:
        return {}
    place = min(linear, key=lambda n: factor.derivative(n).total_degree())
    slope, unknown = factor.derivative(place), atoms[place]
    assert isinstance(unknown, Param)
    value = as_term(gap.reduced(slope * gap.field.context.gen(place) - factor, slope))
    fixed = rational_of(value)
    return {unknown: value} if fixed is None or in_range(fixed, ranges[unknown]) else {}
