"""Questions about every domain size, as problems of the core logic."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.claims import AnySize, Scope, Verdict
from pchlogic.kernel.core import Domains
from pchlogic.kernel.layers import determined
from pchlogic.kernel.rejection import Rejected, require
from pchlogic.models.elaboration import core_sources, core_term, core_theory
from pchlogic.models.question import Check, Collapse, Find, Identify, Question
from pchlogic.models.schematic import assumed, closed, schema
from pchlogic.models.sizes import generalised, least_sizes, open_variables, sized
from pchlogic.models.theory import Holds, Markovian, Order
from pchlogic.questions.answers import Answer
from pchlogic.syntax.ground import free_symbols, ground, substitute
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Compare,
    Expr,
    Independent,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
    symbol_for,
    walk,
)

MOST_FOR_A_LAYER = 6  # variables, each set of which may be intervened on

# One size shows each of these, and no other verdict.
_BY_A_WITNESS = (Verdict.INVALID, Verdict.SAT, Verdict.SEPARATES, Verdict.UNIDENTIFIABLE)


def open_problems(question: Question) -> list[AnySize]:
    """Raises `GaveUp` where the kernel's schemas cannot state it."""
    theory, sizes = question.theory, least_sizes(question)
    match question.command:
        case Check(formula):
            command, asked, layer = "check", [formula], 1
        case Find(formula):
            command, asked, layer = "find", [formula], 1
        case Collapse(_, int(layer)):
            command, asked = "collapse", [Compare("=", term, term) for term in collapsing_terms(question)]
        case _:
            return []
    structure = tuple(each for each in theory.assumptions if isinstance(each, Order | Markovian))
    scope = Scope((core_theory(replace(sized(question, sizes).theory, assumptions=structure)),))
    stated = tuple(closed(each, theory.domains) for each in asked)
    return [AnySize(scope, tuple(sizes), assumed(theory), command, stated, layer)]  # type: ignore[arg-type]


def collapsing_terms(question: Question) -> list[Term]:
    """The term, or for L2 the law of the other variables under each intervention."""
    command, domains = question.command, question.theory.domains
    assert isinstance(command, Collapse)
    if not isinstance(command.higher, int):
        return [command.higher]
    diagram = question.theory.diagram
    if len(domains) == 1 or (diagram is not None and not diagram.arrows):  # then L1 is all that there is
        return [Distribution(tuple(domains)).entry(domains)]
    if command.higher == 3:
        raise budget.GaveUp("no proof for every size can speak of all of L3")
    budget.fit(len(domains), MOST_FOR_A_LAYER, "variables for a proof about all of L2")
    return [
        Prob(
            conjunction(Compare("=", Outcome(v), symbol_for(v, domains)) for v in domains if v not in done),
            do=tuple((v, symbol_for(v, domains)) for v in done),
        )
        for count in range(1, len(domains))
        for done in itertools.combinations(domains, count)
    ]


def in_symbols_of(term: Term, estimand: Term, domains: Domains) -> Term:
    """A symbol that only the estimand has may take any value."""
    own = free_symbols(term)
    return substitute(estimand, {s: domains[s.variable][0] for s in free_symbols(estimand) if s not in own})


def as_collapse(question: Question) -> tuple[Question, Term]:
    """Of an `identify` that expects an estimand: the term collapses by it where the sources are positive."""
    command, theory, estimand = question.command, question.theory, question.expectation
    if not (isinstance(command, Identify) and isinstance(estimand, Expr)):
        raise Rejected("it states no estimand")
    positive = tuple(Holds(source.positivity(theory.domains)) for source in command.distributions)
    among = theory.assuming(*positive)
    return Question(Collapse(command.term, 2), among), in_symbols_of(command.term, estimand, theory.domains)


def identified(question: Question, proved: Sequence[Theorem]) -> str:
    """The estimand. The kernel shows that it is of L2; that it reads only the sources is seen by its form."""
    collapse, estimand = as_collapse(question)
    stated = [(each.claim.problem, each.claim.verdict, each.proof.premises.estimands) for each in proved]
    wanted = (*open_problems(collapse), Verdict.COLLAPSES, (schema(estimand, question.theory.domains),))
    require(stated == [wanted], "its claims are not about the problem that it states")
    assert isinstance(question.command, Identify)
    # With a value to spare, for which only a table of all values can answer. No source fixes any variable
    # at it, since a symbol may be compared with another variable than its own.
    least = least_sizes(question)
    fixed = (at for each in question.command.distributions for _, at in each.given + each.do)
    spare = max([0, *least.values(), *(at + 1 for at in fixed if isinstance(at, int))])
    domains = {**question.theory.domains, **{v: (*range(n), spare) for v, n in least.items()}}
    sources = core_sources(question.command.sources, domains)
    for node in (node for node in walk(estimand) if isinstance(node, Prob | Mean | Independent)):
        require(not isinstance(node, Independent), "the estimand tests an independence")
        require(all(map(_alike_at_all_values, walk(node))), "the estimand calculates with a symbol")
        symbols = free_symbols(node)
        for row in itertools.product(*(domains[symbol.variable] for symbol in symbols)):
            case = core_term(ground(node, domains, dict(zip(symbols, row, strict=True))))
            require(determined(case, sources), "the estimand needs more than is given")
    return text(estimand)


def _alike_at_all_values(node: Expr) -> bool:
    """Whether its own symbols are only settings, or compared with an outcome."""
    parts = children(node)
    if isinstance(node, Prob | Mean | Outcome) or not any(isinstance(part, Symbol) for part in parts):
        return True
    return isinstance(node, Compare) and any(isinstance(part, Outcome) for part in parts)


def shown(question: Question, answer: Answer) -> Question:
    if answer.grounds and answer.grounds.premises.steps and (general := generalised(question)):
        return general
    return at_sizes(question, answer.verdict, answer.models[0].domains if answer.models else None)


def at_sizes(question: Question, verdict: str, domains: Domains | None) -> Question:
    """What the evidence is about: for a witness with these domains, the question at its sizes."""
    if domains is None or verdict not in _BY_A_WITNESS or not open_variables(question.theory.domains):
        return question
    return sized(
        question, {v: max(least, len(domains.get(v, ()))) for v, least in least_sizes(question).items()}
    )
