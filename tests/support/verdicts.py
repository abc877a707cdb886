"""Hold one answer of the prover against the naive encoding, the naive evaluator and its own certificate."""

import itertools
import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.kernel import budget
from pchlogic.models.question import Bound, Check, Collapse, Find
from pchlogic.models.theory import Agrees, Data, Holds, Markovian, Order, Positive
from pchlogic.questions.answers import Options, Tabulation
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of, verify
from pchlogic.syntax import tree
from pchlogic.syntax.tree import Outcome, settings
from tests.support import all_types, claims, naive
from tests.support.all_types import law_in, numeral, rows

MOST_UNITS = 600  # past which Z3 seldom answers the naive encoding
NEAR = Fraction(1, 10**6)  # an end that is approached is approached this closely, and infinity past 1 / NEAR


def posed(seed: int):
    """The text of each claim of a seed, its question, and some random models of its theory."""
    drawn = claims.case(seed)
    questions = load(drawn.theory + "\n".join(drawn.commands)).questions
    models = [model for model in drawn.models if belongs(model, questions[0].theory)]
    for command, question in zip(drawn.commands, questions, strict=True):
        yield drawn.theory + command, question, models


class Audit:
    """`counts` says what was compared with what. A disagreement raises AssertionError."""

    def __init__(self, seconds: float) -> None:
        self.options = Options(timeout=seconds)
        self.counts = Counter()

    def run(self, question, models=()):
        """`models`, which belong to the theory, are tried against the answer."""
        answer = ask(question, self.options).answer
        self.counts[f"{type(question.command).__name__.lower()} {answer.verdict}"] += 1
        if answer.verdict != "unknown":
            if (certificate := certificate_of(question, answer)) is not None:
                verify(json.loads(json.dumps(certificate)))
                self.counts["certificates replayed"] += 1
            self._judge(question, answer, models)
        return answer

    def _judge(self, question, answer, models):
        theory, command = question.theory, question.command
        subject = command.formula if isinstance(command, Check | Find) else getattr(command, "term", None)
        subject = command.higher if isinstance(command, Collapse) else subject
        subject = tree.Const(0) if isinstance(subject, int) else subject
        witnessed = answer.verdict in ("invalid", "sat", "separates")
        models = [model for model in models if not witnessed and defined(model, subject)]
        self.counts["random models tried"] += len(models)
        match command, answer.verdict:
            case _, "inconsistent":
                assert not models, "a random model belongs to the theory"
                self._naively(False, theory, lambda types: f"(or true {types.claim(subject)})")
            case (Check(), "invalid") | (Find(), "sat"):
                for model in self._witnesses(answer, theory, subject):
                    assert naive.holds(model, subject) == (answer.verdict == "sat"), "a false witness"
            case Check(), "valid":
                assert all(naive.holds(model, subject) for model in models), "a random model refutes it"
                self._naively(False, theory, lambda types: f"(not {types.claim(subject)})")
                if not models:
                    self._naively(True, theory, lambda types: f"(or true {types.claim(subject)})")
            case Find(), "unsat":
                assert not any(naive.holds(model, subject) for model in models), "a random model satisfies it"
                self._naively(False, theory, lambda types: types.claim(subject))
            case Collapse(higher, lower), "collapses":
                self._compare(False, theory, lambda: all_types.separable(theory, higher, lower))
            case Collapse(higher, lower), "separates":
                if len(both := self._witnesses(answer, theory, subject)) == 2:
                    first, second = both
                    assert naive.layer_theory(first, lower) == naive.layer_theory(second, lower)
                    values = tuple(naive.evaluate(model, answer.term) for model in both)
                    assert values == answer.values and values[0] != values[1], "the term does not separate"
            case Bound(term), _:
                for binding, row in answer.rows if isinstance(answer, Tabulation) else [({}, answer)]:
                    self._interval(theory, term, binding, row, models)
                if isinstance(term, tree.Prob) and answer.verdict == "sharp" and not hasattr(answer, "rows"):
                    self._complement(question, answer)
            case _:
                raise AssertionError(f"no such verdict: {answer.verdict}")

    def _interval(self, theory, term, binding, row, models):
        witnesses = self._witnesses(row, theory, term)
        values = [naive.evaluate(model, term, binding) for model in witnesses + models]
        for side, (end, beyond, sign) in enumerate([(row.lower, "<", 1), (row.upper, ">", -1)]):

            def reaches(expected, relation, level):
                def goal(types):
                    types.claim(term)  # for the provisos of every row
                    return f"({relation} {types.term(term, binding)} {numeral(level)})"

                self._naively(expected, theory, goal)

            if end is None:
                assert not row.attained[side], "an infinite end is attained"
                if row.verdict == "sharp":
                    reaches(True, beyond, -sign / NEAR)
            elif isinstance(end, Fraction):
                assert all(sign * (value - end) >= 0 for value in values), "a model lies outside"
                open_ = row.verdict == "sharp" and not row.attained[side]
                reaches(False, beyond + "=" * open_, end)
                if open_:
                    assert end not in values, "an open end is attained"
                    reaches(True, beyond, end + sign * NEAR)
                elif row.attained[side] and len(witnesses) == 2:
                    assert values[side] == end, "the end is not attained"

    def _complement(self, question, answer):
        term = question.command.term
        other = ask(
            replace(question, command=Bound(replace(term, event=tree.negation(term.event)))), self.options
        )
        if other.answer.verdict == "sharp" and isinstance(answer.lower + answer.upper, Fraction):
            ends = 1 - other.answer.upper, 1 - other.answer.lower, other.answer.attained[::-1]
            assert ends == (answer.lower, answer.upper, answer.attained), "the complement does not add up"
            self.counts["complements added up"] += 1

    def _witnesses(self, answer, theory, subject):
        """Those that the naive evaluator can read."""
        rational = [
            model
            for model in answer.models
            if all(isinstance(x, Fraction) for block in model.noise for x in block.masses.values())
            and all(isinstance(x, Fraction) for x in model.values.values())
        ]
        assert answer.models and all(belongs(m, theory) and defined(m, subject) for m in rational), (
            "no member"
        )
        self.counts["witnesses re-evaluated"] += len(rational)
        return rational

    def _naively(self, expected, theory, goal):
        self._compare(expected, theory, lambda: all_types.satisfiable(theory, goal))

    def _compare(self, expected, theory, solve):
        found = None
        if all(all_types.size(theory, parents) <= MOST_UNITS for parents in all_types.structures(theory)):
            with suppress(budget.GaveUp):
                found = solve()
        if found is None or (found and not all_types.exact(theory)):
            self.counts["naive encoding silent"] += 1
        else:
            assert found == expected, f"the naive encoding finds {'a' if found else 'no'} solution"
            self.counts["naive encoding agrees"] += 1


def defined(model, expr, binding=None) -> bool:
    """Whether no denominator is zero, in any branch and for any values of the symbols."""
    if binding is None:
        return all(defined(model, expr, each) for each in naive.bindings(expr, model.domains))
    match expr:
        case tree.Bind(_, symbols, body):
            values = itertools.product(*(model.domains[symbol.variable] for symbol in symbols))
            return all(
                defined(model, body, {**binding, **dict(zip(symbols, v, strict=True))}) for v in values
            )
        case tree.Prob(_, given, do) | tree.Mean(_, given, do):
            return given is None or naive.evaluate(model, tree.Prob(given, None, do), binding) != 0
    if not all(defined(model, child, binding) for child in tree.children(expr)):
        return False
    match expr:
        case tree.Apply("/", (_, divisor)):
            return naive.evaluate(model, divisor, binding) != 0
        case tree.Apply("^", (base, tree.Const(power))):
            return power >= 0 or naive.evaluate(model, base, binding) != 0
    return True


def belongs(model, theory) -> bool:
    for p in theory.parameters:
        for end, closed, relation in zip((p.lower, p.upper), p.closed, "><", strict=True):
            if end is not None and not naive.RELATIONS[relation + "=" * closed](model.values[p.name], end):
                return False
    free = theory.diagram is None and not theory.says(Order) and not theory.says(Markovian)
    return all(_meets(model, a) for a in theory.assumptions) and (free or _fits(model, theory))


def _fits(model, theory) -> bool:
    """Read off the law of each variable's responses to all the others. A latent counts as arcs."""
    domains = theory.domains
    cells = [(v, do) for v in domains for do in rows(domains, [w for w in domains if w != v])]
    law = law_in(model, [Outcome(v, settings(do)) for v, do in cells])
    units = [(dict(zip(cells, row, strict=True)), mass) for row, mass in law.items()]
    arrows = {
        (cause, v)
        for (v, one), (w, other) in itertools.combinations(cells, 2)
        if v == w and len(moved := [a for a, b in zip(one, other, strict=True) if a != b]) == 1
        for cause, _ in moved
        if any(unit[v, one] != unit[v, other] for unit, _ in units)
    }
    if not any(all(a in parents[b] for a, b in arrows) for parents in all_types.structures(theory)):
        return False
    for sides in all_types.apart(list(domains), all_types.confounded(theory)):
        for world in rows(domains, domains) if theory.single_world else [None]:
            seen = [
                [c for c in cells if c[0] in s and (world is None or set(c[1]) <= set(world))] for s in sides
            ]
            joint = Counter()
            for unit, mass in units:
                joint[(*(tuple(unit[cell] for cell in side) for side in seen), ())] += mass
            if not naive.independent(joint):
                return False
    return True


def _meets(model, assumption) -> bool:
    match assumption:
        case Holds(formula):
            return defined(model, formula) and naive.holds(model, formula)
        case Positive():
            return len(naive.layer_theory(model, 1)) == len(rows(model.domains, model.domains))
        case Agrees(other, layer):
            return all(
                law_in(model, o) == law_in(other, o) for o in all_types.experiments(other.domains, layer)
            )
        case Data(head, strata):
            for stratum in strata:
                given = dict(stratum.given)
                law = law_in(model, [Outcome(v, settings(stratum.do)) for v in (*given, *head.outcomes)])
                part = {
                    r[len(given) :]: m for r, m in law.items() if r[: len(given)] == tuple(given.values())
                }
                if {row: mass / sum(part.values()) for row, mass in part.items()} != stratum.masses:
                    return False
    return True
