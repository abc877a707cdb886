"""Symbolic bounds where the sources, the assumptions or the term are not linear as they stand."""

import itertools
import random
from dataclasses import replace

import pytest

from pchlogic.documents.loader import load
from pchlogic.graphs.product_rule import in_entries
from pchlogic.kernel import budget
from pchlogic.kernel.layers import determined
from pchlogic.models.elaboration import core_sources, core_term
from pchlogic.models.question import Bound, Question
from pchlogic.models.valuation import evaluate, holds
from pchlogic.questions.answers import Options
from pchlogic.questions.bound import answer_bound
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certification import theorems
from pchlogic.syntax.arithmetic import is_constant
from pchlogic.syntax.ground import closure, ground
from pchlogic.syntax.text import text
from tests.support import envelopes

EFFECT = "E[Y_{X=1} - Y_{X=0}]"
SOURCES = [
    "P(S), P(Z, X, Y | S=1)",
    "P(Z), P(S), P(Z, X, Y | S=1)",
    "P(S | Z), P(X, Y | Z, S=1)",
    "P(Z, S), P(X, Y | Z, S=1)",
    "P(Z, X, S), P(Y | Z, X, S=0)",
    "P(Z, X), P(S), P(Z, X, Y | S=1)",
    "P(S | do(X)), P(Y | do(X), S=1)",
    "P(Z, X), P(Z, Y)",
    "P(Z, X), P(X, Y)",
    "P(Y), P(Z, X | Y)",
    "P(X, S), P(Y | do(Z))",
]


def asked(source):
    question = load(source).questions[-1]
    return question, ask(question).answer


def drawn(seed):
    rng, pairs = random.Random(seed), list(itertools.combinations("ZXYS", 2))
    arrows = [pair for pair in pairs if rng.random() < 0.5 or pair in (("X", "Y"), ("Y", "S"))]
    arcs = [pair for pair in pairs if rng.random() < (0.15 if "Z" in pair else 0.6)]
    edges = [*map(" -> ".join, arrows), *map(" <-> ".join, arcs)]
    term = rng.choice([EFFECT, "P(Y_{X=1}=1)", "P(Y_{X=1}=1, Y_{X=0}=0)"])
    return f"graph Z, {', '.join(edges)}", term, SOURCES[seed % len(SOURCES)]


@pytest.mark.parametrize("seed", range(len(SOURCES)))
def test_the_ends_are_true_and_can_be_worked_out_from_the_sources(seed, timeout=0.2):
    graph, term, listed = drawn(seed)
    question, found = asked(f"{graph}; bound {term} from {listed}")
    domains, sources = question.theory.domains, question.command.sources
    [model] = envelopes.models_of(question.theory.diagram, domains, 1, seed)
    envelopes.compare(question, found, model, timeout)
    for end in found.lower + found.upper:
        spelled = in_entries(end, sources, domains)
        assert determined(core_term(ground(spelled, domains)), core_sources(sources, domains))
        assert evaluate(model, spelled) == evaluate(model, end)
    _, listing = asked(f"{graph}; constraints from {listed}")
    assert all(holds(model, formula) for (formula,) in listing.items)


@pytest.mark.parametrize(
    "sources", ["P(S | Z), P(X, Y | Z, S=1)", "P(Z), P(S), P(Z, X, Y | S=1)", "P(Z), P(Z, X, Y, S=1)"]
)
def test_a_selected_sample_of_known_size_is_a_part_of_a_table(sources):
    theory = f"graph Z -> X -> Y -> S; latent U -> X, Y, S; bound {EFFECT} from"
    (_, found), (_, direct) = asked(f"{theory} {sources}"), asked(f"{theory} P(X, Y, S=1 | Z)")
    assert found.verdict == "sharp" and len(found.lower) == 10
    assert (found.lower, found.upper) == (direct.lower, direct.upper)


def test_the_trimming_bounds_of_a_trial_with_attrition():
    _, found = asked(
        "graph X -> Y -> S, X -> S, Y <-> S; assume P(S_{X=1} >= S_{X=0}) = 1\n"
        "bound E[Y_{X=1} | S_{X=0}=1, S_{X=1}=1] from P(S | X), P(Y | X, S=1)"
    )
    assert found.verdict == "sharp"
    assert set(map(text, found.upper)) == {"1", "P(Y=1, S=1 | X=1) / P(S=1 | X=0)"}


def test_an_estimand_is_bounded_from_the_margins():
    _, found = asked("graph X -> Y; bound P(Y_{X=1}=1) from P(X), P(Y)")
    assert set(map(text, found.lower)) == {"0", "(P(Y=1) - P(X=0)) / P(X=1)"}
    assert set(map(text, found.upper)) == {"1", "P(Y=1) / P(X=1)"}


def test_less_confounding_never_gives_wider_bounds():
    _, found = asked(f"graph X -> Y -> S; bound {EFFECT} from P(S), P(X, Y | S=1)")
    assert found.verdict == "outer"
    assert list(map(text, found.upper)) == ["1 - P(X=0, Y=1, S=1) - P(X=1, Y=0, S=1)"]


def test_bounds_from_a_case_control_study_have_a_certificate():
    question, found = asked(f"graph X -> Y, X <-> Y; bound {EFFECT} from P(Y), P(X | Y)")
    assert [theorem.claim.verdict for theorem in theorems(question, found)] == ["sharp"]


def test_a_numeric_bound_from_a_selected_sample_starts_within_the_formulas():
    graph = "graph Z -> {X, Y, S}, X -> Y -> S, X <-> Y"
    question, found = asked(f"{graph}; bound {EFFECT} from P(S), P(Z, X, Y | S=1)")
    [model] = envelopes.models_of(question.theory.diagram, question.theory.domains, 1)
    tables = tuple(envelopes.data_of(model, source) for source in question.command.sources)
    with budget.within(steps=600_000):
        numeric = answer_bound(
            Question(Bound(question.command.term), replace(question.theory, assumptions=tables)), Options()
        )
    assert -1 < evaluate(model, *found.lower) <= numeric.lower
    assert numeric.upper <= evaluate(model, *found.upper) < 1


WHOLE = "graph Z -> X -> Y, Z -> Y, Z <-> X, X <-> Y, Z <-> Y"
INSTRUMENT, BACK_DOOR = "graph Z -> X -> Y, X <-> Y", "graph Z -> X -> Y, Z -> Y"


@pytest.mark.parametrize(
    ("graph", "assumption", "term", "verdict"),
    [
        (INSTRUMENT, "{Y_{X=0}, Y_{X=1}} _||_ Z", EFFECT, "sharp"),
        (INSTRUMENT, "Z _||_ Y_x", "P(Y_{X=1}=1)", "sharp"),
        (BACK_DOOR, "Y_x _||_ X | Z", EFFECT, "sharp"),
        (BACK_DOOR, "Y_x _||_ X | Z", "E[Y_{X=1} - Y_{X=0} | X=1]", "sharp"),
        (BACK_DOOR, "Y_x _||_ X | Z", "P(Y_{X=1}=1, Y_{X=0}=0)", "outer"),
        (WHOLE, "E[Y_x | X=1] >= E[Y_x | X=0]", EFFECT, "outer"),
        (WHOLE, "E[Y_x | Z=1] >= E[Y_x | Z=0]", "E[Y_{X=1}]", "outer"),
        (WHOLE, "E[Y_{X=1} | Z=1] >= E[Y_{X=1} | Z=0] and P(Y_{X=1}=1) >= 1/3", "E[Y_{X=1}]", "outer"),
        (
            WHOLE,
            "E[Y_{X=1} | Z=1] >= E[Y_{X=1} | Z=0]; assume E[Y_{X=0} | X=1] >= E[Y_{X=0} | X=0]",
            EFFECT,
            "outer",
        ),
        (WHOLE, "P(X=1) > 0", "P(Y_{X=1}=1) / P(Y_{X=0}=1)", "outer"),
        (WHOLE, "P(X=1) > 0", f"1 - 2 * abs({EFFECT})", "outer"),
        (WHOLE, "P(X=1) > 0", f"{EFFECT} / P(Y_{{X=0}}=1)", "outer"),
        (WHOLE, "P(X=1) > 0", "min(P(Y_{X=1}=1), P(Y_{X=0}=1)) - max(P(Y_{X=1}=0), P(Y=1))", "outer"),
    ],
)
def test_strata_and_parts_agree_with_the_numeric_engine(graph, assumption, term, verdict, count=12):
    question, found = asked(f"var Z, X, Y; assume {assumption}; bound {term} from P(Z, X, Y)")
    diagram = load(f"{graph}; components").questions[0].theory.diagram
    said = [closure(each.formula, question.theory.domains) for each in question.theory.assumptions]
    models = envelopes.models_of(diagram, question.theory.domains, count)
    models = [model for model in models if all(holds(model, formula) for formula in said)]
    assert found.verdict == verdict and not all(map(is_constant, found.lower + found.upper))
    envelopes.compare(question, found, models[0], 2 if verdict == "sharp" else 0.1)
    for model in models:
        lower, upper = ([evaluate(model, end) for end in ends] for ends in (found.lower, found.upper))
        assert max(lower) <= evaluate(model, question.command.term) <= min(upper)


def test_monotone_selection_bounds_the_effect_by_the_association():
    _, found = asked(f"var X, Y; assume E[Y_x | X=1] >= E[Y_x | X=0]; bound {EFFECT} from P(X, Y)")
    assert list(map(text, found.upper)) == ["P(Y=1 | X=1) - P(Y=1 | X=0)"]


def test_no_bound_needs_a_stratum_that_the_theory_rules_out():
    _, found = asked(
        "var Z, X, Y; assume P(Z=0, X=1) = 0; assume Y_x _||_ X | Z; bound P(Y_{X=1}=1) from P(Z, X, Y)"
    )
    assert found.verdict == "outer" and not found.provisos


def test_an_estimand_that_divides_by_a_complement_has_a_certificate():
    odds = "P(Y=1 | X=1) * (1 - P(Y=1 | X=0)) / ((1 - P(Y=1 | X=1)) * P(Y=1 | X=0))"
    question, found = asked(f"graph X -> Y -> S; identify {odds} from P(X, Y | S=1)")
    assert [theorem.claim.verdict for theorem in theorems(question, found)] == ["identifiable"]
