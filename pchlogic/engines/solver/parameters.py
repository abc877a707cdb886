"""Questions about the parameters of a model that take a solver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from weakref import WeakSet

from pchlogic.engines.solver import z3_worker
from pchlogic.engines.solver.smtlib import Script
from pchlogic.errors import InputError
from pchlogic.kernel import core
from pchlogic.models.elaboration import core_formula, core_range
from pchlogic.models.parameters import in_range, inside, real_at, signs
from pchlogic.models.reals import is_constant, normal, real_term
from pchlogic.models.scm import Model, Parameter, Real
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Formula,
    Relation,
    conjunction,
    disjunction,
    negation,
)

_admitted: WeakSet[Model] = WeakSet()


def find_point(parameters: Sequence[Parameter], formula: Formula) -> dict[str, Real] | None:
    """Values of the parameters, within their ranges, at which a formula in them alone is true."""
    unknowns: dict[core.Term, str] = {core.Parameter(each.name): f"p{k}" for k, each in enumerate(parameters)}
    script = Script(unknowns.__getitem__)
    for name in unknowns.values():
        script.declare(name)
    # A name that is listed twice keeps to both its ranges.
    limits = (limit for each in parameters for limit in core_range(each).limits())
    script.require(script.formula(core.Every((*limits, core_formula(formula)))))
    values = z3_worker.solve(str(script), list(unknowns.values()))
    return (
        None
        if values is None
        else {each.name: values[unknowns[core.Parameter(each.name)]] for each in parameters}
    )


def admit(model: Model) -> None:
    """Refuse a model with a probability that is negative or undefined for some values of its parameters."""
    if model in _admitted:
        return
    for block in model.noise:
        faults: list[tuple[Real, int, Relation, str]] = [
            *((below, 0, "=", "is a divisor, and zero") for below in block.divisors),
            *((mass, -1, "<", "is no probability") for mass in dict.fromkeys(block.masses.values())),
            *((pivot, -1, "<", "is no variance") for pivot in getattr(block, "pivots", ())),
        ]
        for real, sign, relation, cause in faults:
            if not is_constant(real) and sign in signs(real, model.parameters):
                term = real_term(real)
                if (point := find_point(model.parameters, Compare(relation, term, Const(0)))) is not None:
                    where = f"the law of {', '.join(block.names)} in {model.name}"
                    raise InputError(f"{text(term)}, in {where}, {cause} at {point_text(point)}")
    _admitted.add(model)


def differing_point(parameters: Sequence[Parameter], first: Real, second: Real) -> dict[str, Real] | None:
    """Values of the parameters at which two values differ; simple ones if those will do."""
    if (gap := normal(first - second)) == 0:
        return None
    for step in (0, 1):
        point: dict[str, Real] = {
            each.name: inside(each, Fraction(1, 2 + step * k)) for k, each in enumerate(parameters, 1)
        }
        if all(in_range(point[each.name], each) for each in parameters) and real_at(gap, point) != 0:
            return point
    return find_point(parameters, Compare("!=", real_term(gap), Const(0)))


def thin_points(model: Model) -> Iterator[dict[str, Real]]:
    """A point for each set of the model's masses that some values of the parameters make zero."""
    masses = dict.fromkeys(m for block in model.noise for m in block.masses.values() if not is_constant(m))
    frail = [mass for mass in masses if 0 in signs(mass, model.parameters)]
    zero = [Compare("=", real_term(mass), Const(0)) for mass in frail]
    wanted = [disjunction(zero)]
    while frail and (point := find_point(model.parameters, conjunction(wanted))) is not None:
        yield point
        vanish = (real_at(mass, point) == 0 for mass in frail)
        wanted.append(disjunction(negation(z) if now else z for z, now in zip(zero, vanish, strict=True)))


def point_text(point: dict[str, Real]) -> str:
    return ", ".join(f"{name} = {text(real_term(value))}" for name, value in point.items())
