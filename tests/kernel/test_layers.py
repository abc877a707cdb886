"""What goes by form, and the product of theories, against the values in random models."""

import itertools
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.kernel.agreement import agree_on
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Comparison, Exogenous, Lookup, Outcome, Parameter, Product, Sum
from pchlogic.kernel.layers import determined, positive
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.product import about, obligation, qualified
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Distribution, Range
from pchlogic.kernel.valuation import NUMBERS, Valuation
from pchlogic.models import scm as surface
from pchlogic.models.elaboration import core_model, core_term, core_theory
from pchlogic.syntax import tree
from pchlogic.syntax.ground import ground
from pchlogic.syntax.parser import parse
from tests.support import naive, terms
from tests.support.verdicts import posed

DOMAINS = {"X": (0, 1), "Y": (0, 1)}
TERMS = [
    "P(X=1)", "P(Y=1)", "P(X=0, Y=1)", "P(X=1 or Y=1)", "P(X=1, X=0)", "E[X * Y]", "P(Y=1 | X=1)",
    "P(Y=1 | X=0)", "E[Y | X=1]", "P(X=1 | Y=1)", "P(Y=1) / P(X=1)", "P(X=0, Y=1) / P(X=1)",
    "P(Y=1 | X=1 or Y=1)", "P(Y_{X=1}=1)", "P(Y_{X=0}=1)", "P(X_{X=1}=0)", "E[Y_{X=1} - Y_{X=0}]",
    "E[Y_{X=1} * Y_{X=0}]", "P(Y_{X=1}=1, X=0)", "P(Y_{X=1} > Y_{X=0})", "P(Y_{X=1}=1 | X=0)",
    "P(Y_{X=1 - X}=1)", "P(Y_{X=1}=1) - P(Y=1)", "max(P(X=1), P(Y_{X=0}=1))", "P(X=1) + P(Y=0)^2",
]  # fmt: skip
ROWS = list(itertools.product((0, 1), repeat=2))


def chances(text, *settings):
    return [[parse(text.format(*at, *row), DOMAINS) for row in ROWS] for at in settings or [()]]


# Each lower, with the probabilities that it stands for.
LOWERS = {
    1: chances("P(X={}, Y={})"),
    2: chances("P(X={}, Y={})") + chances("P(Y_{{X={}}}={})"),
    (Distribution(("X", "Y")),): chances("P(X={}, Y={})"),
    (Distribution(("Y",)),): chances("P(Y={})"),
    (Distribution(("Y",), given=(("X", None),)),): chances("P(X={0}, Y={1}) / P(X={0})"),
    (Distribution(("Y",), given=(("X", 1),)),): chances("P(Y={} | X=1)"),
    (Distribution(("Y",), do=(("X", None),)),): chances("P(Y_{{X={}}}={})"),
    (Distribution(("Y",), do=(("X", 1),)),): chances("P(Y_{{X=1}}={})"),
}


def small_models():
    """Four equally likely units, each with a value of X and two responses of Y."""
    rng, kinds = random.Random(0), list(itertools.product((0, 1), repeat=3))
    noise = (surface.Noise(("U",), {(u,): Fraction(1, 4) for u in range(4)}),)
    for units in rng.sample(list(itertools.combinations_with_replacement(kinds, 4)), 120):
        x = tree.Table((tree.Outcome("U"),), {(u,): unit[0] for u, unit in enumerate(units)})
        responses = {(k, u): unit[1 + k] for u, unit in enumerate(units) for k in (0, 1)}
        y = tree.Table((tree.Outcome("X"), tree.Outcome("U")), responses)
        yield surface.Model("Small", DOMAINS, noise, {"X": x, "Y": y})


def value(model, term):
    try:
        return naive.evaluate(model, term)
    except ZeroDivisionError:
        return None


def test_what_is_determined_or_positive_by_its_form_is_so():
    models, theory, seen = list(small_models()), core_theory(load("var X, Y").theory), Counter()
    parsed = [parse(text, DOMAINS) for text in TERMS]
    values = [[value(model, term) for term in parsed] for model in models]
    for lower, groups in LOWERS.items():
        classes = {}
        for model, own in zip(models, values, strict=True):
            key = tuple(value(model, term) for group in groups for term in group)
            if isinstance(lower, int) or all(key):
                classes.setdefault(key, []).append((model, own))
        for n, term in enumerate(core_term(ground(term, DOMAINS)) for term in parsed):
            found = [{own[n] for _, own in members} for members in classes.values()]
            fixed, above = determined(term, lower), positive(term, theory, lower)
            assert not fixed or all(len(each) == 1 for each in found), (lower, TERMS[n])
            assert not above or all(x is not None and x > 0 for each in found for x in each), TERMS[n]
            seen[fixed, above] += 1
        if not isinstance(lower, int):
            (first, _), *_ = members = max(classes.values(), key=len)
            for other in models[:30]:
                wanted = any(other is model for model, _ in members)
                assert agree_on(core_model(first), core_model(other), *lower) == wanted
    assert len(seen) == 4 and min(seen.values()) > 3


def test_what_positivity_makes_positive():
    theory = core_theory(load("var X, Y; assume positive").theory)
    shown = [t for t in TERMS if positive(core_term(ground(parse(t, DOMAINS), DOMAINS)), theory, 1)]
    assert "P(Y_{X=1}=1)" in shown
    for model in (m for m in small_models() if len(naive.layer_theory(m, 1)) == 4):
        assert all(naive.evaluate(model, parse(text, DOMAINS)) > 0 for text in shown)


def side_by_side(scope, models, constant):
    """Independent models as one, under the names of the product."""
    domains, noise, mechanisms, values = {}, [], {}, {qualified(scope, None, "d"): constant}
    for n, model in enumerate(models):

        def name(old, n=n):
            return qualified(scope, n, old)

        domains |= {name(v): domain for v, domain in model.domains.items()}
        noise += (Noise(tuple(map(name, block.names)), block.masses) for block in model.noise)
        values |= {name(parameter): x for parameter, x in model.values.items()}
        for variable, table in model.mechanisms.items():
            inputs = (
                Outcome(name(x.variable)) if isinstance(x, Outcome) else Exogenous(name(x.name))
                for x in table.operands
            )
            mechanisms[name(variable)] = Lookup(tuple(inputs), table.rows)
    return Scm(domains, tuple(noise), mechanisms, values)


def test_any_models_of_some_theories_are_a_model_of_their_product():
    drawn = (next(posed(seed)) for seed in range(36))
    members = [(question.theory, models[0]) for _, question, models in drawn if models]
    assert len(members) > 20
    rng, constant = random.Random(0), Fraction(2, 7)
    for (one, first), (other, second) in itertools.pairwise(members):
        written = naive.random_model(rng, DOMAINS)
        scope = Scope((core_theory(one), core_theory(other), core_model(written)), (Range("d", 0, 1),))
        parts, wanted = [Parameter("d", None)], constant
        for n, model in enumerate((first, second, written)):
            variable = rng.choice(list(model.domains))
            outcome = tree.Outcome(variable, terms.random_outcome(rng, model.domains).settings)
            term = tree.Prob(tree.Compare("=", outcome, tree.Const(model.domains[variable][0])))
            parts.append(Product((10**n, about(core_term(ground(term, model.domains)), n))))
            wanted += 10**n * naive.evaluate(model, term)
        task = obligation(scope, Comparison("=", Sum(tuple(parts)), wanted))
        whole = side_by_side(scope, [core_model(first), core_model(second)], constant)
        require_member(whole, task.theory, NUMBERS)
        assert Valuation([whole]).truth(task.goal)
        assert not Valuation([replace(whole, values={**whole.values, ".d": 0})]).truth(task.goal)
