"""All diagrams on a few nodes, grouped by their separations, and exact tables to discover them from."""

import functools
import itertools
import math
import random

from pchlogic.documents.loader import load
from pchlogic.documents.writer import diagram_text
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.dispatch import ask
from tests.support import naive, paths


def edges(diagram):
    return frozenset([*diagram.arrows, *map(frozenset, diagram.arcs)])


def dags(nodes):
    pairs = list(itertools.combinations(nodes, 2))
    for choice in itertools.product(*([(), (pair,), (pair[::-1],)] for pair in pairs)):
        if (dag := Diagram(tuple(nodes), sum(choice, ()))).acyclic:
            yield dag


@functools.cache
def classes(nodes):
    """Each path of a DAG with all arcs is looked at once, and opens the diagrams that have its arcs."""
    pairs = tuple(itertools.combinations(nodes, 2))
    subsets, found = paths.subsets(pairs), {}

    @functools.cache
    def having(route, links):
        used = {
            tuple(sorted(ends))
            for ends, link in zip(itertools.pairwise(route), links, strict=True)
            if link == "<->"
        }
        return sum(1 << n for n, arcs in enumerate(subsets) if used <= set(arcs))

    for dag in dags(nodes):
        full, opened = Diagram(dag.nodes, dag.arrows, pairs), []
        for a, b in pairs:
            routes = list(paths.paths(full, [a], [b]))
            for given in paths.subsets(sorted(set(nodes) - {a, b})):
                opened.append(0)
                for route in routes:
                    if having(*route) & ~opened[-1] and paths.is_open(full, *route, given):
                        opened[-1] |= having(*route)
        for n, arcs in enumerate(subsets):
            key = tuple([mask >> n & 1 for mask in opened])
            found.setdefault(key, []).append(Diagram(dag.nodes, dag.arrows, arcs))
    return list(found.values())


def network(diagram, seed, do=()):
    """The weights of P(V) in a random positive model, with a hidden coin for each arc."""
    rng = random.Random(seed)
    parents = dict.fromkeys(diagram.arcs, ())
    parents |= {v: (*diagram.parents[v], *(arc for arc in diagram.arcs if v in arc)) for v in diagram.nodes}
    chances = {
        v: {row: rng.randint(1, 96) for row in itertools.product((0, 1), repeat=len(parents[v]))}
        for v in parents
    }
    weights, done = {}, dict(do)
    for row in itertools.product(*([done[v]] if v in done else (0, 1) for v in parents)):
        at = dict(zip(parents, row, strict=True))
        ones = {v: chances[v][tuple(at[p] for p in parents[v])] for v in parents if v not in done}
        key = tuple(at[v] for v in diagram.nodes if v not in done)
        weights[key] = weights.get(key, 0) + math.prod(w if at[v] else 97 - w for v, w in ones.items())
    return weights


def data(diagram, seed, do=()):
    rows = ", ".join(f"({', '.join(map(str, row))}): {w}" for row, w in network(diagram, seed, do).items())
    setting = f" | do({', '.join(f'{v}={x}' for v, x in do)})" if do else ""
    return f"data P({', '.join(v for v in diagram.nodes if v not in dict(do))}{setting}) {{{rows}}}"


def answer(nodes, *lines):
    (question,) = load("\n".join([f"var {', '.join(nodes)}", *lines])).questions
    return ask(question).answer


def random_question(seed, nodes):
    """A class, as its `graph` statement and its other statements, and a command."""
    rng = random.Random(f"relevance {seed}")
    dags = rng.random() < 0.5
    diagram = naive.random_diagram(rng, nodes, arrows=0.55 if dags else 0.4, arcs=0 if dags else 0.1)
    x, y, z = rng.sample(nodes, 3)
    effect, seen = f"P({y}=1 | do({x}=1))", f"P({y}=1 | {x}=1)"
    term = rng.choice(
        [
            effect,
            effect,
            f"P({y}=1 | do({x}=1, {z}=0))",
            f"P({y}=1, {z}=1 | do({x}=0))",
            f"P({y}_{{{x}=1}}=1, {x}=0)",
            f"P({y}_{{{x}=1}}=1, {z}=0)",
            f"P({y}_{{{x}=1}}=1, {y}_{{{x}=0}}=0)",
        ]
    )
    other = rng.choice([seen, f"P({y}=1)", f"P({y}=1 | {x}=1, {z}=0)", f"P({y}=1 | do({z}=0))"])
    table = f"data P({x}, {y}) {{(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 6}}"
    said = rng.choice([[], [], [], [table], [f"assume P({z}=1 | do({y}=1)) > P({z}=1)"]])
    command = rng.choice(
        [
            f"identify {term}",
            f"identify {term} from P({x}, {y}), P({y} | do({z}))",
            f"check {term} {rng.choice(('=', '<='))} {other}",
            f"bound {term} - P({y}=1)",
        ]
    )
    return (
        diagram_text(diagram).replace("graph", "graph like"),
        [*["assume markovian"] * dags, *said],
        command,
    )


def whole_and_relevant(monkeypatch, nodes, graph, said, command):
    """What is found by asking every largest member, and by asking only about what is relevant."""

    def found():
        each = answer(nodes, graph, *said, command)
        return each.verdict, getattr(each, "lower", None), getattr(each, "upper", None)

    with monkeypatch.context() as patch:
        patch.setattr("pchlogic.questions.classes.shortcuts._SMALL_STEPS", 0)
        relevant = found()
    with monkeypatch.context() as patch:
        patch.setattr("pchlogic.questions.classes.shortcuts.Shortcuts._neighbourhoods", lambda _: ())
        patch.setattr("pchlogic.questions.classes.cases.Cases._expressions", lambda *_: ())
        patch.setattr("pchlogic.questions.classes.cases.Cases._named", lambda *_: None)
        return found(), relevant


def discovered(nodes, *lines):
    found = answer(nodes, *lines, "discover")
    assert found.verdict in ("value", "inconsistent"), found
    return sorted(item for (item,) in getattr(found, "items", ()))


def texts(diagrams):
    return sorted(diagram_text(Diagram(d.nodes, tuple(sorted(d.arrows)), d.arcs)) for d in diagrams)
