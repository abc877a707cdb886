"""Any command over a union of theories, from the answers of its members."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.models import question as q
from pchlogic.models.membership import breach
from pchlogic.models.sizes import open_variables
from pchlogic.models.theory import Holds
from pchlogic.questions.answers import (
    DESPITE_ZEROS,
    Answer,
    Identification,
    Inconsistent,
    Listing,
    Options,
    Unknown,
    Verdict,
)
from pchlogic.questions.classes import graphical
from pchlogic.questions.classes.cases import WITNESSED, Case, Cases, no_member
from pchlogic.questions.classes.faithfulness import answered
from pchlogic.questions.classes.hull import hull
from pchlogic.questions.classes.members import Row, answers, asked, weakest
from pchlogic.questions.classes.shortcuts import Shortcuts
from pchlogic.questions.evidence.proofs import brief
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.ground import closure
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Outcome,
    Prob,
    Term,
    assignments,
    conjunction,
    settings,
    total,
)

_BOUNDS = (q.Bound, q.SymbolicBound, q.ConfidenceBound, q.Sensitivity)


def answer_over_union(question: q.Question, options: Options) -> Answer:
    command = question.command
    if isinstance(command, graphical.COMMANDS):
        return graphical.answer_about_class(question, options)
    cases = Cases(question)
    if question.theory.diagram is None and question.has_collapses:
        raise InputError("`collapses( )` cannot range over a class of diagrams; the command `collapse` can")
    if question.model and question.theory.diagram is None:
        from pchlogic.questions.classes.pairs import against_model

        rows = answers(cases, options, lambda _: False, against_model)
    else:
        bounding, shortcuts = isinstance(command, _BOUNDS), Shortcuts(cases, options)
        rows = answers(
            shortcuts, options, lambda rows: bounding and hull(rows).verdict == Verdict.SHARP, shortcuts.ask
        )
        if shortcuts.answer is not None:
            return shortcuts.answer
    return replace(_joined(cases, rows, options), cases=tuple((case.member, each) for case, each in rows))


def _joined(cases: Cases, rows: Sequence[Row], options: Options) -> Answer:
    question, command = cases.question, cases.question.command
    live = [row for row in rows if row.answer.verdict not in (Verdict.INCONSISTENT, Verdict.UNSAT)]
    if len(rows) == 1 and question.theory.diagram is not None:
        return rows[0].answer
    if not live and isinstance(command, q.Find):
        provisos = rows[0].answer.provisos if rows else ()
        return _in_all(Answer(verdict=Verdict.UNSAT, evidence=weakest(rows), provisos=provisos), rows)
    if isinstance(command, q.Identify) and _is_spoilt_by_zeros(rows):
        why = "The data have zeros, and were not seen to fix one value for all the diagrams. Try `bound`."
        provided = (f"proviso {text(each)}" for each in live[0].answer.provisos)
        said = (*map(brief, question.theory.assumptions), *provided)
        return Inconsistent(conflict=said, evidence="algorithm", explanation=((why,),))
    if not live and not (rows and isinstance(command, q.Sensitivity)):
        conflict = no_member(next(iter(cases.unions.values())), weakest(rows))
        own = (said for _, each in rows if isinstance(each, Inconsistent) for said in each.conflict)
        needs = dict.fromkeys(said for said in own if said.startswith("proviso ") and len(said) < 200)
        return replace(conflict, conflict=(*conflict.conflict, *needs))
    if isinstance(command, _BOUNDS):
        return _in_all(hull(rows), rows)
    if isinstance(command, q.Generic) and any(row.answer.verdict == Verdict.INVALID for row in live):
        return _not_generic(rows) or _by_own_arrows(rows, options)
    if witnessed := next((row for row in live if row.answer.verdict in WITNESSED), None):
        case, answer = witnessed
        subject = "The rival has" if question.model else "The models have" if answer.models[1:] else "It has"
        line = (f"{subject if answer.models else 'That is in'} the diagram: {case.name}",)
        return replace(answer, explanation=(*answer.explanation, line))
    known = [row for row in live if not isinstance(row.answer, Unknown)]
    answer = _settled(question, known, options) if known else live[0].answer
    if answer.verdict in WITNESSED:
        return answer
    for case, each in live:
        if isinstance(each, Unknown):
            return replace(each, explanation=(*each.explanation, (f"That is in the diagram: {case.name}",)))
    if isinstance(answer, Unknown):
        return answer
    return _in_all(replace(answer, evidence=weakest([*rows, Row(rows[0].case, answer)])), rows)


def _is_spoilt_by_zeros(rows: Sequence[Row]) -> bool:
    """With no positive model at all, `identify` answers only if the data fix one value in every member.

    A member that is `inconsistent` may then lack no more than a positive model, so it cannot be left out.
    """
    live = [answer for _, answer in rows if not isinstance(answer, Inconsistent)]
    values = [
        each.values for each in live if isinstance(each, Identification) and DESPITE_ZEROS in each.explanation
    ]
    return 0 < len(values) == len(live) and values.count(values[0]) < len(rows)


def _settled(question: q.Question, rows: Sequence[Row], options: Options) -> Answer:
    """What these members say together, none of which has a witness."""
    command, first = question.command, rows[0].answer
    if isinstance(command, q.Identify | q.Collapse) and not question.model:
        from pchlogic.questions.classes.pairs import collapsed, identified

        return (identified if isinstance(command, q.Identify) else collapsed)(rows, options)
    if isinstance(command, q.When):
        return _condition(command, rows, options)
    if isinstance(command, q.Constraints):
        return _constraints(rows)
    # What one member needs of the assumptions says nothing of those that rule out the others.
    alone = len(rows) == 1 and not (isinstance(command, q.Check) and question.theory.assumptions)
    return first if alone else replace(first, explanation=())


def _in_all(answer: Answer, rows: Sequence[Row]) -> Answer:
    if isinstance(answer, Unknown):
        return answer
    line = (f"It was decided in {len(rows):,} diagrams, which stand for all those of the theory.",)
    return replace(answer, explanation=(*answer.explanation, *[line] * (len(rows) > 1)))


def _not_generic(rows: Sequence[Row]) -> Answer | None:
    """A set that is open in one member is open in the union where no other member comes near it."""
    for case, answer in (row for row in rows if row.answer.verdict == Verdict.INVALID):
        others = [row.case.diagram for row in rows if row.case is not case]
        theory = replace(case.loose.theory, assumptions=())
        # The models that use every edge are dense in a bare case, and belong to no case that lacks one.
        apart = case.is_bare and not any(map(case.is_within, (row.case for row in rows)))
        if apart or all(
            breach(model, replace(theory, diagram=each)) for each in others for model in answer.models
        ):
            lines = (*answer.explanation, (f"That is in the diagram: {case.name}",))
            return replace(answer, evidence=by_algorithm(answer.evidence), explanation=lines)
    return None


def _by_own_arrows(rows: Sequence[Row], options: Options) -> Answer:
    """`check generic`, where members have models in common.

    A model that uses an arrow is no limit of models that lack it. One that uses none of the arrows that
    another member lacks is a model of that member, if the member has its arcs.
    """
    question = rows[0].case.question
    valid = [row for row in rows if row.answer.verdict == Verdict.VALID]
    live = [row for row in rows if row.answer.verdict != Verdict.INCONSISTENT]
    failing = [row.case for row in live if row.answer.verdict != Verdict.VALID]
    plain = not (question.is_real or question.theory.members or open_variables(question.theory.domains))

    def unlike(case: Case, others: Iterable[Case]) -> Answer:
        """Among the models that use, for each of the others, an arrow that it lacks."""
        own, domains = case.strict, question.theory.domains
        lacking = ([a for a in case.diagram.arrows if a not in each.diagram.arrows] for each in others)
        said = (Holds(Compare(">", _use(case.diagram, domains, arrows), Const(0))) for arrows in lacking)
        theory = own.theory.assuming(*said)
        return asked(replace(own, theory=theory), options)

    for case in failing if plain else ():
        others = (row.case for row in live if row.case is not case and not row.case.is_within(case))
        if (found := unlike(case, others)).verdict == Verdict.INVALID:
            lines = (*found.explanation, (f"That is in the diagram: {case.name}",))
            return replace(found, evidence=by_algorithm(found.evidence), explanation=lines)
    if plain and valid and not question.theory.faithful:
        wider = [[c for c, _ in valid if set(case.diagram.arcs) <= set(c.diagram.arcs)] for case in failing]
        rest = list(map(Row, failing, map(unlike, failing, wider)))
        if all(each.verdict in (Verdict.VALID, Verdict.INCONSISTENT) for _, each in rest):
            return _in_all(
                replace(valid[0].answer, evidence=by_algorithm(weakest([*valid, *rest])), explanation=()),
                rows,
            )
    return Unknown(
        reason="it fails around a model of one diagram, which may be a limit of models of others. "
        "Ask in one of the diagrams that `discover` lists"
    )


def _use(diagram: Diagram, domains: Domains, arrows: Iterable[Edge]) -> Term:
    """It is positive if some unit responds to one of these arrows."""
    changes = []
    for tail, head in arrows:
        for at in map(dict, assignments(diagram.parents[head], domains)):
            worlds = (Outcome(head, settings((at | {tail: x}).items())) for x in (at[tail], domains[tail][0]))
            changes += [Prob(Compare("!=", *worlds))] * (at[tail] != domains[tail][0])
            budget.tick()
    return total(changes)


def _condition(command: q.When, rows: Sequence[Row], options: Options) -> Answer:
    """A member's condition that serves the others too; or else the formula, which is its own."""
    domains = rows[0].case.question.theory.domains
    for _, answer in rows:
        assert answer.condition is not None
        same = q.Check(
            Connective("iff", (closure(answer.condition, domains), closure(command.formula, domains)))
        )
        others = (case for case, each in rows if each.condition != answer.condition)
        if all(answered(case.asking(same), options).verdict == Verdict.VALID for case in others):
            return answer
    why = ("No shorter condition was found that serves all the diagrams.",)
    return replace(rows[0].answer, condition=command.formula, explanation=(why,), evidence="algorithm")


def _constraints(rows: Sequence[Row]) -> Answer:
    """Those that all members have, and that the rest of one member's hold."""
    answers = [answer for _, answer in rows if isinstance(answer, Listing)]
    if all(case.has_all_observations for case, _ in rows):
        return answers[0]
    common = [item for item in answers[0].items if all(item in each.items for each in answers)]
    rests = dict.fromkeys(tuple(item for item in each.items if item not in common) for each in answers)
    if all(rests):
        domains = rows[0].case.question.theory.domains
        parts = (
            [closure(p, domains) for item in rest for p in item if isinstance(p, Expr)] for rest in rests
        )
        common.append((Connective("or", tuple(map(conjunction, parts))),))
    notes = dict.fromkeys(line for each in answers for line in each.explanation)
    doubts = tuple(line for line in notes if str(line[0]).startswith("There may be more"))
    shortest = min(answers, key=lambda each: len(each.items))
    return replace(answers[0], items=tuple(common), explanation=doubts or shortest.explanation)
