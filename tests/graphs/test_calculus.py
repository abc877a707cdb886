"""The checker of derivations accepts no false step, and accepts every derivation that is printed."""

import itertools
import random
from dataclasses import replace

import pytest

from pchlogic.documents.loader import load
from pchlogic.graphs.calculus.derivations import derivation
from pchlogic.graphs.calculus.effects import Underivable
from pchlogic.graphs.calculus.steps import Calculus
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Outcome,
    Prob,
    Symbol,
    conjunction,
    rebuild,
    variables,
    walk,
)
from tests.support import naive, paths
from tests.support.terms import random_outcome


def symbol(variable):
    return Symbol(variable, variable.lower())


def effect(outcomes, done, seen):
    events = (conjunction(Compare("=", Outcome(v), symbol(v)) for v in nodes) for nodes in (outcomes, seen))
    return Prob(next(events), next(events) if seen else None, tuple((v, symbol(v)) for v in done))


def agree(rng, model, first, second):
    """At some values of the free symbols, wherever both are defined."""
    symbols = free_symbols(Apply("+", (first, second)))
    for _ in range(2):
        binding = {each: rng.choice(model.domains[each.variable]) for each in symbols}
        try:
            if evaluate(model, first, binding) != evaluate(model, second, binding):
                return False
        except Undefined:
            continue
    return True


def identifiable(diagram, outcomes, done, seen):
    """By the definition of a hedge, on all subsets, after rule 2 by the enumeration of paths."""
    for node in seen:
        rest = tuple(other for other in seen if other != node)
        if paths.separated(diagram.mutilated(done, [node]), outcomes, [node], done + rest):
            return identifiable(diagram, outcomes, (*done, node), rest)
    relevant = set(diagram.mutilated(into=done).ancestors(outcomes + seen)) - set(done)
    return not any(
        set(inner) < set(outer)
        and len(diagram.districts(outer)) == 1
        and len(diagram.induced(outer).ancestors(inner)) == len(outer)
        for inner in diagram.districts(relevant)
        for outer in paths.subsets(diagram.nodes)
    )


def derivations(count, nodes, seed=0):
    """Each with its checker and a positive model. Where there is none, the effect is not identifiable."""
    for diagram, rng in [*paths.diagrams(count, nodes, seed), *paths.tangles(count, nodes, seed)]:
        query = paths.roles(rng, diagram.nodes, (1, 1, 2), (1, 1, 2), (0, 0, 1, 2))
        if rng.random() < 0.6:
            query = [diagram.order[-1:], *paths.roles(rng, diagram.order[:-1], (1, 1, 2), (0, 0, 1))]
        domains = dict.fromkeys(diagram.nodes, (0, 1))
        try:
            lines = list(derivation(Calculus(diagram, domains), effect(*query)))
        except Underivable:
            assert not identifiable(diagram, *query)
            continue
        yield (
            Calculus(diagram, domains),
            lines,
            naive.random_model_of(rng, diagram, domains, positive=True),
            rng,
        )


def check_derivation(calculus, lines, model, rng):
    assert not any(node.do for node in walk(lines[-1]) if isinstance(node, Prob))
    assert agree(rng, model, lines[0], lines[-1])
    reread = [parse(text(line), calculus.domains) for line in lines]
    for before, after in itertools.pairwise(reread):
        assert calculus.judge(before, after).status == "licensed", (text(before), text(after))


def test_every_identifiable_effect_has_a_derivation_that_the_checker_accepts():
    lengths = []
    for case in derivations(80, "ABCDE"):
        check_derivation(*case)
        lengths.append(len(case[1]))
    assert sum(length > 4 for length in lengths) > 10


def near_miss(rng, term, nodes):
    """The term with one small slip."""
    target = rng.choice([node for node in walk(term) if isinstance(node, Prob | Bind | Symbol | Apply)])
    variable = rng.choice(nodes)

    def slip(node):
        match node:
            case Symbol(name, spelling):
                return rng.choice(
                    [Const(0), Symbol(name, spelling.rstrip("'")), Symbol(name, spelling + "'")]
                )
            case Bind(_, symbols, body):
                fewer = replace(node, symbols=symbols[1:]) if symbols[1:] else body
                return rng.choice(
                    [fewer, replace(node, symbols=tuple(dict.fromkeys([*symbols, symbol(variable)])))]
                )
            case Apply(operator, operands):
                return rng.choice([operands[0], Apply(operator, operands[::-1]), Apply("/", operands[:2])])
        tests = node.given.operands if isinstance(node.given, Connective) else [node.given] * bool(node.given)
        seen = [test for test in tests if test.left.variable != variable]
        done = [pair for pair in node.do if pair[0] != variable]
        role = rng.randrange(3)
        seen += [Compare("=", Outcome(variable), symbol(variable))] * (role == 1)
        done += [(variable, symbol(variable))] * (role == 2)
        return Prob(node.event, conjunction(seen) if seen else None, tuple(done))

    slips = [slip(target)]

    def change(node):
        return slips.pop() if node is target and slips else rebuild(node, change)

    return change(term)


def check_near_misses(calculus, lines, model, rng):
    statuses = []
    for before, after in [
        *itertools.pairwise(lines),
        *zip(lines, lines[2:], strict=False),
        (lines[0], lines[-1]),
    ]:
        for _ in range(2):
            slipped = near_miss(rng, after, calculus.diagram.nodes)
            statuses.append(calculus.judge(before, slipped).status)
            if statuses[-1] == "licensed":
                assert agree(rng, model, before, slipped), (text(before), text(slipped))
    return statuses


def test_no_false_step_is_licensed():
    statuses = [status for case in derivations(25, "ABCD", seed=1) for status in check_near_misses(*case)]
    assert all(statuses.count(status) > 10 for status in ("licensed", "forbidden", "unclear"))


def check_counterfactual_steps(diagram, rng):
    domains = dict.fromkeys(diagram.nodes, (0, 1))
    model, calculus = naive.random_model_of(rng, diagram, domains, positive=True), Calculus(diagram, domains)
    licensed = 0
    for _ in range(10):
        events = [
            Compare("=", random_outcome(rng, domains, rng.choice([0, 1, 1, 2])), Const(rng.randrange(2)))
            for _ in range(3)
        ]
        before = Prob(events[0], conjunction(events[1:]))
        changed = rng.randrange(3)
        outcome = events[changed].left
        events[changed] = replace(events[changed], left=replace(outcome, settings=outcome.settings[1:]))
        for after in (Prob(events[0], events[1]), Prob(events[0], conjunction(events[1:]))):
            if after != before and calculus.judge(before, after).status == "licensed":
                licensed += 1
                assert agree(rng, model, before, after), (text(before), text(after))
    return licensed


def test_no_false_step_on_potential_outcomes_is_licensed():
    assert sum(check_counterfactual_steps(*case) for case in paths.diagrams(30, "ABCD")) > 100


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ("P(y | x) = P(x | y) P(y) / P(x)", "licensed"),
        ("P(y) = sum_{x, z} P(y | x, z) P(z | x) P(x)", "licensed"),
        ("sum_z sum_w P(y | z, w) P(z) P(w) = sum_{w'} P(w') sum_{z'} P(z') P(y | w', z')", "licensed"),
        ("sum_z (E[Y | X=1, z] - E[Y | X=0, z]) P(z) = E[Y | do(X=1)] - E[Y | do(X=0)]", "unclear"),
        (
            "sum_z (P(y | X=1, z) - P(y | z)) P(z) = sum_z P(y | X=1, z) P(z) - P(y)",
            "licensed",
        ),
        ("E[Y_{X=1} - Y_{X=0}] = E[Y | do(X=1)] - E[Y | do(X=0)]", "licensed"),
        ("E[Y | do(x), z] = E[Y | x, z]", "licensed"),
        ("P(Y > 0 | do(x), z) = P(Y > 0 | x, z)", "licensed"),
        ("P(y | do(x), z) P(z | do(x)) = P(z) P(y | z, x)", "licensed"),
        ("P(y | do(x)) = sum_z P(y | x, z) P(z)", "licensed"),
        ("P(y | do(x), z, w) = P(y | x, z)", "licensed"),
        ("P(z, w) = P(z) P(w)", "licensed"),
        ("P(y_x | x) = P(y | x)", "licensed"),
        ("P(y_x | z) = P(y | do(x), z)", "licensed"),
        ("P(y_x | x', z) = P(y_x | z)", "licensed"),
        ("P(y_x | x') = P(y | x')", "unclear"),
        ("P(y_x | x') = P(y_x)", "forbidden"),
        ("P(y | do(x)) = P(y | x)", "forbidden"),
        ("P(y | do(x), z) = P(y | x', z)", "unclear"),
        ("P(y | do(x)) = sum_z P(y | x, z) P(z | x)", "unclear"),
        ("sum_z P(y | z) = P(y)", "unclear"),
        ("sum_z P(z) P(z) = 1", "unclear"),
        ("sum_x P(X_x = x) = 1", "unclear"),
        ("sum_w P(y) = P(y)", "unclear"),
        ("sum_{x, x'} P(y | x) P(x') P(z | x) = sum_{x, x'} P(y | x) P(x') P(z | x')", "unclear"),
    ],
)
def test_steps_as_people_write_them(step, status):
    theory = load("graph Z -> X -> Y, Z -> Y, W -> X").theory
    equation = parse(step, theory.domains)
    calculus = Calculus(theory.diagram, theory.domains)
    assert calculus.judge(equation.left, equation.right).status == status
    assert calculus.judge(equation.right, equation.left).status == status


def test_districts_within_districts_are_derived_level_by_level():
    theory = load("graph A -> B -> C -> D -> X -> Y, A <-> D, A <-> Y, C <-> X, C <-> Y").theory
    lines = list(derivation(Calculus(theory.diagram, theory.domains), parse("P(y | do(x))", theory.domains)))
    rng = random.Random(0)
    model = naive.random_model_of(rng, theory.diagram, theory.domains, positive=True)
    check_derivation(Calculus(theory.diagram, theory.domains), lines, model, rng)


def test_a_long_chain_of_mediators_needs_only_one_of_them():
    theory = load(f"graph X -> {' -> '.join(f'M{index}' for index in range(1_000))} -> Y, X <-> Y").theory
    lines = list(derivation(Calculus(theory.diagram, theory.domains), parse("P(y | do(x))", theory.domains)))
    assert len(variables(lines[-1])) == 3


@pytest.mark.parametrize(
    ("graph", "steps", "last"),
    [
        ("Z -> X -> Y, Z -> Y", 2, "sum_z P(y | z, x) * P(z)"),
        ("X -> Z -> Y, X <-> Y", 5, "sum_z P(z | x) * sum_{x'} P(y | x', z) * P(x')"),
        ("W -> Z -> X -> Y, W <-> X, W <-> Y", 5, "(sum_w P(x, y | w, z) P(w)) / (sum_w P(x | w, z) P(w))"),
    ],
)
def test_textbook_graphs_get_textbook_derivations(graph, steps, last):
    theory = load(f"graph {graph}").theory
    lines = list(derivation(Calculus(theory.diagram, theory.domains), parse("P(y | do(x))", theory.domains)))
    assert (len(lines) - 1, lines[-1]) == (steps, parse(last, theory.domains))
