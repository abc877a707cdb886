"""`bound` with real variables.

Parameters range over open sets, so many ends are only approached. Curves of models find those: one parameter
or all variances tend to 0 or to infinity, one moves until the assumptions push another out of its range, or
the coefficients move away while the covariances stay. The kernel checks such a curve at an infinitesimal. The
other ends are left to the usual search.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, provisos
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.reals import SMALL
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.valuation import NUMBERS, Valuation
from pchlogic.models import question as q
from pchlogic.models.elaboration import Elaborator, core_term, core_theory
from pchlogic.models.gaussian.charts import Chart, charts
from pchlogic.models.gaussian.functions import Field, as_term, limit, rational_zeros
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.rivals import Rivals
from pchlogic.models.gaussian.systems import replaced
from pchlogic.models.parameters import in_range
from pchlogic.models.question import Question
from pchlogic.models.reals import real_term, sign
from pchlogic.models.scm import Parameter, Real
from pchlogic.models.theory import Holds
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Answer, Grounds, Interval, Options, Verdict
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.certification import certified
from pchlogic.questions.gaussian.claims import decided, guesses, joined, told
from pchlogic.questions.gaussian.readings import Reading, readings
from pchlogic.syntax.arithmetic import negative
from pchlogic.syntax.ground import ground
from pchlogic.syntax.tree import OWN, Apply, Compare, Const, Param, Term, difference, number, total

_STEPS = 1_000_000  # for the curves, and again for the proof that a finite limit is an end
_CHARTS = 3
_SMALL = Param(SMALL.name)
_LARGE = Apply("/", (Const(1), _SMALL))

Curve = Mapping[Param, Term]  # each parameter, in the infinitesimal
Limit = tuple[Fraction | float, Scm]  # what the term tends to along a curve


def answer_bound(question: Question, options: Options) -> Answer:
    """The hull of the families' intervals."""
    rows = [(reading, bounded(reading, options)) for reading in readings(question)]
    whole = joined(rows)
    parts = [part for row in rows if isinstance(part := told(*row), Interval)]
    if not isinstance(whole, Interval) or len(parts) == 1:
        return whole

    def order(side: int, first: Interval, second: Interval) -> int:
        a, b = ((each.lower, each.upper)[side] for each in (first, second))
        if a is None or b is None:
            return (b is None) - (a is None) or (second.verdict == "sharp") - (first.verdict == "sharp")
        return sign(b - a if side else a - b) or second.attained[side] - first.attained[side]

    low, high = (min(parts, key=functools.cmp_to_key(functools.partial(order, side))) for side in (0, 1))
    least, most = (low.inner or (low.lower,))[0], (high.inner or (high.upper,))[-1]
    attained = low.attained[0], high.attained[1]
    return replace(
        whole,
        verdict=Verdict.SHARP if low.verdict == high.verdict == Verdict.SHARP else Verdict.OUTER,
        lower=low.lower,
        upper=high.upper,
        attained=attained,
        inner=None if all(attained) or least is None or most is None else (least, most),
        models=low.models[: len(low.models) // 2] + high.models[len(high.models) // 2 :],
    )


def bounded(reading: Reading, options: Options) -> Answer:
    """The answer to the question about parameters."""
    asked, term = reading.question, reading.plain
    some = decided(replace(asked, command=q.Find(Compare("=", term, term))), options).models
    limits: list[Limit] = []
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        limits += _limits(reading, some[0].values) if some else ()
    ends = [
        _end(asked, pick(limits, key=lambda each: each[0]), side, options)
        for side, pick in enumerate((min, max))
        if limits
    ]
    if not any(ends):
        return certified(asked, handled(asked, options))
    value = evaluate(some[0], term)
    found = Interval(verdict=Verdict.SHARP, evidence="certificate", lower=value, upper=value, models=some * 2)
    if not all(ends):  # the search then has nothing to do on the side that is settled
        cut = Holds(Compare(">=" if ends[0] else "<=", term, real_term(value)))
        theory = asked.theory.assuming(cut)
        if not isinstance(rest := handled(replace(asked, theory=theory), options), Interval):
            return rest
        found = rest
    lower, upper = (
        (end[0] if isinstance(end[0], Fraction) else None) if end else own
        for end, own in zip(ends, (found.lower, found.upper), strict=True)
    )
    least, most = (evaluate(model, term) for model in found.models or some * 2)
    found = replace(
        found,
        lower=lower,
        upper=upper,
        attained=(found.attained[0] and not ends[0], found.attained[1] and not ends[1]),
        inner=(least, most),
        models=tuple(
            replace(m, name=name)
            for m, name in zip(found.models or some * 2, ("Lower", "Upper"), strict=True)
        ),
        grounds=Grounds(
            limits=(*(end[1] for end in ends if end), *(found.grounds.limits if found.grounds else ()))
        ),
    )
    return certified(asked, found)


def _end(asked: Question, found: Limit, side: int, options: Options) -> Limit | None:
    """If the term stays strictly on this side of it."""
    if not isinstance(found[0], Fraction):
        return found if found[0] == (-math.inf, math.inf)[side] else None
    assert isinstance(asked.command, q.Bound)
    claim = Compare("<" if side else ">", asked.command.term, number(found[0]))
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        answer = decided(replace(asked, command=q.Check(claim)), options)
        return found if (answer.verdict, answer.evidence) == (Verdict.VALID, "certificate") else None
    return None


def _limits(reading: Reading, start: Mapping[str, Real]) -> Iterator[Limit]:
    theory, numbers = reading.question.theory, Field()
    defined = Every(provisos(core_term(ground(reading.plain, {}))))
    rational = all(isinstance(x, Fraction) for x in start.values())
    ones = next(guesses(theory.parameters))
    mirrored = ones | {each.name: Fraction(-1) for each in theory.parameters if in_range(Fraction(-1), each)}
    points = [start, ones, mirrored] if rational else []
    for curve in (curve for point in points for curve in _curves(reading, point)):
        with suppress(InputError, ZeroDivisionError, Rejected):
            terms = {each.name: as_term(numbers.of(curve[Param(each.name)])) for each in theory.parameters}
            value = limit(numbers.of(replaced(reading.plain, curve)))
            model = Scm(
                {}, (), {}, {name: Elaborator(constants=[SMALL.name]).term(t) for name, t in terms.items()}
            )
            point = Valuation([NUMBERS.concrete(model)])
            require_member(point.models[0], core_theory(theory), NUMBERS)
            if point.satisfies(defined) and not numbers.irrational:  # which `limit` cannot read
                yield value, model


def _curves(reading: Reading, start: Mapping[str, Real]) -> Iterator[Curve]:
    parameters = reading.question.theory.parameters
    at = {Param(name): real_term(x) for name, x in start.items()}
    variances = [Param(each.name) for each in parameters if each.lower == 0]
    moves = [{name: value} for name in at for value in (_LARGE, negative(_LARGE), _SMALL)]
    moves += (dict.fromkeys(variances, value) for value in (_LARGE, _SMALL))
    found = charts((each.formula for each in reading.assumptions), parameters)
    for chart in (*filter(None, itertools.islice(found, _CHARTS)), {}):
        edges = ({name: x} for name in at if name not in chart for x in _edges(chart, at, name, parameters))
        for move in (each for each in (*moves, *edges) if not each.keys() <= chart.keys()):
            yield at | move | {name: replaced(term, at | move) for name, term in chart.items()}
    if family := reading.families.get(OWN):
        numbers = Field()
        rivals, large = Rivals(family.system(numbers, start), family.diagram), numbers.of(_LARGE)
        for system in rivals.systems((large, -large), ()):
            moments = Moments(numbers, {OWN: system}, family.theory.domains)
            moved = {Param(name): moments.plain(term) for name, term in family.meanings().items()}
            yield at | moved


def _edges(chart: Chart, at: Curve, free: Param, parameters: Sequence[Parameter]) -> Iterator[Term]:
    """Values of one free parameter beside those at which some parameter leaves its range."""
    for each in parameters:
        for end in (x for x in (each.lower, each.upper) if x is not None):
            with suppress(ZeroDivisionError):
                value = replaced(chart.get(Param(each.name), Param(each.name)), {**at, free: free})
                for root in rational_zeros(Field().of(difference(value, number(end)))):
                    yield from (total([as_term(root), step]) for step in (_SMALL, negative(_SMALL)))
