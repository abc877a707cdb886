"""`estimate`, `fit` and `discover by`: the logic says what to ask of the samples, and they give numbers."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.documents.writer import diagram_text, distribution_text
from pchlogic.engines.identification.candidates import unbound
from pchlogic.engines.identification.provisos import plainly_possible, provisos
from pchlogic.engines.samples.derivatives import HUGE
from pchlogic.engines.samples.estimands import Estimands
from pchlogic.engines.samples.intervals import FEW_RECORDS, End, inference, of_a_quotient, of_a_ratio
from pchlogic.engines.samples.means import by_worlds
from pchlogic.engines.samples.plug_in import NAMED, PlugIn, limits
from pchlogic.engines.samples.records import Sample, samples_of, without_tables
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.models.question import DiscoverBy, Estimate, Find, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import (
    Answer,
    Discovery,
    Estimation,
    Inconsistent,
    Line,
    Options,
    Significance,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.syntax.ground import bindings, free_symbols, substitute
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply, Compare, Expr, Param, Term, variables, walk

_SIZE = 0.05  # of `fit`
_REFUTING = 3.3  # standard errors on each side: bounds that cross by more are no accident
_ESTIMAND = "The estimand is "
_CONDITION_STEPS = 50_000
_MEMBERS = 200
_STRATA_SHOWN = 8


def answer_estimate(question: Question, options: Options) -> Answer:
    command, theory = question.command, question.theory
    assert isinstance(command, Estimate)
    samples = samples_of(theory, "estimate")
    members = _members(theory, command.term)

    def row(term: Term) -> Answer:
        if never := _impossible(term, Theory(theory.domains) if theory.like else theory, options):
            return Unknown(reason=f"the term has no value, for no model has {text(never)}")
        return _hull([_estimated(member, samples, replace(command, term=term)) for member in members])

    rows = tuple((at, row(substitute(command.term, at))) for at in bindings(command.term, theory.domains))
    refuted = (row for _, row in rows if isinstance(row, Inconsistent))
    if not free_symbols(command.term):
        return rows[0][1]
    if all(isinstance(row, Unknown) for _, row in rows):
        return rows[0][1]
    remarks = tuple({line: None for _, row in rows for line in row.explanation if line[0] != _ESTIMAND})
    table = Tabulation(verdict=Verdict.ESTIMATE, evidence="statistical", rows=rows, explanation=remarks)
    return next(refuted, table)


def _impossible(term: Term, theory: Theory, options: Options) -> Expr | None:
    """A condition that logic and the diagram rule out, whatever the sample."""
    from pchlogic.questions.check import answer_find
    from pchlogic.questions.relevance import relevant

    bare = Theory(theory.domains, theory.diagram)
    for proviso in dict.fromkeys(provisos(term)):
        is_condition = any(isinstance(node, Compare) and node.relation == ">" for node in walk(proviso))
        if is_condition and not plainly_possible(proviso, bare.domains):
            with suppress(budget.OutOfSteps, budget.TooLarge), budget.within(steps=_CONDITION_STEPS):
                if answer_find(relevant(Question(Find(proviso), bare)), options).verdict == Verdict.UNSAT:
                    return proviso
    return None


def _members(theory: Theory, term: Term) -> list[Theory]:
    """Faithfulness is left out, which can only widen bounds."""
    if theory.like is None:
        return [theory]
    from pchlogic.models.unions import Union

    union = Union(replace(without_tables(theory), faithful=False))
    found = (edges for kind in union.kinds() for edges in union.largest(kind, variables(term)))
    members = [union.member(edges, strict=False) for edges in itertools.islice(found, _MEMBERS + 1)]
    budget.fit(len(members), _MEMBERS, "diagrams of the class")
    if not members:
        raise InputError("no diagram of the class meets the assumptions")
    return members


def _hull(answers: Sequence[Answer]) -> Answer:
    """The true diagram is one of them, so its interval is in the hull."""
    found = [each for each in answers if isinstance(each, Estimation)]
    if unknown := [each for each in answers if isinstance(each, Unknown)]:
        return unknown[0]
    if len({(each.lower, each.upper, each.interval) for each in found}) < 2:
        return (found or answers)[0]
    remarks = {line: None for each in found for line in each.explanation if line[0] != _ESTIMAND}
    return Estimation(
        value=None,
        lower=min(each.lower for each in found),
        upper=max(each.upper for each in found),
        interval=(min(each.interval[0] for each in found), max(each.interval[1] for each in found)),
        confidence=found[0].confidence,
        explanation=(("The diagrams of the class differ, so this spans the estimates in each.",), *remarks),
    )


def _estimated(theory: Theory, samples: Sequence[Sample], command: Estimate) -> Answer:
    estimands = Estimands(theory, samples)
    if command.method is None:
        formula = estimands.bounded(command.term)
        plug_in = PlugIn(samples, theory.domains, estimands.ends)
        plug_in.versions = estimands.versions(command.term)
    else:
        from pchlogic.engines.samples.regression import Modelled

        plug_in = Modelled(estimands, command.method)
        formula = by_worlds(unbound(command.term, theory.domains))
    result = plug_in.value(formula)
    is_bounded = any(isinstance(node, Param) for node in walk(formula))
    needed, weightless = plug_in.empty_strata(result)
    low = End(result.low)
    high = low if result.is_point else End(result.high)
    if min(abs(low.value), abs(high.value)) > math.sqrt(HUGE) and not is_bounded:
        cause = (
            f"no record has {_listed(needed or weightless)}" if needed or weightless else "it divides by 0"
        )
        return Unknown(reason=f"the sample gives the term no value: {cause}")
    if low.beyond(-1, _REFUTING) > high.beyond(1, _REFUTING) + 1e-9:
        why = f"The bounds cross ({low.value:.4g} and {high.value:.4g}), by more than chance explains."
        return Inconsistent(evidence="statistical", conflict=(), explanation=((why,), (_SEE_FIT,)))
    found = inference(low, high, float(command.level))
    least, most = limits(command.term, theory.domains)
    if low.value == high.value and not is_bounded and not needed:
        found = replace(found, interval=_for_division(low, formula, plug_in, command) or found.interval)

    def possible(value: float) -> float:
        value = min(max(value, least), most) if is_bounded or needed or least <= low.value <= most else value
        return math.copysign(math.inf, value) if abs(value) > math.sqrt(HUGE) else value

    is_value = (
        not is_bounded and (low.value == high.value or not needed) and math.isfinite(possible(high.value))
    )
    lines: list[Line] = [*plug_in.remarks()]
    if is_bounded:
        lines.append(("The term is not shown to be identified, so these are plug-in bounds.",))
        lines += (
            (f"They may be wider than they need be: {loss}.",) for loss in dict.fromkeys(estimands.losses)
        )
    elif command.method is None and formula != command.term:
        lines.append((_ESTIMAND, formula, "."))
    if plug_in.versions:
        lines.append(("It is the same at each value of a variable that it fixes, so all are pooled.",))
    lines += _warnings(low, high, needed, weightless, samples)
    return Estimation(
        value=low.value if is_value else None,
        lower=possible(found.lower),
        upper=possible(found.upper),
        interval=(possible(found.interval[0]), possible(found.interval[1])),
        confidence=command.level,
        standard_error=low.error if is_value else None,
        estimand=None if is_bounded or command.method else formula,
        explanation=tuple(lines),
    )


def _for_division(
    point: End, formula: Term, plug_in: PlugIn, command: Estimate
) -> tuple[float, float] | None:
    """The interval of a value that divides, where the symmetric one would not do."""
    finite = [end for end in limits(command.term, plug_in.domains) if abs(end) < HUGE]
    operators = {node.operator for node in walk(command.term) if isinstance(node, Apply)}
    if len(finite) == 1 and operators <= {"+", "neg", "*", "/"}:  # a ratio of risks or odds, or 1 less that
        has_logarithm = abs(point.value - finite[0]) > 1e-12
        return of_a_ratio(point, finite[0], float(command.level)) if has_logarithm else None
    quotients = (node for node in walk(formula) if isinstance(node, Apply) and node.operator == "/")
    below = (plug_in.value(node.operands[1]) for node in quotients if not free_symbols(node.operands[1]))
    return of_a_quotient(point, [End(each.low) for each in below], float(command.level))


_SEE_FIT = "So the sample speaks against the theory; `fit` names the constraint that it breaks."


def _warnings(
    low: End, high: End, needed: Sequence[Expr], weightless: Sequence[Expr], samples: Sequence[Sample]
) -> Iterator[Line]:
    if needed:
        yield (
            f"No record has {_listed(needed)}. The bounds allow for any value in an empty stratum; "
            "merge values, or let `by regression` extrapolate.",
        )
    elif weightless:
        yield (f"No record has {_listed(weightless)}, but the sample gives no weight to such a stratum.",)
    if low.value > high.value + 1e-12:
        yield (f"The bounds cross ({low.value:.4g} and {high.value:.4g}), by no more than chance explains.",)
    if any(end.gradient and end.support < FEW_RECORDS for end in ([low] if low is high else [])):
        yield (
            "The interval rests on few records, and may be too narrow; "
            "`bound TERM confidence 0.95` holds at every sample size.",
        )
    used = [sample for sample in samples if sample in low.gradient | high.gradient]
    if sum(len(set(sample.origins[sample.squares > 0].tolist())) for sample in used) > 1:
        yield ("The tables are taken as independent samples.",)


def _listed(strata: Sequence[Expr]) -> str:
    more = len(strata) - _STRATA_SHOWN
    rest = f" or {'at least ' * (len(strata) >= NAMED)}{more:,} more" if more > 0 else ""
    return " or ".join(f"({text(each).replace(' and ', ', ')})" for each in strata[:_STRATA_SHOWN]) + rest


def answer_fit(question: Question, options: Options) -> Answer:
    from pchlogic.engines.samples.goodness import Goodness
    from pchlogic.engines.samples.screens import Screen
    from pchlogic.engines.samples.testable import Testable

    goodness = Goodness(Testable(question.theory, samples_of(question.theory, "fit")))
    worst, lines = goodness.worst(), list[Line]()
    named: Line = ()
    untested = [loss for loss in goodness.losses if re.search("too many|assumption|parameter", loss)]
    if worst is None and (goodness.skipped or untested):
        cause = untested[-1] if not goodness.skipped else "the strata hold too few records; merge values"
        raise budget.GaveUp(f"no constraint of the theory could be tested: {cause}")
    if worst is None:
        lines.append(("No constraint on these tables was found, so there was nothing to test.",))
    else:
        match worst.constraint:
            case Screen(head=head) as screen:
                is_plain = not head.do and all(value is None for _, value in head.given)
                named = (screen.formula,) if is_plain else (screen.formula, f" in {distribution_text(head)}")
            case Distribution() as head:
                named = (f"the tables of {distribution_text(head)} agree",)
            case formula:
                named = (formula,)
        named = (*named, *((" where ", worst.stratum) if worst.stratum else ()))
        lines.append(
            ("The constraint that fits worst is ", *named, f" (on its own, p = {worst.p_value:.2g}).")
        )
    if goodness.skipped:
        lines.append((f"Too few records were there to test {counted(goodness.skipped, 'constraint')}.",))
    lines += (
        (f"The theory may say more than was tested: {loss}.",) for loss in dict.fromkeys(goodness.losses)
    )
    return Significance(
        verdict=Verdict.FAILS if goodness.p_value < _SIZE else Verdict.HOLDS,
        p_value=goodness.p_value,
        constraint=named or None,
        explanation=tuple(lines),
    )


def answer_discover_by(question: Question, options: Options) -> Answer:
    from pchlogic.engines.samples.discovery import discovered

    command, theory = question.command, question.theory
    assert isinstance(command, DiscoverBy)
    sample, *others = samples_of(theory, "discover by")
    if others or sample.design or not sample.is_counted or len(sample.head.outcomes) < 2:
        raise InputError("`discover by` needs one table, such as P(X, Y, Z), of unweighted records or counts")
    diagram, remarks = discovered(sample, command.method)
    if theory.diagram or theory.like or without_tables(theory).assumptions:
        remarks.append("It goes by the data alone, and not by the theory's graph or assumptions.")
    return Discovery(
        verdict=Verdict.VALUE,
        evidence="statistical",
        items=((diagram_text(diagram),),),
        diagram=diagram,
        undirected=getattr(diagram, "undirected", ()),
        explanation=tuple(zip(remarks)),
    )
