"""Answers about regimes: without the roots that stood for them, and in the sources as they were written."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from pchlogic.graphs.distribution import Distribution, Source
from pchlogic.graphs.regimes import regime_layer
from pchlogic.models.mechanisms import diagram_of
from pchlogic.models.populations import Populations
from pchlogic.models.question import Explain, Identify, Question, Written
from pchlogic.models.scm import Model
from pchlogic.questions.answers import Answer, Identification
from pchlogic.syntax.binders import apart
from pchlogic.syntax.tree import (
    OWN,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Term,
    children,
    rebuild,
    variables,
)


def in_regimes(question: Question, answer: Answer) -> Answer:
    """The evidence stays with the answer as it was found, which is its `rooted`."""
    written = question.written
    if written is None or not (written.populations or written.noise or written.experiments):
        return answer
    members = [written.populations.get(name) for name in question.theory.declared or [OWN]]
    dropped = {name: Const(drawn.values[0]) for name, drawn in written.noise.items()}

    def model(number: int, found: Model) -> Model:
        populations = members[number % len(members)] or Populations({}, {})
        return populations.parted(found, dropped)

    def shown(part: Any) -> Any:
        if isinstance(part, Answer):
            changes = {name: shown(each) for name, each in vars(part).items() if name != "models"}
            return replace(part, **changes, models=tuple(model(*each) for each in enumerate(part.models)))
        if type(part) is tuple:
            return tuple(map(shown, part))
        if type(part) is str:
            return written.in_words(part)
        return in_names(question, part) if isinstance(part, Expr) else part

    plain = answer
    if written.experiments and isinstance(answer, Identification) and isinstance(question.command, Identify):
        estimand = in_policies(answer.estimand, written, question.command.sources, question.theory.domains)
        plain = replace(answer, estimand=estimand)
    named: Answer = shown(_without_noise(plain, written.noise) if written.noise else plain)
    return replace(named, rooted=answer)


def _without_noise(answer: Answer, roots: Container[str]) -> Answer:
    """What is said of a regime's noise is not true of the models."""

    def of_noise(equation: Expr) -> bool:
        read = variables(children(equation)[0])
        return bool(read) and all(variable in roots for variable in read)

    return replace(answer, equations=tuple(each for each in answer.equations if not of_noise(each)))


def in_names(question: Question, expr: Expr) -> Expr:
    """With regimes for roots."""
    written = question.written

    def drawn(node: Expr) -> Expr:
        assert written is not None
        found = written.noise.get(node.variable) if isinstance(node, Outcome) else None
        return found or rebuild(node, drawn)

    for populations in written.populations.values() if written else ():
        expr = populations.shown(expr)
    return drawn(expr) if written and written.noise else expr


def in_policies(term: Term, written: Written, sources: Sequence[Source], domains: Domains) -> Term:
    """With each entry of an experiment in terms of the table under a random policy that it stood for."""
    given = [each for each in sources if isinstance(each, Distribution) and each not in written.experiments]
    return apart(_in_policies(term, written, given, domains))


def _in_policies(term: Term, written: Written, given: list[Distribution], domains: Domains) -> Term:
    from pchlogic.graphs.identification.queries import as_stated
    from pchlogic.graphs.identification.random_sources import under_policy

    if not isinstance(term, Prob | Mean):
        return rebuild(term, lambda part: _in_policies(part, written, given, domains))
    for source, policy in () if as_stated(term, given, domains) else written.experiments.items():
        world = dict(term.do)
        if (
            world.keys() == dict(source.do).keys()
            and all(at is None or world[name] == Const(at) for name, at in source.do)
            and set(variables(term)) <= set(source.variables)
        ):
            return under_policy(term, policy, domains)
    return term


def layer_as_written(question: Question) -> int:
    """Of the subject of `explain`. A policy that reads no natural value is one intervention."""
    command = question.written.command if question.written else question.command
    assert isinstance(command, Explain)
    diagram = question.theory.diagram or (question.model and diagram_of(question.model))
    return regime_layer(command.expr, diagram.parents if diagram else None)
