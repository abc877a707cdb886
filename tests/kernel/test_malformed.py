"""Files that no prover would write: each is false or means nothing, and none is accepted or crashes."""

from fractions import Fraction

import pytest

from pchlogic.kernel import budget
from pchlogic.kernel.certificate import check
from pchlogic.kernel.claims import Bound, Check, Collapse, Eval, Find, Scope, Witness
from pchlogic.kernel.codec import read
from pchlogic.kernel.core import (
    FALSE,
    Choice,
    Comparison,
    Division,
    Exogenous,
    Mean,
    Outcome,
    Parameter,
    Power,
    Root,
    Sum,
    Term,
    chance,
    difference,
)
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import Ratio, expand, multiply
from pchlogic.kernel.printing import describe
from pchlogic.kernel.reals import SMALL
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Noise, Scm
from pchlogic.kernel.theory import Agrees, Distribution, Holds, Joint, Range, Theory
from pchlogic.questions.evidence.recording import written
from tests.support.certificates import certified, forged, leaf, proved, scm, with_claim, witness
from tests.support.frames import grounded, prover_of, table

X = chance([("X", 1)])
ANY = Scope((Theory({"X": (0, 1)}),))
C = Parameter("c", None)
FAMILY = Scope((scm("U ~ bernoulli(1/2); X := U"),), (Range("c"),))


def rejected(data, cause=None):
    with pytest.raises(Rejected, match=cause):
        check(data)


@pytest.mark.parametrize("key", ["witnesses", "premises", "refutations"])
@pytest.mark.parametrize("value", [None, 0, "", {}, [[]]])
def test_each_part_of_a_claim_has_its_type(key, value):
    rejected(with_claim(certified("var X; check P(X=1) <= 1"), **{key: value}))


def factor(*terms):
    return frozenset(terms)


def stated(text, *ratios, unknowns=()):
    """The signs that `encode` gives for one comparison, where unknowns 0 and 1 are P(X=1) and P(Y=1)."""
    p = prover_of("graph X, Y")
    table(p, ("X", 1)), table(p, ("Y", 1))
    for meaning in unknowns:
        p.frame.unknown(meaning)
    return p.encode(p.goal(grounded(p, text)), p.knowledge([], True), ratios).says


def test_a_factor_of_one_term_counts_with_all_its_unknowns():
    both = factor(((0, 1), 1))
    assert expand({both: 2, factor(((), 1)): 1}) == multiply(dict(both), dict(both))
    assert stated("P(X=1, Y=1) = 0", Ratio(1, {both: 1}))[0].poly == dict(both)
    with pytest.raises(Rejected, match="not as stated"):
        stated("P(X=1) > 0", Ratio(1, {both: 1}))


FIRST, SECOND, NAMED = (factor(((x,), 1)) for x in range(3))


@pytest.mark.parametrize(
    "powers",
    [
        [(FIRST, 1), (SECOND, -1), (SECOND, 1)],
        [(FIRST, 1), (FIRST, 2), (SECOND, -1)],
        [(factor(((0,), 2)), 1), (SECOND, -1)],
        [(factor(((0,), 1), ((0,), 2)), 1), (SECOND, -1)],
        [(factor(((0,), 1), ((), 0)), 1), (SECOND, -1)],
    ],
    ids=["opposite powers", "two powers", "a coefficient", "a monomial twice", "a zero"],
)
def test_a_quotient_has_one_reading(powers):
    text, ratios = "P(X=1) / P(Y=1) > 0", (Ratio(1, {SECOND: 1}), Ratio(1, {NAMED: 1}))
    good = Quotient(frozenset([(FIRST, 1), (SECOND, -1)]))
    assert stated(text, *ratios, unknowns=[good])[-1].poly == {(1, 2): 1, (0,): -1}
    with pytest.raises(Rejected, match="factor"):
        stated(text, *ratios, unknowns=[Quotient(frozenset(powers))])


def test_a_vast_power_is_given_up_at_once():
    with pytest.raises(budget.TooLarge):
        stated("P(X=1) > 0", Ratio(1, {FIRST: 10**30}))
    with pytest.raises(budget.TooLarge):
        Encoder(prover_of("var X").frame).term(Power(3, 10**30))


def only_where(test, value):
    """The value where the test holds, and undefined elsewhere."""
    return Division(value, Choice(test, 1, 0))


@pytest.mark.parametrize(
    "zero", [0, difference(1, 1), difference(Power(Root((-2, 0, 1), 1, 2), 2), 2)], ids=["0", "sum", "root"]
)
def test_an_end_is_a_number(zero):
    with pytest.raises(Rejected):
        proved(Bound(ANY, X), "outer", Sum((1, Division(0, zero))), None)
    assert proved(Bound(ANY, X), "outer", Division(0, Sum((1, zero))), None)


def test_an_end_that_reads_the_sources_is_defined_where_they_are_positive():
    (entry,) = certified("graph X -> Y, X <-> Y; bound P(Y=1 | X=1) from P(X, Y)")["claims"]
    problem, half = read(entry["claim"]["Claim"][0], Bound), Fraction(1, 2)
    with pytest.raises(Rejected):
        proved(problem, "outer", only_where(Comparison("=", chance([("Y", 1)]), 1), half), None)
    point = witness("var X, Y; X := 1; Y := 1")
    assert proved(problem, "outer", Division(0, chance([("Y", 1)])), None, witnesses=[point])


def test_an_end_that_follows_a_constant_is_not_sharp_for_being_attained_once():
    bound, at_zero = Bound(FAMILY, 0), [Witness((), {"c": 0})]
    assert proved(bound, "outer", 0, Power(C, 2))
    with pytest.raises(Rejected, match="sharp"):
        proved(bound, "sharp", 0, Power(C, 2), witnesses=at_zero)


def test_a_value_is_defined_wherever_its_term_is():
    point = Witness((), {"c": 3})
    with pytest.raises(Rejected):
        proved(Eval(FAMILY, C), "value", only_where(Comparison("=", C, 3), 3), witnesses=[point])
    assert proved(Eval(FAMILY, Division(2, C)), "value", Division(4, Sum((C, C))), witnesses=[point])


def test_a_witness_gives_numbers_to_the_constants():
    never = Check(FAMILY, Comparison(">", Division(1, Sum((1, Power(C, 2)))), 0))
    rejected(forged(never, "undefined", witnesses=[Witness((), {"c": Division(1, 0)})]))
    sometimes = Check(FAMILY, Comparison(">", Division(1, C), 0))
    assert check(forged(sometimes, "undefined", witnesses=[Witness((), {"c": 0})]))


def test_a_term_reads_no_noise():
    find = Find(ANY, Comparison("=", Mean(Exogenous("U")), 7))
    rejected(forged(find, "sat", witnesses=[witness("U ~ {7: 1}; X := U > 0")]), "noise")


@pytest.mark.parametrize("term", [Mean(Outcome("X")), Parameter("d")])
def test_no_model_has_a_negative_number(term):
    ((name, (first, _)),) = written(term).items()
    with pytest.raises(Rejected, match="no such model"):
        read({name: [first, -1]}, Term)


def test_a_model_without_mass():
    domains, noise = dict.fromkeys("XY", (0, 1)), (Noise(("U",), {(0,): 0}),)
    model = Scm(domains, noise, dict.fromkeys("XY", Exogenous("U")))
    rejected(forged(Collapse(Scope((Theory(domains, Diagram(("X", "Y"))), model)), 3, 1), "collapses"))


@pytest.mark.parametrize(
    "change", [{"version": 2.0}, {"problem": None}, {"claims": {}}, {"claims": []}, {"verdict": ["sat"]}]
)
def test_the_head_of_a_file_has_its_types(change):
    own = certified("var X; find P(X=1) = 1")
    rejected(own | change)
    rejected(with_claim(own, refutations=""))


def test_a_monomial_has_one_spelling():
    """With a = b = 1, a product of 2ab - ba kept only its last term, which refuted every goal."""
    a, b, one = {(0,): 1}, {(1,): 1}, {(): 1}
    ones, values = [Quotient(frozenset()), Quotient(factor((factor(((0,), 1)), 1)))], [[a, 1], [b, 3]]
    refutation = leaf(
        ["combine", [[one, []]], None],
        ["quotient", a, 0],
        ["quotient", b, 0],
        ["rewrite", 2, [[a, 1]]],
        ["suppose", {(0, 1): 2, (1, 0): -1}, ">"],
        ["combine", [[one, [4]]], None],
        ["rewrite", 5, values],
        ["absurd", 6],
        ["conclude", 4, 7],
        ["rewrite", 8, values],
        ["absurd", 9],
        unknowns=ones,
    )
    rejected(forged("var X; find P(X=1) = 1", "unsat", refutations=[refutation]), "step 4.*not sorted")


def coin(mass, **values):
    noise = Noise(("U",), {(0,): difference(1, mass), (1,): mass})
    return Scm({"X": (0, 1)}, (noise,), {"X": Exogenous("U")}, values)


def test_a_constant_is_not_put_for_the_infinitesimal_of_a_witness():
    q, near = Parameter("q"), Sum((Fraction(1, 2), SMALL))
    theory = Theory({"X": (0, 1)}, None, (Agrees(coin(q), 3, ("X",)),), parameters=(Range("q", 0, 1),))

    def found(relation, mass):
        problem = Find(Scope((theory,), (Range(SMALL.name),)), Comparison(relation, X, q))
        return forged(
            problem, "sat", witnesses=[Witness((coin(mass, q=near),), {SMALL.name: Fraction(1, 4)})]
        )

    rejected(found(">", Fraction(3, 4)), "breaks assumption 1")
    assert check(found("=", near))


@pytest.mark.parametrize("verdict", ["separates", "unidentifiable"])
def test_a_rival_has_the_domains_of_the_written_model(verdict):
    die = Noise(("U",), {(n,): Fraction(1, 3) for n in range(3)})
    scope = Scope((*ANY.models, Scm({"X": (0, 1, 2)}, (die,), {"X": Exogenous("U")})))
    zero = chance([("X", 0)])
    problem = Collapse(scope, (zero,), (Joint((Outcome("X"),)),))
    rejected(forged(problem, verdict, zero, witnesses=[Witness((coin(Fraction(1, 3)),))]), "other variables")


def test_a_constant_is_not_printed_as_a_layer_or_as_no_end():
    def printed(name, problem, verdict, *results):
        point = Witness((coin(1),), {name: 0})
        return list(describe(proved(problem, verdict, *results, witnesses=[point]).claim))

    layer, end = Parameter("L3", None), Parameter("infinite", None)
    collapse = Collapse(Scope(ANY.models, (Range("L3"),)), (layer,), 1)
    assert printed("L3", collapse, "collapses")[-2] == 'collapse `"L3"` to L1'
    bound = Bound(Scope(ANY.models, (Range("infinite"),)), end)
    assert printed("infinite", bound, "outer", end, None)[-1] == 'verdict: outer: `"infinite"`, infinite'


@pytest.mark.parametrize("name", ["U", "X"])
def test_a_latent_is_not_printed_as_another_or_as_a_variable(name):
    diagram = Diagram(("X", "Y"), latents=(("U", ("X",)), (name, ("Y",))))
    with pytest.raises(Rejected, match="a latent has the name"):
        Scope((Theory({"X": (0, 1), "Y": (0, 1)}, diagram),))


WITH_C = Theory({"X": (0, 1)}, parameters=(Range("c", 0, 2),))


@pytest.mark.parametrize("verdict", ["collapses", "identifiable", "sharp"])
def test_a_constant_without_a_range_does_not_pass_for_a_parameter(verdict):
    """`param c` and then `collapse c to L1` was accepted, though no layer fixes that parameter."""

    def claimed(*constants):
        scope, sources = Scope((WITH_C,), constants), (Distribution(("X",)),)
        problem, *results = {
            "collapses": [Collapse(scope, (C,), 1)],
            "identifiable": [Collapse(scope, (C,), sources), C],
            "sharp": [Bound(scope, C, (), sources), C, C],
        }[verdict]
        point = Witness((coin(Fraction(1, 2), c=1),), {each.name: 0 for each in constants})
        return proved(problem, verdict, *results, witnesses=[point])

    assert claimed(Range("c"))
    with pytest.raises(Rejected, match="no such constant"):
        claimed()


def test_the_assumptions_of_a_theory_are_printed_of_its_own_model():
    own = Parameter("c")
    second = WITH_C.assuming(Holds(Comparison("=", own, X)), Agrees(coin(own), 1, ("X",)))
    problem = Find(Scope((WITH_C, second)), Comparison("<", own, 1))
    point = Witness((coin(1, c=Fraction(1, 2)), coin(1, c=1)))
    *scope, asked, _ = describe(proved(problem, "sat", witnesses=[point]).claim)
    assert "  assume (M1.c = M1.P[(X = 1)])" in scope and "(1): M1.c}" in scope[-2]
    assert asked == "find (M0.c < 1)"


def test_an_inconsistent_bound_has_no_ends():
    assert proved(Bound(ANY, X, (FALSE,)), "inconsistent")
    with pytest.raises(Rejected, match="only an end"):
        proved(Bound(ANY, X, (FALSE,)), "inconsistent", None, None)


@pytest.mark.parametrize(
    ("variable", "setting"), [("U", ()), ("Y_x", ()), ("Y", [("U", 1)]), ("Y", [("X", 5)])]
)
def test_a_claim_names_only_its_variables_even_where_nothing_evaluates_it(variable, setting):
    """The print would say that the law of a latent, or of a counterfactual, belongs to a lower layer."""
    diagram = Diagram(("X", "Y"), (("X", "Y"),), (), (("U", ("X", "Y")),))
    scope, point = Scope((Theory({"X": (0, 1), "Y": (0, 1)}, diagram),)), witness("X := 1; Y := 0")

    def claim(term):
        return forged(Collapse(scope, (term,), 2 if setting else 1), "collapses", witnesses=[point])

    assert check(claim(X))
    rejected(claim(chance([(variable, 1)], setting)), "no such variable|outside its domain")
