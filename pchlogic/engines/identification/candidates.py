"""Estimands that the diagram does not give at once: by cases, by algebra, by the calculus, and by guessing.

The first two go through every choice of values for the free symbols, and then look for one formula that fits
them all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.rewriting import Rewriter
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.mixed_sources import Deducer
from pchlogic.graphs.identification.queries import identify, treatments
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.theory import Holds
from pchlogic.syntax.ground import FOLDS, Binding, ground, substitute
from pchlogic.syntax.outcomes import conjuncts
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    Term,
    conjunction,
    disjunction,
    rebuild,
    variables,
)

_CASES = 256  # choices of the free symbols; a formula with more cases than this is of no use to a reader
_SCOPE = 16  # variables; no prover here settles a claim about all the joint values of more
_TERMS = 1 << 14  # of one sum that is written out; each is a tree of its own in memory


def all_bindings(problem: Problem) -> list[Binding]:
    bindings = list(itertools.islice(problem.bindings(), _CASES + 1))
    budget.fit(len(bindings), _CASES, "choices of values for the free symbols")
    return bindings


def by_cases(
    cases: Sequence[tuple[Binding, Term]], fits: Callable[[Term, Binding], bool] | None = None
) -> Term:
    """One term for all values of the symbols. `fits` says if a term with symbols is right at a binding."""
    for binding, term in cases if fits else ():
        general = _generalised(term, binding)
        if fits and all(fits(general, other) for other, _ in cases):
            return general
    groups: dict[Term, list[Expr]] = {}
    for binding, term in cases:
        test = conjunction(Compare("=", symbol, Const(value)) for symbol, value in binding.items())
        groups.setdefault(term, []).append(test)
    result, _ = groups.popitem()
    for term, tests in reversed(groups.items()):
        result = If(disjunction(tests), term, result)
    return result


def unbound(term: Term, domains: Domains) -> Term:
    """With its sums and products written out, and its conditionals as they are."""
    if not isinstance(term, Bind):
        return term if isinstance(term, Prob | Mean) else rebuild(term, lambda part: unbound(part, domains))
    choices = [domains[symbol.variable] for symbol in term.symbols]
    budget.fit(math.prod(map(len, choices)), _TERMS, "terms in a sum")
    scopes = (dict(zip(term.symbols, row, strict=True)) for row in itertools.product(*choices))
    return FOLDS[term.binder](unbound(substitute(term.body, scope), domains) for scope in scopes)


def rewritten(problem: Problem, keep: Sequence[str]) -> Term | None:
    """An equal term whose probabilities the diagram identifies, found among the variables of `keep`."""
    bindings = all_bindings(problem)
    terms = [ground(problem.term, problem.domains, binding) for binding in bindings]

    def fits(term: Term, binding: Binding) -> bool:
        return rewriter.equal(terms[bindings.index(binding)], ground(term, problem.domains, binding))

    try:
        rewriter, cases = Rewriter(problem, keep, terms), []
        for binding, term in zip(bindings, terms, strict=True):
            if (found := rewriter.rewritten(term)) is None:
                return None
            cases.append((binding, found))
        for guess in guesses(problem, keep) if problem.theory.says(Holds) else ():
            if all(fits(guess, binding) for binding in bindings):
                return guess
        general = by_cases(cases, fits if len(cases) > 1 else None)
    except ZeroDivisionError:
        return None
    try:
        problem.estimand(general)
    except NoEstimand:  # a source may hold an intervention at some values only
        return by_cases(cases)
    return general


def scopes(problem: Problem) -> list[tuple[str, ...]]:
    """The sets of variables among which to look: the term's, with the assumptions', and with their causes."""
    own = set(variables(problem.term))
    said = own.union(*map(variables, problem.theory.formulas))
    set_or_selected = said.union(*(dict(given.given + given.do) for given in problem.givens))
    diagram = problem.theory.diagram
    assert diagram is not None
    sets = (said, own, set_or_selected, diagram.ancestors(set_or_selected))
    return list(dict.fromkeys(diagram.sort(nodes) for nodes in sets if len(nodes) <= _SCOPE))


def guesses(problem: Problem, keep: Sequence[str]) -> Iterator[Term]:
    """The estimands that would hold with no confounding among these variables, such as adjustment."""
    visible = problem.diagram.projection(keep)
    givens = [
        given.among(keep) for given in problem.givens if set(keep).issuperset(dict(given.given + given.do))
    ]
    # A confounded covariate may come before the treatment, though no arrow says so.
    effects = set(visible.descendants(treatments(problem.term)))
    order = tuple(sorted(visible.order, key=effects.__contains__))
    for arrows in (tuple(itertools.combinations(order, 2)), visible.arrows):
        with suppress(NoEstimand):
            yield identify(Diagram(order, arrows), problem.term, problem.domains, givens)


def deduced(problem: Problem) -> Term | None:
    """By the calculus. On sources that are not mixed it adds nothing to Tian's algorithm."""
    with suppress(NoEstimand):
        return problem.estimand(problem.term, Deducer) if problem.mixed else None
    return None


def in_samples(problem: Problem) -> Iterator[Term]:
    """The estimands that would hold if a selected sample were the population. An odds ratio may be right."""

    def selected(node: Expr, tests: Sequence[Expr]) -> Expr:
        if isinstance(node, Prob | Mean):
            return replace(node, given=conjunction([*conjuncts(node.given), *tests]))
        return rebuild(node, lambda child: selected(child, tests))

    for source in problem.givens if not isinstance(problem.term, Prob | Mean) else ():
        tests = [Compare("=", Outcome(name), Const(v)) for name, v in source.given if v is not None]
        sample = replace(source, given=tuple(pair for pair in source.given if pair[1] is None))
        with suppress(NoEstimand):
            yield from (
                [selected(replace(problem, givens=(sample,)).estimand(problem.term), tests)] if tests else ()
            )


def _generalised(term: Term, binding: Binding) -> Term:
    """With a symbol for each value that the binding gives it."""
    symbols: dict[tuple[str, Expr], Expr] = {(s.variable, Const(value)): s for s, value in binding.items()}

    def change(node: Expr) -> Expr:
        match node := rebuild(node, change):
            case Compare("=", Outcome(variable) as outcome, value):
                return Compare("=", outcome, symbols.get((variable, value), value))
            case Outcome(variable, world):
                return Outcome(variable, tuple((pair[0], symbols.get(pair, pair[1])) for pair in world))
            case Prob(_, _, do):
                return replace(node, do=tuple((pair[0], symbols.get(pair, pair[1])) for pair in do))
        return node

    return change(term)
