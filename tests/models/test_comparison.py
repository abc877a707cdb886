"""Agreement on a layer, decided piece by piece, against the whole theories of both models."""

import itertools
import random
from collections import Counter

import pytest

from pchlogic.models.hierarchy import comparison
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.rivals import interventional_rivals, observational_rivals
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.syntax.layers import layer
from tests.support import naive
from tests.support.neighbours import neighbours


def near_models(rng, model):
    """Models that differ from this one a little, and perhaps on no layer."""
    for rivals in (observational_rivals, interventional_rivals):
        yield from (rival for rival, _ in itertools.islice(rivals(model), 1))
    yield from neighbours(rng, model)


@pytest.mark.parametrize("small", [1, 4096])
def test_disagreement_is_a_difference_of_theories(small, monkeypatch):
    monkeypatch.setattr(comparison, "_SMALL", small)
    rng, verdicts = random.Random(small), Counter()
    for _ in range(14):
        domains = naive.random_domains(rng, "XYZ"[: rng.choice([2, 2, 3])], (2, 2, 2, 3))
        if len(domains) == 3:
            model = naive.random_model(rng, domains, units=3)
        else:
            model = naive.random_model_of(rng, naive.random_diagram(rng, domains, arcs=0.6), domains)
        theories = {level: naive.layer_theory(model, level) for level in (1, 2, 3)}
        for other, level in itertools.product(near_models(rng, model), theories):
            clue = disagreement(model, other, level)
            verdicts[level, clue is None] += 1
            assert (clue is None) == (theories[level] == naive.layer_theory(other, level))
            if clue is not None:
                term = separating_term(model, other, clue)
                assert layer(term) <= level and naive.evaluate(model, term) != naive.evaluate(other, term)
    assert len(verdicts) == 6
