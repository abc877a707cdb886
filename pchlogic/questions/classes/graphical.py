"""The commands about a diagram, over a class. What holds must hold of each member that has a model."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.errors import InputError
from pchlogic.graphs.classes import diagram_with
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.marks import kind_of, pattern_of
from pchlogic.graphs.properties import subsets
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models import question as q
from pchlogic.models.theory import Markovian
from pchlogic.models.unions import Union
from pchlogic.questions.answers import (
    Answer,
    Discovery,
    Identification,
    Line,
    Listing,
    Options,
    Picture,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes.cases import Case, Cases, no_member
from pchlogic.questions.dispatch import handled
from pchlogic.questions.graphical import answer_graphical, first_lines
from pchlogic.syntax.text import name_text

COMMANDS = (q.Draw, q.Describe, q.Separated, q.Equivalent, q.Adjust, q.Derive)


def answer_about_class(question: q.Question, options: Options) -> Answer:
    command, cases = question.command, Cases(question)
    (union,) = cases.unions.values()
    if command in (q.Draw("diagram"), q.Draw("cpdag"), q.Draw("pag")):
        return _picture(question, union, options)
    if _about_separations(command) and len(kinds := list(itertools.islice(union.kinds(), 2))) == 1:
        diagram = diagram_with(union.nodes, kinds[0].separations.mag)  # which has no Verma constraint
        said = tuple(each for each in question.theory.assumptions if not isinstance(each, Markovian))
        theory = replace(question.theory, diagram=diagram, assumptions=said)
        return answer_graphical(replace(question, theory=theory), options)
    if isinstance(command, q.Adjust) and command.given is None:
        possible = list(filter(_has_model, cases))
        return _common_sets(command, possible, options) if possible else no_member(union)
    first: Answer | None = None
    for case in cases:
        if isinstance(command, q.Draw | q.Describe) and not (union.dags and first is None):
            raise InputError(
                "this command needs one diagram, and the theory has several; `discover` lists them"
            )
        answer = answer_graphical(case.loose, options)
        if answer == first or (first and answer.verdict == Verdict.HOLDS) or not _has_model(case):
            continue
        if answer.verdict not in (Verdict.HOLDS, Verdict.VALUE):
            return replace(
                answer, explanation=(*answer.explanation, (f"That is in the diagram: {case.name}",))
            )
        if first is not None:
            return _by_identification(question, options)
        first = answer
    return first or no_member(union)


def _by_identification(question: q.Question, options: Options) -> Answer:
    """Where the members have different derivations."""
    command = question.command
    assert isinstance(command, q.Derive)
    sources = command.sources or (Distribution(tuple(question.theory.domains)),)
    found = handled(replace(question, command=q.Identify(command.steps[0], sources)), options)
    if found.verdict == Verdict.UNIDENTIFIABLE:
        line = ("The term is not identifiable over the class, as `identify` shows with two models.",)
        return Answer(verdict=Verdict.FAILS, evidence="algorithm", explanation=(line, *found.explanation))
    return Unknown(
        reason="the diagrams have different derivations; ask in one of those that `discover` lists",
        explanation=(("In all of them the term equals ", found.estimand),)
        if isinstance(found, Identification)
        else (),
    )


def _about_separations(command: q.Command) -> bool:
    if isinstance(command, q.Separated):
        return not any(o.settings for o in command.claim.left + command.claim.right + command.claim.given)
    return isinstance(command, q.Equivalent) or command == q.Describe("independences")


def _picture(question: q.Question, union: Union, options: Options) -> Answer:
    """A class is drawn by the rules. Where more is assumed, its members have to be decided."""
    theory, dags = question.theory, union.dags or question.command == q.Draw("cpdag")
    if theory.like is None or not all(isinstance(each, Markovian) for each in theory.assumptions):
        from pchlogic.questions.classes.discover import answer_discover

        if dags and not union.dags:
            theory = theory.assuming(Markovian())
        if not isinstance(found := answer_discover(replace(question, theory=theory), options), Discovery):
            return found
        return Picture(**{name: part for name, part in vars(found).items() if name != "items"})
    marks = kind_of(theory.like).marks
    if dags and pattern_of(union.nodes, marks, dags=False).arcs:
        if not union.dags:
            raise InputError("no DAG has these separations, so there is no CPDAG; `pag` draws the class")
        return no_member(union)
    pattern = pattern_of(union.nodes, marks, dags=dags)
    return Picture(
        verdict=Verdict.VALUE, evidence="algorithm", diagram=pattern, undirected=pattern.undirected
    )


def _has_model(case: Case) -> bool:
    from pchlogic.questions.classes.discover import has_model

    (choice,) = case.choices.values()
    if (found := case.is_bare or has_model(*choice)) is None:
        raise budget.GaveUp(f"it was not decided whether this diagram has a model: {case.name}")
    return found


def _common_sets(command: q.Adjust, cases: Sequence[Case], options: Options) -> Listing:
    """A set that serves them all need not be minimal in any, so sets are tried by their size."""
    theory, ends = cases[0].question.theory, command.treatments + command.outcomes
    held = tuple(name for name in theory.adjusted if name not in ends and command.kind != "frontdoor")
    above = reach(
        [*ends, *held, *theory.selected], lambda v: (p for c in cases for p in c.diagram.parents[v])
    )
    candidates = [
        name for name in theory.domains if name in above and name not in (*ends, *held, *theory.selected)
    ]

    def sets() -> Iterator[Line]:
        found: list[set[str]] = []
        for more in subsets(candidates):
            budget.tick()
            if not any(each.issubset(more) for each in found):
                asked = (replace(case.loose, command=replace(command, given=held + more)) for case in cases)
                if all(
                    (answer := answer_graphical(each, options)).verdict == Verdict.HOLDS for each in asked
                ):
                    found.append(set(more))
                    yield (f"{{{', '.join(map(name_text, held + more))}}}: ", *answer.explanation[0])

    items, notes = first_lines(sets(), "minimal sets that serve every diagram")
    return Listing(verdict=Verdict.VALUE, evidence="algorithm", items=tuple(items), explanation=tuple(notes))
