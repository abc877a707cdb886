"""Markov, faithful, minimal and causal Bayesian network, against their definitions on whole tables."""

import functools
import itertools
from collections import Counter

from pchlogic.documents.loader import load
from pchlogic.graphs.independences import blanket, district
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.markov import Distributions, sound_diagram
from pchlogic.models.mechanisms import diagram_of
from tests.support import naive, paths


class Tables:
    """Conditionals, by counting units."""

    def __init__(self, model):
        self.model, self.units = model, list(naive.units(model))
        self.rows = functools.cache(self.rows)

    def rows(self, do):
        law = Counter()
        for unit, mass in self.units:
            values = naive.solve(self.model, unit, do)
            law[frozenset((variable, values[variable]) for variable in self.model.domains)] += mass
        return law

    def conditional(self, node, seen, done, values):
        def mass(nodes):
            wanted = {(v, values[v]) for v in nodes}
            rows = self.rows(tuple((v, values[v]) for v in sorted(done)))
            return sum(weight for row, weight in rows.items() if wanted <= row)

        return mass([node, *seen]) / mass(seen) if mass(seen) else None

    def equal(self, node, first, second):
        for row in itertools.product(*self.model.domains.values()):
            values = dict(zip(self.model.domains, row, strict=True))
            pair = [self.conditional(node, *shape, values) for shape in (first, second)]
            if None not in pair and pair[0] != pair[1]:
                return False
        return True

    def independent(self, xs, ys, given, done=()):
        return all(
            self.equal(x, ((*xs[:i], *ys, *given), done), ((*xs[:i], *given), done)) for i, x in enumerate(xs)
        )

    def markov(self, diagram):
        return all(
            self.independent(xs, ys, given)
            for labels in itertools.product(range(4), repeat=len(diagram.nodes))
            for xs, ys, given in [
                [[v for v, own in zip(diagram.nodes, labels, strict=True) if own == k] for k in range(3)]
            ]
            if xs and ys and xs < ys and paths.separated(diagram, xs, ys, given)
        )

    def causal(self, diagram):
        for done in paths.subsets(diagram.nodes):
            world, free = diagram.mutilated(into=done), [v for v in diagram.nodes if v not in done]
            for node, earlier in ((v, part) for v in free for part in paths.subsets(set(free) - {v})):
                context = {node, *earlier, *done}
                if set(world.ancestors(context)) != context or set(world.children[node]) & context:
                    continue
                extended = set(blanket(world, node, context)) - set(done)
                confounded = set(district(world, node, context)) - {node}
                rivals = [(earlier, done), (confounded, {*done, *extended} - confounded)]
                rivals += [(extended, done + more) for more in paths.subsets(set(free) - extended - {node})]
                if not all(self.equal(node, (extended, done), rival) for rival in rivals):
                    return False
        return True


def cases(count, variables, **chances):
    """A model, often with zeros and idle arrows, and a diagram near its own."""
    others = paths.diagrams(count, variables, seed=1, **chances)
    for (own, rng), (other, _) in zip(paths.diagrams(count, variables, arrows=0.6), others, strict=True):
        model = naive.random_model_of(rng, own, dict.fromkeys(variables, (0, 1)), positive=rng.random() < 0.3)
        thinned = Diagram(own.nodes, own.arrows[rng.randrange(2) :], own.arcs[1:] if other.arcs else ())
        yield model, rng.choice([other, thinned])


def test_markov_faithful_and_causal_follow_their_definitions():
    verdicts = Counter()
    for model, diagram in cases(60, "ABC", arrows=0.6, arcs=0.3):
        tables, distributions = Tables(model), Distributions(model)
        hidden = paths.separations(Diagram(diagram.nodes)) - paths.separations(diagram)
        for name, fault, truth in [
            ("markov", distributions.not_markov(diagram), tables.markov(diagram)),
            ("cbn", distributions.not_causal(diagram), tables.causal(diagram)),
            (
                "faithful",
                distributions.unfaithful(diagram),
                not any(tables.independent([a], [b], z) for a, b, z in hidden),
            ),
        ]:
            assert (fault is None) == truth, name
            verdicts[name, truth] += 1
            if fault and name != "faithful":
                assert naive.evaluate(model, fault.first) != naive.evaluate(model, fault.second)
    assert len(verdicts) == 6


def test_minimal_means_that_no_preferred_dag_is_markov():
    pairs = list(itertools.combinations("ABC", 2))
    dags = {
        Diagram(tuple("ABC"), tuple(tuple(sorted(edge, key=order.index)) for edge in edges))
        for order in itertools.permutations("ABC")
        for edges in paths.subsets(pairs)
    }
    shown = {dag: paths.separations(dag) for dag in dags}
    verdicts = Counter()
    for model, _ in cases(20, "ABC"):
        tables = Tables(model)
        markov = [dag for dag in dags if tables.markov(dag)]
        for dag in markov:
            truth = not any(shown[dag] < shown[other] for other in markov)
            assert (Distributions(model).not_minimal(dag) is None) == truth
            verdicts[truth] += 1
    assert len(verdicts) == 2


def test_noise_that_is_independent_only_in_pairs_gets_arcs():
    (model,) = load(
        """model Parity {
          (U, V, W) ~ {(0,0,0): 1/4, (0,1,1): 1/4, (1,0,1): 1/4, (1,1,0): 1/4}
          A := U; B := V; C := W
        }"""
    ).models.values()
    assert not diagram_of(model).arcs
    assert not Tables(model).markov(diagram_of(model))
    assert Distributions(model).not_causal(diagram_of(model)) is not None
    assert Tables(model).markov(sound_diagram(model))
