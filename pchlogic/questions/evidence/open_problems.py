"""Questions about every domain size, as problems of the core logic."""

from __future__ import annotations

import itertools
from dataclasses import replace

from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.kernel.claims import AnySize, Scope, Verdict
from pchlogic.kernel.core import Domains
from pchlogic.models.elaboration import core_theory
from pchlogic.models.question import Check, Collapse, Find, Question
from pchlogic.models.schematic import assumed, closed
from pchlogic.models.sizes import generalised, least_sizes, open_variables, sized
from pchlogic.models.theory import Markovian, Order
from pchlogic.questions.answers import Answer
from pchlogic.syntax.tree import Compare, Outcome, Prob, Term, conjunction, symbol_for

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
