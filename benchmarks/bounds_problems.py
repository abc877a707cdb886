"""The problems of the bounds benchmark, and the requests that the peers' drivers read."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from benchmarks.harness import ROOT
from pchlogic.documents.loader import load, load_file
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.question import Bound, Question
from pchlogic.models.reals import real_of
from pchlogic.models.theory import Assumption, Data, Holds, Stratum, Theory
from pchlogic.syntax.tree import Apply, Compare, Connective, Const, Expr, Outcome, Prob, Value, number

RACE = ROOT / "tests" / "cases" / "race.pch"
EFFECT = "P(Y_{X=1}=1) - P(Y_{X=0}=1)"

Event = list[tuple[str, dict[str, Value], Value]]


def race() -> dict[str, Question]:
    document = load_file(RACE)
    return dict(zip(document.theories, document.questions, strict=True))


def instrument(values: int, term: str, seed: int) -> Question:
    return _observed(f"var Z, X, Y in 0..{values - 1}; graph Z -> X -> Y, X <-> Y; bound {term}", seed)


def chain(mediators: int, seed: int) -> Question:
    path = " -> ".join(["X", *(f"M{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:mediators]), "Y"])
    return _observed(f"graph {path}; bound P(Y_{{X=1}}=1, Y_{{X=0}}=0)", seed)


def _observed(text: str, seed: int) -> Question:
    [question] = load(text).questions
    table = Data(Distribution(tuple(question.theory.domains)), ())
    return redrawn(replace(question, theory=replace(question.theory, assumptions=(table,))), seed)


def redrawn(question: Question, seed: int) -> Question:
    """The same problem, with its observed probabilities taken from a new random model of its diagram."""
    names = tuple(question.theory.domains)
    joint = _random_joint(question.theory, random.Random(seed))

    def redraw(assumption: Assumption) -> Assumption:
        match assumption:
            case Data(Distribution(outcomes, (), ())) if len(outcomes) == len(names):
                size = math.lcm(*(mass.denominator for mass in joint.values()))
                return Data(Distribution(names), (Stratum((), (), joint, size),))
            case Holds(Compare("=", Prob(body) as term)) if not any(do for _, do, _ in _event(body)):
                wanted = [(names.index(name), value) for name, _, value in _event(body)]
                masses = (mass for row, mass in joint.items() if all(row[i] == value for i, value in wanted))
                return Holds(Compare("=", term, number(sum(masses))))
        return assumption

    theory = replace(question.theory, assumptions=tuple(map(redraw, question.theory.assumptions)))
    return Question(question.command, theory)


def _random_joint(theory: Theory, generator: random.Random) -> dict[tuple[Value, ...], Fraction]:
    """Each arc is a fair coin. Denominators are small, since one peer needs the data as records."""
    diagram = theory.diagram
    assert diagram is not None
    laws: dict[object, list[Fraction]] = {}

    def mass(node: str, row: dict[str, Any], coins: tuple[int, ...]) -> Fraction:
        read = [coin for coin, arc in zip(coins, diagram.arcs, strict=True) if node in arc]
        key = (node, *read, *(row[parent] for parent in diagram.parents[node]))
        if key not in laws:
            grains = 4 * len(theory.domains[node]) - 1
            cuts = [0, *sorted(generator.sample(range(1, grains), len(theory.domains[node]) - 1)), grains]
            laws[key] = [Fraction(b - a, grains) for a, b in itertools.pairwise(cuts)]
        return laws[key][row[node]]

    joint: Counter[tuple[Value, ...]] = Counter()
    for coins in itertools.product((0, 1), repeat=len(diagram.arcs)):
        for values in itertools.product(*theory.domains.values()):
            row = dict(zip(theory.domains, values, strict=True))
            joint[values] += math.prod(mass(node, row, coins) for node in row) / 2 ** len(coins)
    return dict(joint)


def request(question: Question) -> dict[str, Any]:
    """The problem in the form that `peers/serving.py` describes."""
    theory, diagram = question.theory, question.theory.diagram
    assert diagram is not None and isinstance(question.command, Bound)
    facts, counts = [], []
    for assumption in theory.assumptions:
        match assumption:
            case Data(Distribution(names, (), ()), (Stratum(masses=masses, size=int(size)),)):
                for row, mass in masses.items():
                    values = dict(zip(names, row, strict=True))
                    facts.append(([(name, {}, value) for name, value in values.items()], float(mass)))
                    counts.append([*(values[name] for name in diagram.order), int(mass * size)])
            case Holds(Compare("=", Prob(body, None, ()), value)):
                facts.append((_event(body), float(real_of(value))))
            case _:
                raise ValueError(f"no driver takes {assumption}")
    return {
        "values": {name: len(theory.domains[name]) for name in diagram.order},
        "arrows": diagram.arrows,
        "arcs": diagram.arcs,
        "facts": facts,
        "counts": counts,
        "objective": list(_terms(question.command.term, 1)),
    }


def _terms(term: Expr, sign: int) -> Iterator[tuple[int, Event]]:
    match term:
        case Prob(body, None, ()):
            yield sign, _event(body)
        case Apply("+" | "neg" as operator, operands):
            for operand in operands:
                yield from _terms(operand, -sign if operator == "neg" else sign)
        case _:
            raise ValueError(f"no driver takes {term}")


def _event(body: Expr) -> Event:
    match body:
        case Connective("and", parts):
            return [atom for part in parts for atom in _event(part)]
        case Compare("=", Outcome(name, settings), Const(value)):
            return [(name, {variable: setting.value for variable, setting in settings}, value)]
    raise ValueError(f"no driver takes {body}")
