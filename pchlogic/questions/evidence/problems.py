"""A question as problems of the core logic: one, or one for each row of its table.

Handlers search for what these problems ask, and `pch verify` compares them with those of a certificate.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.graphs.distribution import Source, positivity
from pchlogic.kernel import claims, core
from pchlogic.kernel import theory as theories
from pchlogic.kernel.claims import Problem, Scope
from pchlogic.models import question as commands
from pchlogic.models.elaboration import (
    PLAIN,
    Elaborator,
    core_model,
    core_range,
    core_sources,
    core_theory,
    remembered,
)
from pchlogic.models.implied_diagram import for_claims, with_diagram
from pchlogic.models.parameters import model_at
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.models.sizes import open_variables
from pchlogic.models.theory import Agrees, Assumption, Holds, Theory
from pchlogic.models.tuples import core_scope, elaborator
from pchlogic.questions.evidence.open_problems import open_problems
from pchlogic.syntax.ground import bindings, closure, fix, ground
from pchlogic.syntax.tree import Joint, Term, number


def problems(question: Question) -> Sequence[Problem]:
    """None for a question about a graph, or about the text itself. One with `collapses( )` has readings."""
    return remembered(lambda: _problems(question), question)


def _problems(question: Question) -> Sequence[Problem]:
    theory, model = question.theory, question.model
    if open_variables(theory.domains) and not isinstance(question.command, commands.CompareModels):
        return open_problems(question)
    match question.command:
        case _ if question.has_collapses or question.is_real:
            return []
        case (
            commands.Check(formula)
            | commands.Find(formula)
            | commands.Generic(formula)
            | commands.When(formula)
        ):
            kind = getattr(claims, type(question.command).__name__)
            theory = for_claims(theory) if kind is claims.Check else theory
            return [
                kind(_scope(theory, model), _reader(theory, model).formula(closure(formula, theory.domains)))
            ]
        case commands.Fits(name, diagram):
            from pchlogic.graphs.properties import PROPERTIES

            return problems(replace(question, command=commands.Check(PROPERTIES[name](diagram))))
        case commands.Eval(term):
            return [
                claims.Eval(_scope(theory, model), each)
                for each in instances(term, theory, _reader(theory, model))
            ]
        case commands.Bound(term):
            return bound_problems(theory, term)
        case commands.SymbolicBound(term, sources):
            return symbolic_problems(theory, term, sources)
        case commands.Constraints(sources):  # which is all that `inconsistent` needs
            return symbolic_problems(theory, number(0), sources)
        case commands.ConfidenceBound(term, level):
            from pchlogic.engines.statistics.regions import plausible

            return bound_problems(plausible(theory, level), term)
        case commands.Sensitivity(values=values):
            return [problem for value in values for problem in problems(swept(question, value))]
        case commands.Collapse(higher, lower):
            return [collapse_problem(theory if model else with_diagram(theory), higher, lower, model)]
        case commands.Identify(term, sources):
            return [collapse_problem(presupposing(theory, sources), term, sources)]
        case commands.CompareModels(first, second):
            constants = dict.fromkeys(map(core_range, first.parameters + second.parameters))
            return [claims.Compare(Scope((core_model(first), core_model(second)), tuple(constants)))]
    return []


def _scope(theory: Theory, model: Model | None) -> Scope:
    if model is None:
        return core_scope(theory)
    return Scope((core_model(model),), tuple(map(core_range, model.parameters)))


def _reader(theory: Theory, model: Model | None) -> Elaborator:
    return elaborator(theory) if model is None else reader(model)


def reader(model: Model | None, theory: Theory | None = None) -> Elaborator:
    """In a model, a term may read its noise. Those of its parameters that the theory lacks are constants."""
    if model is None:
        return PLAIN
    theirs = {each.name for each in theory.parameters} if theory else set()
    own = {each.name for each in model.parameters} - theirs
    return Elaborator({name for block in model.noise for name in block.names}, own)


def instances(term: Term, theory: Theory, read: Elaborator = PLAIN) -> tuple[core.Term, ...]:
    """The term for each choice of values of its free symbols."""
    return tuple(read.term(ground(term, theory.domains, at)) for at in bindings(term, theory.domains))


def bound_problems(theory: Theory, term: Term) -> list[claims.Bound]:
    """Each row ranges over the models in which all rows are defined."""
    terms = instances(term, theory, elaborator(theory))
    conditions, scope = core.provisos(*terms), _scope(theory, None)
    return [claims.Bound(scope, each, conditions) for each in terms]


def symbolic_problems(theory: Theory, term: Term, sources: Sequence[Source]) -> list[claims.Bound]:
    """The sources are defined. Parameters are given as they are, and so become constants."""

    def shared(node: core.Node) -> core.Node:
        return core.replaced(
            node, lambda n: replace(n, model=None) if isinstance(n, core.Parameter) else None
        )

    def assumption(said: theories.Assumption) -> theories.Assumption:
        if isinstance(said, theories.Agrees):
            return replace(said, model=said.model.mapped(shared))
        return theories.Holds(shared(said.formula)) if isinstance(said, theories.Holds) else said

    own, given = core_theory(theory.given(sources)), core_sources(sources, theory.domains)
    scope = Scope(
        (replace(own, assumptions=tuple(map(assumption, own.assumptions)), parameters=()),), own.parameters
    )
    terms = tuple(map(shared, instances(term, theory)))
    plain = (each for each in given if isinstance(each, theories.Distribution))
    strata = [core.chance(at, do) for each in plain for do, at in each.strata(theory.domains) if at]
    strata += (core.probability(s.given) for s in given if isinstance(s, theories.Joint) and s.given)
    conditions = (*core.provisos(*terms), *(core.Comparison("!=", each, 0) for each in dict.fromkeys(strata)))
    return [claims.Bound(scope, each, conditions, given) for each in terms]


def presupposing(theory: Theory, sources: Sequence[Source]) -> Theory:
    """With what `identify` presupposes of each `Joint`. Of a `Distribution` the kernel does that itself."""
    joints = (source for source in sources if isinstance(source, Joint))
    needs = tuple(Holds(each) for joint in joints for each in positivity(joint, theory.domains))
    return theory.assuming(*needs) if needs else theory


def collapse_problem(
    theory: Theory, higher: int | Term, lower: int | Sequence[Source], model: Model | None = None
) -> claims.Collapse:
    written = Scope(()) if model is None else _scope(theory, model)
    return claims.Collapse(
        Scope((core_theory(theory), *written.models), written.constants),
        higher if isinstance(higher, int) else instances(higher, theory, reader(model, theory)),
        lower if isinstance(lower, int) else core_sources(lower, theory.domains),
    )


def swept(question: Question, value: Fraction) -> Question:
    """One row of `bound TERM for d in ...`."""
    command, theory = question.command, question.theory
    assert isinstance(command, commands.Sensitivity)
    name, at = command.parameter, number(value)

    def at_value(said: Assumption) -> Assumption:
        if isinstance(said, Agrees):
            return replace(said, model=model_at(said.model, {name: value}))
        return replace(said, formula=fix(said.formula, name, at)) if isinstance(said, Holds) else said

    others = tuple(parameter for parameter in theory.parameters if parameter.name != name)
    fixed = replace(theory, assumptions=tuple(map(at_value, theory.assumptions)), parameters=others)
    return Question(commands.Bound(fix(command.term, name, at)), fixed, span=question.span)
