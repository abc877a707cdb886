"""`eval`, `check`, `find`, `when` and `explain` with real variables.

Each reading is answered and put to the kernel like any other question. Here those answers are joined, and
told in the user's variables.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.documents.writer import statement_text, structure_lines
from pchlogic.engines.prover.models import belongs, satisfies
from pchlogic.engines.solver.parameters import point_text
from pchlogic.kernel import budget, claims
from pchlogic.kernel.claims import LAYERS
from pchlogic.kernel.core import Not, defined
from pchlogic.models import question as q
from pchlogic.models.gaussian.admission import members
from pchlogic.models.gaussian.estimands import Effects, cancelled, in_effects
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import model_at, replaced
from pchlogic.models.parameters import inside
from pchlogic.models.question import Question
from pchlogic.models.scm import Model, Parameter, Real
from pchlogic.models.theory import Markovian, Order, Theory
from pchlogic.questions.answers import (
    Answer,
    Inconsistent,
    Line,
    Listing,
    Options,
    Tabulation,
    Unknown,
    Verdict,
)
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.certification import certified
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.explain import LAYER_LINES
from pchlogic.questions.gaussian.large import reduction
from pchlogic.questions.gaussian.readings import BY_A_WITNESS, Reading, readings, rows_of, subject_of
from pchlogic.questions.trust import weakest_of
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.layers import layer
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import OWN, Apply, Compare, Const, Expr, Formula, Param, Term, product, rebuild

PROOF_STEPS = 400_000  # for the kernel's check of what is known already
_GUESSES = 12
_SHORT = 160  # characters of a condition that is preferred to any formula
_TIDIED = 40  # parameters of a witness that are made plain


def decided(asked: Question, options: Options, hint: Mapping[str, Real] | None = None) -> Answer:
    """The answer to a question about parameters. With a hint, only those values are tried."""
    if asked.model is not None or not isinstance(asked.command, q.Check | q.Find):
        answer = certified(asked, handled(asked, options))
        if (answer.verdict, answer.evidence) == (Verdict.VALID, "solver") and isinstance(
            asked.command, q.Check
        ):
            with budget.within(steps=PROOF_STEPS):
                proved = certified(asked, replace(answer, evidence="certificate"))
            return proved if proved.evidence == "certificate" else answer
        return answer
    (problem,) = problems(asked)
    assert isinstance(problem, claims.Check | claims.Find)
    finding, parameters = isinstance(problem, claims.Find), asked.theory.parameters
    goal = defined(problem.formula if finding else Not(problem.formula))

    def model(at: Mapping[str, Real]) -> Model:
        return Model("Witness", {}, (), {}, values={each.name: at[each.name] for each in parameters})

    def works(at: Mapping[str, Real]) -> bool:
        return belongs(point := model(at), problem.scope.theories[0]) and satisfies(point, goal)

    found = next(filter(works, guesses(parameters) if hint is None else [hint]), None)
    if found is None and hint is not None:
        return Unknown(reason="the models are not those of this family")
    if found is None:
        if not (answer := handled(asked, replace(options, fewest_units=False))).models:
            return certified(asked, answer)
        found = answer.models[0].values
    for each in parameters[::-1][: _TIDIED * (hint is None)]:
        plainer = ({**found, each.name: x} for x in (_plain(each), _plain(each) + 1) if x != found[each.name])
        found = found if found[each.name] == _plain(each) else next(filter(works, plainer), found)
    verdict = Verdict.SAT if finding else Verdict.INVALID
    return certified(asked, Answer(verdict=verdict, evidence="witness", models=(model(found),)))


def _plain(each: Parameter) -> Fraction:
    if each.lower is None and each.upper is None:
        return Fraction(0)
    return inside(each, Fraction(1, 2) if each.lower is not None and each.upper is not None else Fraction(1))


def guesses(parameters: Sequence[Parameter]) -> Iterator[dict[str, Real]]:
    """Points with small numbers, of no special kind."""
    rng = random.Random(0)

    def drawn(each: Parameter, size: int) -> Fraction:
        if each.lower is None and each.upper is None:
            return Fraction(rng.randint(1, size) * (rng.choice((1, -1)) if size > 2 else 1))
        return inside(
            each, Fraction(rng.randint(1, size), 1 if None in (each.lower, each.upper) else size + 1)
        )

    for size in range(1, _GUESSES if parameters else 2):
        yield {each.name: drawn(each, size) for each in parameters}


def answer_claim(question: Question, options: Options) -> Answer:
    """`check`, `find` or `generic`: a witness in any family settles it, and a proof is needed in all."""
    if (large := reduction(question)) is None:
        return _by_families(question, options)
    with suppress(budget.GaveUp), budget.within(steps=PROOF_STEPS if large.is_witness else math.inf):
        found = _by_families(question if large.is_witness else large.projected, options)
        if found.verdict in (BY_A_WITNESS if large.is_witness else (Verdict.VALID, Verdict.UNSAT)):
            return found if large.is_witness else replace(found, provisos=large.provisos)
    draws = itertools.chain([large], (reduction(question, draw) for draw in range(1, _GUESSES)))
    if (large := next((each for each in draws if each and each.is_witness), None)) is None:
        return _by_families(question, options)
    verdict = Verdict.SAT if isinstance(question.command, q.Find) else Verdict.INVALID
    return Answer(verdict=verdict, evidence="evaluation", models=(large.model,), provisos=large.provisos)


def _by_families(question: Question, options: Options) -> Answer:
    rows = []
    for reading in readings(question):
        rows.append((reading, found := decided(reading.question, options)))
        if found.verdict in BY_A_WITNESS:
            return told(reading, found)
    return joined(rows)


def example(question: Question, options: Options) -> Model | None:
    """A model of its theory."""
    return next(iter(answer_claim(replace(question, command=q.Find(Const(1))), options).models), None)


def joined(rows: Sequence[tuple[Reading, Answer]]) -> Answer:
    """The answer of one family that has models, with what all of them rest on."""
    answers = [told(reading, answer) for reading, answer in rows]
    if doubt := next((each for each in answers if isinstance(each, Unknown)), None):
        return doubt
    answer = next((each for each in answers if not isinstance(each, Inconsistent)), answers[0])
    if len(answers) == 1:
        return answer
    if isinstance(answer, Inconsistent):
        conflict = (said for each in answers if isinstance(each, Inconsistent) for said in each.conflict)
        answer = replace(answer, conflict=tuple(dict.fromkeys(conflict)))
    evidence = weakest_of(each.evidence for each in answers)
    provisos = tuple(dict.fromkeys(proviso for each in answers for proviso in each.provisos))
    return replace(answer, evidence=evidence, provisos=provisos, explanation=())


def told(reading: Reading, answer: Answer) -> Answer:
    """In the user's variables and statements."""
    provisos = tuple(reading.moments.provisos)
    if isinstance(answer, Unknown):
        return answer
    if not reading.families:
        return _in_a_model(reading, answer)
    said = {
        statement_text(plain): statement_text(own)
        for plain, own in reading.assumptions.items()
        if own and own.span
    }
    if isinstance(answer, Inconsistent):
        theories = dict.fromkeys(t for t in members(reading.original).values() if isinstance(t, Theory))
        conflict = [
            *(line for t in theories for line in structure_lines(t)),
            *(
                statement_text(each)
                for t in theories
                for each in t.assumptions
                if reading.void or isinstance(each, Order | Markovian)
            ),
            *(said[each] for each in answer.conflict if each in said),
            *(
                f"proviso {text(each)}"
                for each in provisos
                if any(c.startswith("proviso") for c in answer.conflict)
            ),
        ]
        return replace(
            answer,
            conflict=tuple(conflict),
            explanation=tuple(_impossible(reading)),
            grounds=None,
            provisos=provisos if answer.provisos else (),
        )
    lines: list[Line] = [
        (line[0], said[line[1]]) for line in answer.explanation if line[1:2] and line[1] in said
    ]
    if isinstance(reading.original.command, q.Generic) and answer.verdict == Verdict.VALID:
        lines.append(("It can fail only where a polynomial in the coefficients and covariances is zero.",))
    theirs = {each.name for family in reading.families.values() for each in family.parameters}
    for point in answer.models:
        if at := {name: value for name, value in point.values.items() if name not in theirs}:
            lines.append((f"Here {point_text(at)}.",))
    models = tuple(model for point in answer.models for model in reading.models(point.values, point.name))
    return replace(answer, models=models, provisos=provisos, explanation=tuple(lines), grounds=None)


def _in_a_model(reading: Reading, answer: Answer) -> Answer:
    """Its parameters are the user's, so little has to change."""
    lines = answer.explanation
    if answer.verdict == Verdict.UNDEFINED and reading.moments.impossible:
        lines = tuple(_impossible(reading))
    elif answer.verdict == Verdict.INVALID:
        claim = subject_of(reading.original)
        written = (claim.left, claim.right) if isinstance(claim, Compare) and not free_symbols(claim) else ()
        sides = {reading.moments.plain(side): side for side in written}
        values = (part for (part, *_) in lines if isinstance(part, Compare) and part.left in sides)
        lines = (
            *(line for line in lines if isinstance(line[0], str)),
            *((replace(part, left=sides[part.left]),) for part in values),
        )
    provisos = answer.provisos if reading.moments.provisos else ()
    model = reading.original.model
    points = (
        {each.name: point.values[each.name] for each in model.parameters} for point in answer.models if model
    )
    models = tuple(model_at(model, at) for at in points if model)
    return replace(answer, models=models, provisos=provisos, explanation=lines, grounds=None)


def _impossible(reading: Reading) -> Iterator[Line]:
    return (("No unit meets the condition ", each, ".") for each in dict.fromkeys(reading.moments.impossible))


def answer_eval(question: Question, options: Options) -> Answer:
    rows = tuple((at, answer_claim(row, options)) for at, row in rows_of(question))
    if not rows[0][0]:
        return rows[0][1]
    defined_somewhere = any(row.verdict == Verdict.VALUE for _, row in rows)
    return Tabulation(
        verdict=Verdict.VALUE if defined_somewhere else Verdict.UNDEFINED, evidence="evaluation", rows=rows
    )


def answer_when(question: Question, options: Options) -> Answer:
    """In a theory the condition is told in effects and covariances, if that is shorter than the formula."""
    rows = [(reading, decided(reading.question, options)) for reading in readings(question)]
    if not rows[0][0].families:
        return told(*rows[0])
    if all(answer.verdict in (Verdict.UNDEFINED, Verdict.INCONSISTENT) for _, answer in rows):
        return answer_claim(replace(question, command=q.Check(subject_of(question))), options)
    if doubt := next((answer for _, answer in rows if isinstance(answer, Unknown)), None):
        return doubt
    whole = joined([row for row in rows if row[1].condition is not None])
    conditions = {answer.condition: reading for reading, answer in rows if answer.condition is not None}
    formula, (found, reading) = subject_of(question), next(iter(conditions.items()))
    if len(conditions) > 1 or (len(rows) > 1 and not isinstance(found, Const)):
        return replace(whole, condition=formula, explanation=(("No shorter form was found.",),))
    meanings = {Param(name): term for f in reading.families.values() for name, term in f.meanings().items()}
    if question.has_collapses and (family := reading.families.get(OWN)):
        effects = Effects(family.diagram, instruments=False)
        meanings = {
            name: in_effects(term, family.diagram, effects) or term for name, term in meanings.items()
        }
    stated = _without_variances(_in_meanings(found, meanings), reading.moments)
    if question.has_collapses or len(text(stated)) <= max(len(text(formula)), _SHORT):
        return replace(whole, condition=stated)
    return replace(whole, condition=formula, explanation=(("In path coefficients: ", found),))


def _in_meanings(formula: Expr, meanings: Mapping[Param, Term]) -> Expr:
    """A meaning may be a ratio of covariances, whose divisor often cancels."""
    if not isinstance(formula, Compare):
        return rebuild(formula, lambda part: _in_meanings(part, meanings))
    return rebuild(formula, lambda side: cancelled(replaced(side, meanings)))


def _without_variances(formula: Expr, moments: Moments) -> Expr:
    """A positive factor or divisor does not change a sign."""

    def factors(term: Expr) -> list[Expr]:
        match term:
            case Apply("*", parts):
                return [factor for part in parts for factor in factors(part)]
            case Apply("/", (above, below)) if moments.is_positive(below):
                return factors(above)
        return [] if moments.is_positive(term) else [term]

    if isinstance(formula, Compare):
        return replace(formula, left=product(factors(formula.left))) if formula.right == Const(0) else formula
    return rebuild(formula, lambda part: _without_variances(part, moments))


def answer_explain(question: Question, options: Options) -> Listing:
    level = layer(subject_of(question))
    items: list[Line] = [(f"layer: {LAYER_LINES[level]}",)]
    provisos: tuple[Formula, ...] = ()
    try:
        reading, *others = itertools.islice(readings(next(rows_of(question))[1]), 2)
        if others:
            items.append(("its form in path coefficients depends on the causal order",))
        elif len(list(itertools.islice(rows_of(question), 2))) == 1:
            items.append((f"in {'path coefficients' if reading.families else 'this model'}: ", reading.plain))
            provisos = tuple(reading.moments.provisos)
    except budget.TooLarge as reason:
        items.append((f"its form in path coefficients is left out: {reason}",))
    return Listing(verdict=LAYERS[level], evidence="algorithm", items=tuple(items), provisos=provisos)
