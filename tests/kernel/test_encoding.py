"""What the kernel makes of a claim has the value that the naive evaluator gives it, in every frame."""

import itertools
import random
from collections import Counter

from pchlogic.documents.loader import load
from pchlogic.kernel.core import Every
from pchlogic.kernel.encoding import Encoder, Sign
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import constant, subtract, unknowns
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.theory import Order
from pchlogic.models.elaboration import core_formula, core_theory
from pchlogic.models.question import Check, Find
from pchlogic.models.quotation import quoted
from pchlogic.syntax import tree
from pchlogic.syntax.ground import closure
from pchlogic.syntax.parser import parse
from tests.support import naive
from tests.support.frames import Reading
from tests.support.verdicts import belongs, defined, posed


def frames(rng, theory, model, claim):
    """Frames that cover the model: with and without its order, hidden variables and chains."""
    order, named, theory = list(model.mechanisms), tree.variables(claim), core_theory(theory)
    yield Frame(theory, (), tuple(theory.domains), None)
    yield Frame(theory, (), named, None)
    if not theory.says(Order):
        forced = {v for node in tree.walk(claim) if isinstance(node, tree.Outcome) for v, _ in node.settings}
        chain = [v for v in order if v in forced or rng.random() < 0.5]
        yield Frame(theory, list(itertools.pairwise(order)), named, dict.fromkeys(order, chain))


def truth(formula, meets):
    found = shape(formula)
    if isinstance(found, Atom):
        return meets(found)
    return (all if isinstance(found, Every) else any)([truth(part, meets) for part in found.parts])


def knowing(rng, reading):
    """Some true signs of the unknowns so far."""
    tables = [x for x in range(len(reading.frame.meanings)) if reading.frame.table(x)]
    for x in rng.sample(tables, min(3, len(tables))):
        value = reading.unknown(x)
        yield (
            Sign({(x,): 1}, ">")
            if value and rng.random() < 0.5
            else Sign(subtract({(x,): 1}, constant(value)), "=")
        )


def assert_faithful(rng, frame, model, claim):
    reading = Reading(frame, model)

    def meets(atom):
        value = naive.evaluate(model, quoted(atom.term))
        holds = naive.RELATIONS[atom.relation](value, 0)
        for naming in (False, True):
            encoder = Encoder(frame, list(knowing(rng, reading)) * naming, naming)
            above, below = encoder.term(atom.term).sides()
            assert reading(above) / reading(below) == value
            assert all(map(reading.meets, encoder.atom(atom))) == holds
            if len(above) < 12 and all(len(frame.table(x) or ()) < 4 for x in unknowns(above)):
                normal = frame.normal(above)
                assert reading(normal) == reading(above) and frame.normal(normal) == normal
        return holds

    assert truth(core_formula(claim), meets) == naive.holds(model, claim)


def test_random_claims():
    seen = Counter()
    for seed in range(24):
        rng = random.Random(seed)
        for _, question, models in posed(seed):
            if isinstance(question.command, Check | Find):
                claim = closure(question.command.formula, question.theory.domains)
                for model in (model for model in models[:1] if defined(model, claim)):
                    assert naive.holds(model, claim) == naive.holds(model, question.command.formula)
                    for frame in frames(rng, question.theory, model, claim):
                        assert_faithful(rng, frame, model, claim)
                        seen[question.theory.diagram is None, frame.diagram is None] += 1
    assert len(seen) == 3 and min(seen.values()) > 8


def test_worlds_that_depend_on_each_other():
    text = "graph X -> M -> Y, X -> Y; semantics ffrcistg"
    (model,) = load(
        "model Crossed { U ~ bernoulli(1/3); A ~ bernoulli(1/4); B ~ bernoulli(1/5); "
        "X := U; M := if X then A else B; Y := if X then B or M and 0 else A xor M }"
    ).models.values()
    theory = load(text).theory
    assert belongs(model, theory) and not belongs(model, load(text.partition(";")[0]).theory)
    for claim in (
        "P(Y_{X=1, M_{X=0}}=1) > 0",
        "Y_{X=1} _||_ M_{X=0}",
        "P(y | do(x)) = P(y | x)",
        "Y_x _||_ X",
    ):
        formula = closure(parse(claim, theory.domains), theory.domains)
        for keep in ("XMY", tree.variables(formula)):
            assert_faithful(random.Random(0), Frame(core_theory(theory), (), keep, None), model, formula)
