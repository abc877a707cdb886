"""Each pair that moves in the null space give is held to a listing of its layers, and to its theory."""

import random

from benchmarks.collapse import question
from pchlogic.documents.loader import load
from pchlogic.engines.prover.models import belongs
from pchlogic.engines.witnesses.interior import pairs
from pchlogic.models.elaboration import core_theory
from pchlogic.models.theory import Positive
from tests.support import naive


def test_pairs_belong_and_agree_below_and_differ_above():
    rng, found = random.Random(0), 0
    for lower in (1, 2) * 8:
        theory = load(question("ABC", rng)).questions[0].theory
        core = core_theory(theory)
        tries = pairs(core, lower, lower + 1, "ABC", positive=theory.says(Positive))
        if pair := next(filter(None, tries), None):
            assert all(belongs(model, core) for model in pair)
            assert naive.layer_theory(pair[0], lower) == naive.layer_theory(pair[1], lower)
            assert naive.layer_theory(pair[0], lower + 1) != naive.layer_theory(pair[1], lower + 1)
            found += 1
    assert found > 8
