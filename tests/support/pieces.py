"""Seeded questions whose terms are fixed by cases, by a linear system or by a root, and their audit.

Each is about X -> Y, whose models are listed by brute force: every law of the units on a grid.
"""

import functools
import itertools
import random
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Holds
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Outcome, Table
from tests.support import naive

DOMAINS = {"X": (0, 1), "Y": (0, 1)}
UNITS = list(itertools.product((0, 1), repeat=3))  # X, and Y under each X
TYPES = [f"P(Y_{{X=0}}={a}, Y_{{X=1}}={b})" for a in (0, 1) for b in (0, 1)]
ARMS = ["P(Y_{X=0}=1)", "P(Y_{X=1}=1)"]
HIDDEN = [f"P(X={x}, Y_{{X={1 - x}}}={y})" for x in (0, 1) for y in (0, 1)]
SEEN = [f"P(X={x}, Y={y})" for x in (0, 1) for y in (0, 1)]


def random_question(seed):
    """One number is left open by the sources, and one assumption may or may not fix it."""
    rng = random.Random(f"pieces {seed}")
    if rng.random() < 0.6:
        hidden, seen, sources = TYPES, ARMS, "P(Y | do(X))"
    else:
        hidden, seen, sources = HIDDEN[:2], SEEN, "P(X, Y)"

    def known():
        a, b = rng.sample(seen, 2)
        return rng.choice([a, a, "0", f"{a} / 2", f"{a} * {b}", f"min({a}, {b})", f"max(0, {a} - {b})"])

    def equation():
        a, b = rng.sample(hidden, 2)
        left = rng.choice([a, a, a, f"{a} * {b}", f"min({a}, {b})", f"{a} - {b}", f"{a}^2", f"{a} + {a}^2"])
        return f"{left} = {known()}"

    test = f"{rng.choice(seen)} {rng.choice(('>', '>=', '='))} {rng.choice([*seen, '1/2', '1/4'])}"
    said = rng.choice(
        [
            equation(),
            f"{equation()} or {equation()}",
            f"if {test} then {equation()} else {equation()}",
            f"{equation()} and {rng.choice(hidden)} >= {rng.choice(hidden)}",
        ]
    )
    a, b = rng.sample(hidden, 2)
    term = rng.choice([a, a, f"{a} + 2 * {b}", f"max({a}, {b})", f"{a} / ({a} + {rng.choice(seen)})"])
    graph = rng.choice(["graph X -> Y, X <-> Y", "var X, Y; order X, Y"])
    return f"{graph}; assume {said}; identify {term} from {sources}"


@functools.cache
def grid(sources):
    """Positive on the sources. What neither they nor the questions read is held fixed."""
    if sources == "P(X, Y)":
        free, total = [u for u in UNITS if u[0] == 0 or u[1] == 0], 8
    else:
        free, total = [u for u in UNITS if u[0] == 0], 12
    response = Table(
        (Outcome("U"), Outcome("X")), {(n, x): u[1 + x] for n, u in enumerate(free) for x in (0, 1)}
    )
    mechanisms = {"X": Table((Outcome("U"),), {(n,): u[0] for n, u in enumerate(free)}), "Y": response}
    entries = [parse(each, DOMAINS) for each in (SEEN if sources == "P(X, Y)" else ARMS)]
    found = []
    for draws in itertools.combinations_with_replacement(range(len(free)), total):
        masses = {(n,): Fraction(draws.count(n), total) for n in set(draws)}
        model = Model("Grid", DOMAINS, (Noise(("U",), masses),), mechanisms)
        values = tuple(naive.evaluate(model, each) for each in entries)
        if all(0 < x < 1 for x in values):
            found.append((values, model))
    return found


def _value(model, expr):
    try:
        return naive.evaluate(model, expr)
    except ZeroDivisionError:
        return None


def audited(source, timeout=30):
    """The kind of answer, once the grid bears it out. Irrational pairs are left to the kernel."""
    (question,) = load(source).questions
    answer, term = ask(question, Options(timeout=timeout)).answer, question.command.term
    said = [each.formula for each in question.theory.assumptions if isinstance(each, Holds)]
    masses = (mass for model in answer.models for block in model.noise for mass in block.masses.values())
    if answer.verdict == "unidentifiable" and all(isinstance(mass, int | Fraction) for mass in masses):
        assert all(naive.evaluate(model, each) for model in answer.models for each in said)
        entries = [parse(each, DOMAINS) for each in (SEEN if source.endswith("P(X, Y)") else ARMS)]
        first, second = ([naive.evaluate(m, each) for each in (*entries, term)] for m in answer.models)
        assert first[:-1] == second[:-1] and first[-1] != second[-1]
    if answer.verdict not in ("identifiable", "inconsistent"):
        return answer.verdict
    estimand = getattr(answer, "estimand", None)
    values, solutions = {}, {}
    for seen, model in grid(source.rpartition(" from ")[2]):
        if (value := _value(model, term)) is None:
            continue
        if answer.equations and all(_value(model, each) for each in answer.equations):
            assert solutions.setdefault(seen, value) == value  # also where the assumption fails
        if all(_value(model, each) for each in said):
            assert answer.verdict == "identifiable" and values.setdefault(seen, value) == value
            assert all(naive.evaluate(model, each) for each in answer.equations)
            assert estimand is None or naive.evaluate(model, parse(text(estimand), DOMAINS)) == value
    if answer.verdict == "inconsistent":
        return answer.verdict
    return "formula" if estimand else "root" if answer.equations else "identifiable"
