"""`identify`, `collapse` and their kin as a `check` or a `find`, which is what their certificates prove."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pchlogic.graphs.distribution import Distribution, Source, simplified
from pchlogic.graphs.properties import PROPERTIES
from pchlogic.kernel.claims import LAYERS, Verdict
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.gaussian.estimands import Effect, Effects, in_effects
from pchlogic.models.gaussian.families import with_arcs
from pchlogic.models.gaussian.membership import has_full_rank
from pchlogic.models.gaussian.moments import effect, generators, moments_of
from pchlogic.models.question import Question
from pchlogic.models.theory import Theory
from pchlogic.questions.gaussian.large import reduction
from pchlogic.questions.gaussian.readings import subject_of
from pchlogic.syntax.covariances import covariance
from pchlogic.syntax.ground import for_all_reals, free_symbols, substitute
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Agreement,
    Compare,
    Connective,
    Const,
    Expr,
    Formula,
    Independent,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    Term,
    conjunction,
    difference,
    in_model,
    negation,
    settings,
    walk,
)

_WITHOUT_A_GRAPH = 3  # variables, beyond which the equations for all of L3 are too long to read


def sides(question: Question) -> tuple[int | Term, int | tuple[Source, ...]]:
    """What is to be fixed, and what fixes it. A distribution of all the variables is L1."""
    higher, lower = vars(question.command).values()
    if isinstance(lower, int):
        return higher, lower
    sources = tuple(each if isinstance(each, Distribution) else simplified(each) for each in lower)
    whole = Distribution(tuple(question.theory.domains))
    plain = all(isinstance(each, Distribution) and not each.do for each in sources)
    return higher, 1 if plain and any(each.determines(whole) for each in sources) else sources  # type: ignore[union-attr]


def checking(question: Question, formula: Formula) -> Question:
    return replace(question, command=q.Check(formula), expectation=None)


def defining(question: Question) -> Question:
    """A `check` that is valid unless the theory has no model in which the higher is defined."""
    higher = sides(question)[0]
    return checking(question, Const(1) if isinstance(higher, int) else Compare("=", higher, higher))


def pair(question: Question) -> Question:
    """`find` two models that agree on the lower and differ on the higher; a written model is the first."""
    theory, model, (higher, lower) = question.theory, question.model, sides(question)
    same = Agreement("First", "Second", lower if isinstance(lower, int) else tuple(map(_joint, lower)))
    if isinstance(higher, int):
        equal: Formula = Agreement("First", "Second", higher)
    else:
        own = [each.name for each in theory.parameters]
        values = (in_model(name, higher, own) for name in ("First", "Second"))
        equal = for_all_reals(Compare("=", *values), theory.domains)
    both = Theory(theory.domains, members={"First": model or theory, "Second": theory})
    return Question(q.Find(conjunction([same, negation(equal)])), both)


def _joint(source: Source) -> Joint:
    if isinstance(source, Joint):
        return source
    given = (Outcome(v) if at is None else Compare("=", Outcome(v), Const(at)) for v, at in source.given)
    do = ((v, Symbol(v, f"set {v}") if at is None else Const(at)) for v, at in source.do)
    return Joint(tuple(map(Outcome, source.outcomes)), tuple(given), tuple(do))


def is_given(estimand: Term, question: Question) -> bool:
    """Whether each of its means is one of the lower layer, or of a source."""
    lower = sides(question)[1]
    if any(Param(each.name) in walk(estimand) for each in question.theory.parameters):
        return False
    if isinstance(lower, int):
        return layer(estimand) <= lower

    def within(mean: Mean, source: Source) -> bool:
        if (
            not isinstance(source, Distribution)
            or layer(mean) == 3
            or any(at is not None for _, at in source.do)
        ):
            return False
        outcomes = [node for node in walk(mean) if isinstance(node, Outcome)]
        worlds = {frozenset(name for name, _ in (*mean.do, *each.settings)) for each in outcomes}
        equal = (test for test in conjuncts(mean.given) if isinstance(test, Compare) and test.relation == "=")
        fixed = {
            (t.left.variable, t.right.value)
            for t in equal
            if isinstance(t.left, Outcome) and isinstance(t.right, Const)
        }
        return (
            worlds <= {frozenset(name for name, _ in source.do)}
            and {each.variable for each in outcomes} <= {*source.outcomes, *dict(source.given)}
            and all((v, at) in fixed or (at is None and v in dict(fixed)) for v, at in source.given)
        )

    if any(isinstance(node, Independent | Prob) for node in walk(estimand)):
        return False
    listed = {node for term in known_moments(question) for node in walk(term)}
    means = (node for node in walk(estimand) if isinstance(node, Mean) and node not in listed)
    return all(any(within(mean, source) for source in lower) for mean in means)


def known_moments(question: Question) -> Iterator[Term]:
    """Terms without symbols that determine the lower: a mean is affine in its settings and conditions."""
    lower = sides(question)[1]
    if isinstance(lower, int):
        yield from generators(tuple(question.theory.domains), lower)
        return
    terms = [term for source in lower for term in moments_of(_joint(source))]
    origins = {term: dict.fromkeys(free_symbols(term), 0) for term in terms}
    for term, origin in origins.items():  # slopes first, as they make the simplest estimands
        units = ({**origin, each: 1} for each in origin if isinstance(term, Mean))
        yield from (difference(substitute(term, unit), substitute(term, origin)) for unit in units)
    yield from (substitute(term, origin) for term, origin in origins.items())


def experiment(wanted: Effect) -> Term:
    return effect(wanted[0], wanted[1], sorted(wanted[2]))


def equations(question: Question) -> list[Compare] | None:
    """That give the higher by the lower in every model, where experiments or regressions do."""
    theory, (higher, lower) = question.theory, sides(question)
    graph = theory.structure and with_arcs(theory.structure)
    if not isinstance(higher, int):
        terms = [higher]
    elif graph is not None and lower == 1:
        terms = [effect(a, b, graph.parents[b]) for a, b in graph.arrows]
    elif lower == 2 and (graph is not None or len(theory.domains) <= _WITHOUT_A_GRAPH):
        terms = list(_error_covariances(graph, tuple(theory.domains)))
    else:
        return None
    by = experiment if lower == 2 else Effects(graph, instruments=False) if graph else lambda _: None
    found = []
    for term in terms:
        formula = term if is_given(term, question) else in_effects(term, graph, by)
        if formula is None or not is_given(formula, question):
            return None
        found.append(Compare("=", term, formula))
    return found


def _error_covariances(graph: Diagram | None, names: Sequence[str]) -> Iterator[Term]:
    """All that L3 has beyond L2."""

    def error(v: str) -> Outcome:
        return Outcome(v, settings((p, 0) for p in sorted(graph.parents[v] if graph else set(names) - {v})))

    pairs = itertools.combinations(names, 2) if graph is None else graph.arcs
    return (covariance(error(a), error(b)) for a, b in pairs)


def fitting(question: Question) -> Question:
    """A causal Bayesian network of linear models is a diagram that has all their effects and covariances."""
    command = question.command
    assert isinstance(command, q.Fits)
    if command.kind != "cbn":
        return checking(question, PROPERTIES[command.kind](command.diagram))
    graph, zero = command.diagram, Const(0)
    absent = (
        effect(a, b, [v for v in graph.nodes if v != b])
        for a, b in itertools.permutations(graph.nodes, 2)
        if a not in graph.parents[b]
    )
    pairs = tuple((a, b) for a, b in itertools.combinations(graph.nodes, 2) if a not in graph.siblings[b])
    terms = (*absent, *_error_covariances(replace(graph, arcs=pairs), ()))
    return checking(question, conjunction(Compare("=", term, zero) for term in terms))


def restatements(question: Question) -> Iterator[tuple[Question, Mapping[Verdict, Verdict]]]:
    """Other questions, each with those of its verdicts that settle this one. `expect` carries a result."""
    for asked, verdicts in _restatements(question):
        proofs = {inner: verdicts[inner] for inner in (Verdict.VALID, Verdict.UNSAT) if inner in verdicts}
        if proofs and (large := reduction(asked)):
            yield large.projected, proofs
        yield asked, verdicts


def _restatements(question: Question) -> Iterator[tuple[Question, Mapping[Verdict, Verdict]]]:
    command: Any = question.command
    result = question.expectation if isinstance(question.expectation, Expr) else None
    match command:
        case q.Identify() | q.Collapse():
            identifying = isinstance(command, q.Identify)
            fixed = Verdict.IDENTIFIABLE if identifying else Verdict.COLLAPSES
            yield defining(question), {v: v for v in (Verdict.INCONSISTENT, Verdict.UNDEFINED)}
            yield pair(question), {Verdict.SAT: Verdict.UNIDENTIFIABLE if identifying else Verdict.SEPARATES}
            if identifying:
                if result is not None and is_given(result, question):
                    yield (
                        checking(question, Compare("=", subject_of(question), result)),
                        {Verdict.VALID: fixed},
                    )
                elif result is None:
                    yield pair(question), {Verdict.UNSAT: fixed}
                return
            model = question.model
            if model and sides(question)[1] != 2 and not has_full_rank(model):
                return  # its rivals are in no family
            if (known := equations(question)) is not None:
                yield replace(checking(question, conjunction(known)), model=None), {Verdict.VALID: fixed}
            elif sides(question)[1] != 2 or question.theory.parameters:
                yield pair(question), {Verdict.UNSAT: fixed}
        case q.CompareModels(first, second):
            both = Theory(first.domains, members={"First": first, "Second": second})
            for level, verdict in enumerate(LAYERS):
                same = [Agreement("First", "Second", level)] * (level > 0)
                apart = [negation(Agreement("First", "Second", level + 1))] * (level < 3)
                yield Question(q.Check(conjunction([*same, *apart])), both), {Verdict.VALID: verdict}
        case q.Fits():
            yield fitting(question), {Verdict.VALID: Verdict.HOLDS, Verdict.INVALID: Verdict.FAILS}
        case q.When(formula) if question.model is None:
            yield checking(question, formula), {Verdict.INCONSISTENT: Verdict.INCONSISTENT}
            if result is not None:
                closed = (for_all_reals(each, question.theory.domains) for each in (formula, result))
                yield checking(question, Connective("iff", tuple(closed))), {Verdict.VALID: Verdict.CONDITION}
        case _:
            yield question, {verdict: verdict for verdict in Verdict}
