"""A question about real variables as questions about parameters alone, which the other engines answer.

There is one reading for each choice of a family for each theory. `pch verify` makes them again.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from pchlogic.errors import InputError
from pchlogic.kernel.claims import Verdict
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.gaussian.admission import members
from pchlogic.models.gaussian.charts import charts
from pchlogic.models.gaussian.families import Family, diagrams
from pchlogic.models.gaussian.fibres import collapses
from pchlogic.models.gaussian.functions import Field
from pchlogic.models.gaussian.membership import stated
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import system_of
from pchlogic.models.question import Question
from pchlogic.models.reals import real_of
from pchlogic.models.scm import Model, Parameter, Real
from pchlogic.models.theory import Agrees, Assumption, Holds, Markovian, Theory
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.ground import Binding, bindings, denominators, for_all_reals, free_symbols, substitute
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Collapses,
    Compare,
    Const,
    Expr,
    Formula,
    Mean,
    Outcome,
    Param,
    conjunction,
    disjunction,
    variables,
    walk,
)

BY_A_WITNESS = (Verdict.INVALID, Verdict.SAT, Verdict.UNDEFINED)  # for which one reading is enough


def subject_of(question: Question) -> Any:
    return next(iter(vars(question.command).values()))


def about(question: Question, subject: Expr) -> q.Command:
    """The same command, of another term or formula."""
    command: Any = question.command
    changed: q.Command = replace(command, **{next(iter(vars(command))): subject})
    return changed


def rows_of(question: Question) -> Iterator[tuple[Binding, Question]]:
    """One for each choice of values of its discrete symbols."""
    term, domains = subject_of(question), question.theory.domains
    for at in bindings(for_all_reals(term, domains), domains):
        yield at, replace(question, command=about(question, substitute(term, at)))


def readings(question: Question) -> Iterator[Reading]:
    """For a command of one formula, or of one term whose free symbols are real."""
    theories = {name: each for name, each in members(question).items() if isinstance(each, Theory)}
    models = (each for each in members(question).values() if isinstance(each, Model))
    written = {each.name for model in models for each in model.parameters}

    def choices(names: Sequence[str]) -> Iterator[dict[str, Family]]:
        if not names:
            yield {}
            return
        name = names[0]
        # A written model has its own values of the parameters, also of those that it inherits.
        shared = any(each.name in written for each in theories[name].parameters)
        prefix = f"{name_text(name)}." if name else "theory." * shared
        for family in families_of(question, theories[name], prefix):
            yield from ({name: family, **rest} for rest in choices(names[1:]))

    empty = True
    for families in choices(list(theories)):
        empty = False
        yield Reading(question, families)
    if empty:  # the orders contradict each other, or no diagram fits
        yield Reading(
            question, {n: Family(t, Diagram(tuple(t.domains))) for n, t in theories.items()}, void=True
        )


def families_of(question: Question, theory: Theory, prefix: str = "") -> Iterator[Family]:
    """Those that the question needs. A class of diagrams has some for each of its largest members."""
    for member in members_of(theory):
        (named, causes), allowed = _footprint(question, member), member
        if isinstance(question.command, q.When) and member.diagram is None and not causes:
            # Arcs alone give every normal law. The coefficients of one order would be no effects in the rest.
            said = tuple(each for each in member.assumptions if not isinstance(each, Markovian))
            allowed = replace(member, assumptions=said)
        yield from (Family(member, diagram, prefix) for diagram in diagrams(allowed, named, causes))


def charted(family: Family) -> Iterator[Family]:
    """Its parts in which the assumed equations hold."""
    numbers = Field()
    moments = Moments(numbers, {OWN: family.system(numbers)}, family.theory.domains)
    formulas = filter(None, (stated(each, moments) for each in family.theory.assumptions))
    return (replace(family, chart=chart) for chart in charts(formulas, family.parameters))


def members_of(theory: Theory) -> Iterator[Theory]:
    if not theory.is_union:
        yield theory
        return
    from pchlogic.models.unions import Union

    said = tuple(
        each for each in theory.assumptions if not isinstance(each, Agrees)
    )  # which it takes for data
    union = Union(replace(theory, assumptions=said))
    for member in (
        union.member(edges, strict=True) for kind in union.kinds() for edges in union.largest(kind)
    ):
        yield replace(member, assumptions=theory.assumptions + member.assumptions[len(said) :])


def _footprint(question: Question, theory: Theory) -> tuple[list[str], list[str]]:
    """The variables that the question and the assumptions name, and those that they set."""
    said = (*question.theory.assumptions, *theory.assumptions)
    exprs = [subject_of(question), *(each.formula for each in said if isinstance(each, Holds))]
    nodes = [node for expr in exprs for node in walk(expr)]
    layers = [node.on if isinstance(node.on, int) else 2 for node in nodes if isinstance(node, Agreement)]
    layers += (2 for node in nodes if isinstance(node, Collapses) and node.lower == 1)
    layers += (each.layer for each in said if isinstance(each, Agrees))
    named = (
        list(theory.domains) if layers else [v for e in exprs for v in variables(e) if v in theory.domains]
    )
    worlds = (
        node.settings if isinstance(node, Outcome) else node.do
        for node in nodes
        if isinstance(node, Outcome | Mean)
    )
    causes = [name for world in worlds for name, _ in world]
    # The orders in which a variable comes after its cause are not dense in the others.
    every = max(layers, default=1) > 1 or (causes and isinstance(question.command, q.Generic))
    return named, named if every else causes


class Reading:
    def __init__(self, original: Question, families: Mapping[str, Family], *, void: bool = False) -> None:
        self.original, self.families, self.void = original, families, void
        self._written = {n: each for n, each in members(original).items() if isinstance(each, Model)}

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        """Those that the user declared."""
        theory = self.original.theory
        own = [*(theory.parameters if theory.members else ())]
        own += (each for model in self._written.values() for each in model.parameters)
        own += (each for family in self.families.values() for each in family.own.values())
        return {each.name: each for each in own}

    @cached_property
    def moments(self) -> Moments:
        numbers = Field()
        systems = {name: family.system(numbers) for name, family in self.families.items()}
        systems |= {name: system_of(model, numbers) for name, model in self._written.items()}
        moments = Moments(numbers, systems, self.original.theory.domains)
        moments.taken = self._parameters
        moments.collapses = partial(collapses, self.original, moments)
        return moments

    @cached_property
    def assumptions(self) -> Mapping[Holds, Assumption | None]:
        """Each in parameters, with the user's statement."""
        said = [(name, each) for name, family in self.families.items() for each in family.theory.assumptions]
        said += ((OWN, each) for each in self.original.theory.assumptions if self.original.theory.members)
        formulas = ((stated(each, self.moments, name), each) for name, each in said)
        found = {Holds(formula, span=each.span): each for formula, each in formulas if formula is not None}
        return {Holds(Const(0)): None} if self.void else found

    @cached_property
    def plain(self) -> Expr:
        """The term or the formula."""
        subject, moments = subject_of(self.original), self.moments
        if isinstance(self.original.command, q.Eval | q.Bound | q.Explain):
            return moments.plain(subject)
        try:
            return moments.closed(subject)
        except InputError:
            if not isinstance(self.original.command, q.Check):
                raise
            return self._with_symbols(subject)

    def _with_symbols(self, formula: Formula) -> Formula:
        """With its real symbols left as parameters, of which those of one variable differ."""
        domains = self.moments.domains
        real = [symbol for symbol in free_symbols(formula) if domains[symbol.variable] is REAL]
        pairs = [pair for pair in itertools.combinations(real, 2) if pair[0].variable == pair[1].variable]
        cases = (substitute(formula, at) for at in bindings(for_all_reals(formula, domains), domains))
        found = self.moments.plain(
            disjunction([*(Compare("=", *pair) for pair in pairs), conjunction(cases)])
        )
        divisors = {node for below in denominators(found) for node in walk(below)}
        if not self.families and divisors & {self.moments.parameter(x) for pair in pairs for x in pair}:
            raise InputError("in a model, a claim cannot divide by a term in two values of a real variable")
        return found

    @cached_property
    def question(self) -> Question:
        """Written models alone become one model without variables, and so do the families of a `when`."""
        command = about(self.original, self.plain)
        exprs = [self.plain, *(each.formula for each in self.assumptions)]
        used = dict.fromkeys(node.name for expr in exprs for node in walk(expr) if isinstance(node, Param))
        free = (each for family in self.families.values() for each in family.parameters if each.name in used)
        known = self._parameters | {each.name: each for each in free}
        parameters = (*known.values(), *(Parameter(name) for name in used if name not in known))
        if self.families and (self.assumptions or not isinstance(command, q.When)):
            return Question(command, Theory({}, assumptions=tuple(self.assumptions), parameters=parameters))
        return Question(command, Theory({}), Model("Parameters", {}, (), {}, parameters))

    def models(self, at: Mapping[str, Real], label: str) -> list[Model]:
        """Those of the theories, at these values of the parameters."""
        found = []
        for name, family in self.families.items():
            title = label if name == OWN else name if label == "Witness" else f"{name}_{label.lower()}"
            found.append(family.model(at, title))
        return found

    def coordinates(self, models: Sequence[Model]) -> dict[str, Real] | None:
        """The values of the parameters at a model for each theory, unless its families lack these models."""
        found: dict[str, Real] = {}
        for family, model in zip(self.families.values(), models, strict=True):
            system, diagram = system_of(model, Field()), family.diagram
            if not set(system.diagram.arrows) <= set(diagram.arrows):
                return None
            moments = Moments(system.numbers, {OWN: system}, model.domains)
            found |= {name: real_of(moments.plain(term)) for name, term in family.meanings().items()}
        return found
