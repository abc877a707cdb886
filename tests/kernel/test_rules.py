"""Each rule takes a good step, and refuses the steps that just miss."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from pchlogic.kernel.core import Every, Root
from pchlogic.kernel.encoding import FALSE
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import add, constant, multiply, scale, subtract
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import RULES, includes, refutes
from pchlogic.kernel.schemas import outcome
from pchlogic.kernel.shapes import Atom
from tests.support import naive
from tests.support.frames import Reading, grounded, prover_of, table

ONE, MINUS = constant(1), constant(-1)
RELATIONS = ("=", "!=", ">", ">=")


def refused(cause, rule, *arguments):
    with pytest.raises(Rejected, match=cause):
        rule(*arguments)


def ends(prover, fact, goal):
    return refutes(fact, prover.frame.theory, goal)


def said(fact):
    return fact.sign.poly, fact.sign.relation


def signs(prover, fact, *known):
    """All the signs of a conjunction of comparisons."""
    if isinstance(fact.says, Every):
        return [s for n in range(len(fact.says.parts)) for s in signs(prover, prover.part(fact, n), *known)]
    encoded = prover.encode(fact, prover.knowledge(known, False))
    return [prover.part(encoded, n) for n in range(len(encoded.says))]


@pytest.fixture
def p():
    return prover_of("graph X, Y")


@pytest.fixture
def x(p):
    return table(p, ("X", 1))


@pytest.fixture
def y(p):
    return table(p, ("Y", 1))


def test_every_rule_has_a_test():
    assert {rule for rule in RULES if f"test_{rule}" not in globals()} == set()


def test_a_step_keeps_its_own_copy_of_its_arguments(p, x):
    poly, facts = dict(x), [p.mean(x)]
    fact = p.combine(result=poly, terms=[(ONE, facts)])
    poly[()] = -1
    facts.append(p.suppose(x, "="))
    assert said(fact) == (x, ">=") and fact.cited == (facts[0],) and not fact.given
    assert fact.arguments == (((ONE, (facts[0],)),), x)
    refused("no fact", p.combine, [(ONE, iter(facts))], None)


def test_goal(p):
    goal, other = grounded(p, "P(X=1) > 1"), grounded(p, "P(X=1) >= 1")
    (above, *_), room = signs(p, p.goal(goal)), p.mean(subtract(ONE, table(p, ("X", 1))))
    end = p.absurd(p.combine([(ONE, [above]), (ONE, [room])], None))
    assert ends(p, end, goal) and not ends(p, end, other) and not ends(p, above, goal)
    (weak,) = signs(p, p.goal(other))
    refused("no contradiction", p.absurd, p.combine([(ONE, [weak]), (ONE, [room])], None))


def test_a_theory_does_not_include_one_of_other_variables(p):
    other = prover_of("graph A -> B").frame.theory
    assert not includes(p.frame.theory, other)


def test_assumption():
    p = prover_of("graph X, Y; assume P(X=1) >= 1/2; assume positive")
    (fact,) = signs(p, p.assumption(0))
    assert said(fact) == (add([scale(table(p, ("X", 1)), 2), MINUS]), ">=")
    assert p.assumption(1).says == Every(())
    with pytest.raises(IndexError):
        p.assumption(2)


def test_ranges():
    for interval, relations in [("(0, 1]", [">", ">="]), ("[0, 1)", [">=", ">"])]:
        p = prover_of(f"var X; param d in {interval}")
        assert [p.part(p.ranges(), n).says.relation for n in range(2)] == relations
    assert prover_of("var X; param d").ranges().says == Every(())


def test_row():
    p = prover_of("graph X -> Y; data P(X, Y) {(1, 0): 1, (1, 1): 2}")
    equation, *_ = signs(p, p.row(0, 0, (("X", 1), ("Y", 1))))
    assert said(equation) == (add([scale(table(p, ("Y", 1, {"X": 1})), 3), constant(-2)]), "=")
    refused("no mass", p.row, 0, 0, (("X", 0), ("Y", 1)))
    refused("two values", p.row, 0, 0, (("X", 1), ("X", 0)))


def test_a_row_of_a_model_is_not_positive_where_a_parameter_can_empty_it():
    p = prover_of("model M { param a in [0, 1]; U ~ bernoulli(a); X := U; Y := U }; assume agrees(M, L1)")
    fact = p.row(0, 0, (("X", 1), ("Y", 1)))
    assert isinstance(fact.says, Atom) and fact.says.relation == "="


def test_positive(p):
    refused("does not assume", p.positive, (("X", 1),))
    p = prover_of("graph X, Y; assume positive")
    assert (table(p, ("X", 1)), ">") in map(said, signs(p, p.positive((("X", 1),))))
    refused("two values", p.positive, (("X", 1), ("X", 0)))


def test_cycle():
    text = "var X, Y, Z; order X, Y"
    assert prover_of(text, precedences=[("Y", "Z"), ("Z", "X")]).cycle().says is FALSE
    refused("no cycle", prover_of(text, precedences=[("Y", "Z"), ("X", "Z")]).cycle)
    # An arrow permits and never forces, so it makes no cycle with an order.
    refused("no cycle", prover_of("graph X -> Y; order Y, X").cycle)


def test_part(p):
    assert p.part(p.goal(grounded(p, "P(X=1) > 0 and P(Y=1) = 0")), 1).says.relation == "="
    for text in ("P(X=1) > 0 or P(Y=1) = 0", "not (P(X=1) > 0 and P(Y=1) = 0)", "max(P(X=1), P(Y=1)) > 0"):
        refused("only a conjunction", p.part, p.goal(grounded(p, text)), 0)


def test_case(p):
    goal = grounded(p, "1 < 0 or P(X=1) > 0")
    refutation = p.cases(p.case(p.goal(goal), 0), [])
    assert refutation.says is FALSE and not ends(p, refutation, goal)
    refused("only a disjunction", p.case, p.goal(grounded(p, "1 < 0 and P(X=1) > 0")), 0)


def test_cases(p):
    goal = grounded(p, "1 < 0 or 2 < 0")
    either, twin = p.goal(goal), p.goal(grounded(p, "1 < 0 or P(X=1) > 0"))
    first, second, last = (p.cases(p.case(either, n), []) for n in (0, 1, -1))
    assert ends(p, p.cases(either, [first, second]), goal)
    refused("missing", p.cases, either, [first])
    refused("not refuted", p.cases, either, [first, p.case(either, 1)])
    for wrong in ([first, first], [second, first], [last, last], [p.cases(p.case(twin, 0), []), second]):
        assert not ends(p, p.cases(either, wrong), goal)


def test_suppose(p):
    assert not ends(p, p.absurd(p.suppose(ONE, "=")), grounded(p, "P(X=1) > 0"))
    refused("no such relation", p.suppose, ONE, "<")


def test_conclude(p, x):
    false = p.absurd(p.suppose(ONE, "="))
    opposites = {"=": (x, "!="), "!=": (x, "="), ">": (scale(x, -1), ">="), ">=": (scale(x, -1), ">")}
    for relation, opposite in opposites.items():
        fact = p.conclude(p.suppose(x, relation), false)
        assert said(fact) == opposite and fact.given == false.given
    supposed = p.suppose(ONE, "=")
    assert not p.conclude(supposed, p.absurd(supposed)).given
    refused("not refuted", p.conclude, supposed, supposed)
    refused("not refuted", p.conclude, p.combine([(ONE, [supposed])], None), p.absurd(supposed))


def test_knowledge(p, x, y):
    atom = p.goal(grounded(p, "P(X=1) P(Y=1) = 0"))
    for relation, left in [(">", y), ("!=", y), (">=", multiply(x, y)), ("=", {})]:
        known = p.suppose(x, relation)
        (fact,) = signs(p, atom, known)
        assert said(fact) == (left, "=") and known.given <= fact.given
    refused("sign of a polynomial", p.knowledge, [atom], False)


def test_encode(p, x, y):
    atom, gap = p.goal(grounded(p, "1 / (P(Y=1) - P(X=1)) >= 0")), subtract(y, x)
    assert list(map(said, signs(p, atom))) == [(gap, ">="), (gap, "!=")]
    assert list(map(said, signs(p, atom, p.suppose(scale(gap, -1), ">")))) == [(MINUS, ">=")]
    knowledge = p.knowledge([], False)
    refused("only a comparison", p.encode, p.goal(grounded(p, "P(X=1) > 0 or P(Y=1) > 0")), knowledge)
    refused("only a comparison", p.encode, atom, atom)
    refused("another frame", p.encode, atom, prover_of("graph X, Y").knowledge([], False))


@pytest.mark.parametrize(
    ("frame", "claim", "cause"),
    [
        ({"keep": ["Y"]}, "P(X=1) > 0", "does not keep"),
        ({"keep": ["Y"]}, "P(Y_{X=1}=1) > 0", "forbids"),
        ({"chains": {"X": [], "Y": []}}, "P(Y_{X=1}=1) > 0", "forbids"),
        ({"chains": {"X": ["X"], "Y": ["X"]}}, "P(X_{Y=1}=1) > 0", "forbids"),
        ({"chains": {"X": ["X", "Y"], "Y": ["X", "Y"]}}, "P(X=1) > 0", "not in order"),
        (
            {"chains": {"X": ["Y", "X"], "Y": ["Y", "X"]}, "precedences": [("X", "Y")]},
            "1 > 0",
            "not in order",
        ),
        ({"chains": {"X": ["Y"], "Y": ["X"]}}, "P(X=1) > 0", "overlap"),
    ],
)
def test_a_frame_reads_only_what_it_covers(frame, claim, cause):
    with pytest.raises(Rejected, match=cause):
        p = prover_of("var X, Y", **frame)
        signs(p, p.goal(grounded(p, claim)))


def test_combine(p, x, y):
    """Whatever it concludes of a sum of two terms holds wherever the premises do."""
    accepted = set()
    multipliers = (ONE, MINUS, {}, table(p, ("X", 0)), subtract(x, y))
    for first, second, m, n in itertools.product(RELATIONS, RELATIONS, multipliers, multipliers):
        a, b = p.suppose(subtract(scale(x, 2), ONE), first), p.suppose(subtract(scale(y, 2), ONE), second)
        for terms in ([(m, [a]), (n, [b])], [(m, [a, b])], [(m, [a]), (n, [])]):
            try:
                total = p.combine(terms, None).sign
            except Rejected:
                continue
            accepted.add(total.relation)
            for u, v in itertools.product([0, Fraction(1, 2), 1], repeat=2):
                reading = Reading(p.frame, None)
                reading.values = {0: u, 1: v, 2: 1 - u}
                assert reading.meets(total) or not (reading.meets(a.sign) and reading.meets(b.sign))
    assert accepted == set(RELATIONS)
    fact = p.suppose(x, ">")
    assert p.combine([(ONE, [fact])], subtract(ONE, table(p, ("X", 0)))).sign.relation == ">"
    refused("not as stated", p.combine, [(ONE, [fact])], subtract(table(p, ("X", 0)), ONE))
    refused("no sign", p.combine, [(MINUS, [fact])], None)


def test_a_parameter_is_no_multiplier():
    p = prover_of("var X; param d")
    (d,) = signs(p, p.goal(grounded(p, "d = 0")))
    refused("no sign", p.combine, [(d.sign.poly, [])], None)
    refused("single table", p.mean, d.sign.poly)


@pytest.mark.parametrize(
    ("text", "frame", "independent"),
    [
        ("graph X, Y", {}, True),
        ("graph X <-> H <-> Y", {"keep": "XY"}, True),
        ("graph X -> H <- Y", {"keep": "XY"}, True),
        ("graph X <-> Y; assume markovian", {}, True),
        ("graph X <-> Y", {}, False),
        ("latent U -> X, Y", {}, False),
        ("graph X <- H -> Y", {"keep": "XY"}, False),
        ("graph X <- H <-> Y", {"keep": "XY"}, False),
        ("graph X <- H -> Y; assume markovian", {"keep": "XY"}, False),
        ("var X, Y", {}, False),
        ("var X, Y; assume markovian", {"chains": {"X": [], "Y": []}}, False),
    ],
)
def test_only_unconfounded_tables_factor(text, frame, independent):
    p = prover_of(text, **frame)
    gap = subtract(table(p, ("X", 1), ("Y", 1)), multiply(table(p, ("X", 1)), table(p, ("Y", 1))))
    if independent:
        assert said(p.combine([], gap)) == (gap, "=")
    else:
        refused("not as stated", p.combine, [], gap)


def test_single_world_tables_alone_factor_under_ffrcistg():
    p = prover_of("graph X -> M, X -> Y; semantics ffrcistg")
    m = ("M", 1, {"X": 0})
    same, across = (
        subtract(table(p, m, y), multiply(table(p, m), table(p, y)))
        for y in (("Y", 1, {"X": 0}), ("Y", 1, {"X": 1}))
    )
    assert p.combine([], same).sign.relation == "="
    refused("not as stated", p.combine, [], across)


def test_sharpen(p, x, y):
    weak = p.suppose(x, ">=")
    assert said(p.sharpen(weak, p.suppose(scale(x, -1), "!="))) == (x, ">")
    refused("may be 0", p.sharpen, weak, p.suppose(y, "!="))
    refused("may be 0", p.sharpen, weak, weak)
    refused("may be 0", p.sharpen, p.suppose(x, "!="), p.suppose(x, "!="))


def test_divide(p, x, y):
    for relation, known in itertools.product(RELATIONS, repeat=2):
        fact, divisor = p.suppose(multiply(x, y), relation), p.suppose(x, known)
        if known == ">" or (known == "!=" and relation in ("=", "!=")):
            assert said(p.divide(fact, divisor, y)) == (y, relation)
            refused("not as stated", p.divide, fact, divisor, scale(y, -1))
        else:
            refused("not known", p.divide, fact, divisor, y)


def test_square(p, x, y):
    fact = p.square(subtract(x, y))
    assert said(fact) == (add([multiply(x, x), multiply(constant(-2), x, y), multiply(y, y)]), ">=")
    refused("no contradiction", p.absurd, p.square({}))


def test_rewrite(p, x, y):
    fact, half = p.suppose(multiply(x, x), ">"), subtract(scale(x, 2), y)
    equation = p.suppose(half, "=")
    result = p.rewrite(fact, [(x, equation)])
    assert said(result) == (scale(multiply(y, y), Fraction(1, 4)), ">") and equation.given <= result.given
    refused("only an equation", p.rewrite, fact, [(x, p.suppose(half, ">="))])


def test_absurd(p, x):
    whole = add([x, table(p, ("X", 0))])
    for (value, poly), relation in itertools.product(
        {1: whole, 0: subtract(whole, ONE), -1: MINUS}.items(), RELATIONS
    ):
        if naive.RELATIONS[relation](value, 0):
            refused("no contradiction", p.absurd, p.suppose(poly, relation))
        else:
            assert p.absurd(p.suppose(poly, relation)).says is FALSE
    refused("no contradiction", p.absurd, p.suppose(x, ">"))


def test_mean(p, x, y):
    frechet = add([table(p, ("X", 1), ("Y", 1)), ONE, scale(x, -1), scale(y, -1)])
    assert said(p.mean(frechet)) == (frechet, ">=")
    refused("some unit", p.mean, subtract(frechet, constant(Fraction(1, 10**30))))
    refused("some unit", p.mean, scale(frechet, -1))
    refused("single table", p.mean, subtract(multiply(x, x), x))


def test_impossible():
    acts = [("Y", 0, {"X": 0}), ("Y", 1, {"X": 1})]
    both = [*acts, ("X", 0, {"Y": 0}), ("X", 1, {"Y": 1})]
    p, ordered = prover_of("var X, Y"), prover_of("var X, Y", precedences=[("Y", "X")])
    assert said(p.impossible(table(p, *both))) == (table(p, *both), "=")
    assert ordered.impossible(table(ordered, *acts)).sign.relation == "="
    for entries in itertools.combinations(both, 3):
        refused("some unit", p.impossible, table(p, *entries))
    refused("single table", p.impossible, add([table(p, *both), table(p, *acts)]))
    drawn = prover_of("graph X -> Y")
    refused("with a diagram", drawn.impossible, table(drawn, *acts))


def test_entropy():
    """Contraction: X is independent of Y given Z, and of Z; so it is of Y."""
    x, y, z = ((outcome(variable),) for variable in "XYZ")
    given, first, second = (x, y, z), (x, z, ()), (x, y, ())
    proof = Shannon(second, ((1, given), (1, first)), ((1, (x, z, y)),))
    p = prover_of("var X, Y, Z")
    stated = [p.goal(grounded(p, text)) for text in ("X _||_ Y | Z", "X _||_ Z", "X _||_ Y")]
    denial = p.goal(grounded(p, "not X _||_ Y"))
    fact = p.entropy(proof, denial, stated[:2])
    assert fact.says is FALSE and fact.given == denial.given | stated[0].given | stated[1].given
    refused("not known", p.entropy, proof, denial, stated[:1])
    refused("not denied", p.entropy, proof, stated[2], stated[:2])
    refused("do not add up", p.entropy, replace(proof, slack=()), denial, stated[:2])
    converse = Shannon(given, ((1, second),), ((-1, first), (1, (x, z, y))))
    refused("negative", p.entropy, converse, p.goal(grounded(p, "not X _||_ Y | Z")), stated[2:])


def cut(p, *, shared=0, slack=0):
    """P(A=1, B=1) + P(B=1, C=1) - P(B=1) <= P(A=1) P(C=1), where A and C read different copies of W."""
    a, b, c = (("A", 1), ("B", 1), ("C", 1))
    sources = p.sources()
    names = sorted({source for each in sources.values() for source in each})
    near = tuple((name, 0) for name in names)
    far = tuple((name, int(name not in sources["B"] or shared)) for name in names)
    return [
        (1, [(table(p, a), near), (table(p, c), far)]),
        (1 - slack, [(table(p, b), near)]),
        (-1, [(table(p, a, b), near)]),
        (-1, [(table(p, b, c), far)]),
    ]


def test_inflation():
    triangle = "latent U -> A, B; latent V -> B, C; latent W -> A, C"
    p = prover_of(triangle)
    fact = p.inflation(cut(p))
    for seed in range(20):
        theory = p.frame.theory
        model = naive.random_model_of(random.Random(seed), theory.diagram, theory.domains)
        assert fact.sign.relation == ">=" and Reading(p.frame, model).meets(fact.sign)
    refused("some unit", p.inflation, cut(p, slack=Fraction(1, 100)))
    refused("some unit", p.inflation, cut(p, shared=1))
    # Three equal coins break the inequality, and each of these theories has them.
    for text in (
        "graph A <-> B <-> C <-> A",
        "latent U -> A, B, C",
        f"{triangle}; graph A <-> B <-> C <-> A",
    ):
        p = prover_of(text)
        refused("share a source", p.inflation, cut(p))
    p = prover_of(f"{triangle}; graph H -> A, H -> B, H -> C", keep="ABC")
    refused("share a source", p.inflation, cut(p))
    for text in ("var A, B, C", f"{triangle}; semantics ffrcistg"):
        refused("no independent sources", prover_of(text).inflation, [])


def test_finner():
    triangle = "latent U -> A, B; latent V -> B, C; latent W -> A, C"

    def step(p, power=2, counts=(1, 1, 1), value=1):
        parts = [(table(p, (v, value)), count) for v, count in zip("ABC", counts, strict=True)]
        return p.finner(table(p, *((v, 1) for v in "ABC")), power, parts)

    p = prover_of(triangle)
    for seed in range(3):
        model = naive.random_model_of(random.Random(seed), p.frame.theory.diagram, p.frame.theory.domains)
        assert all(Reading(p.frame, model).meets(f.sign) for f in (step(p), step(p, 3, (2, 1, 1))))
    refused("too often", step, p, 1)
    refused("too often", step, p, 2, (2, 1, 1))
    refused("out of range", step, p, 2, (3, -1, -1))
    refused("out of range", step, p, 0)
    refused("no part", step, p, 2, (1, 1, 1), 0)
    refused("too often", p.finner, table(p, ("A", 1)), 1, [(table(p, ("A", 1)), 1)] * 2)
    # Three equal coins break the inequality, and each of these theories has them.
    for text in ("graph A <-> B <-> C <-> A", "latent U -> A, B, C", f"{triangle}; graph A <-> B <-> C"):
        refused("too often", step, prover_of(text))
    refused("too often", step, prover_of(f"{triangle}; graph H -> A, H -> B, H -> C", keep="ABC"))
    refused("no independent sources", step, prover_of(f"{triangle}; semantics ffrcistg"))


def test_quotient(p, x, y):
    def named(*powers):
        return {(p.frame.unknown(Quotient(frozenset((frozenset(f.items()), n) for f, n in powers))),): 1}

    ratio, positive = named((x, 1), (y, -1)), p.suppose(y, ">")
    fact = p.quotient(ratio, positive)
    assert said(fact) == (subtract(multiply(ratio, y), x), "=") and fact.given == positive.given
    negative = named((scale(x, -2), 1), (y, -1))
    assert said(p.quotient(negative, positive)) == (add([multiply(negative, y), scale(x, 2)]), "=")
    for divisor in (p.suppose(y, ">="), p.suppose(x, ">"), p.suppose(add([x, y]), ">")):
        refused("may be 0", p.quotient, ratio, divisor)
    refused("single quotient", p.quotient, x, positive)
    refused("single quotient", p.quotient, scale(ratio, 2), positive)
    refused("twice", p.quotient, named((y, 1), (y, -1)), positive)
    refused("not whole", p.quotient, named((scale(x, Fraction(1, 2)), 1), (y, -1)), positive)


def test_root(p, x):
    def named(*root):
        return {(p.frame.unknown(Root(*root)),): 1}

    r = named((-2, 0, 1), 1, 2)
    assert [said(p.part(p.root(r), n)) for n in range(3)] == [
        (subtract(multiply(r, r), constant(2)), "="),
        (subtract(r, ONE), ">="),
        (subtract(constant(2), r), ">="),
    ]
    refused("single root", p.root, x)
    refused("does not isolate", p.root, named((1, 0, 1), 1, 2))
    refused("does not isolate", p.root, named((-2, 0, 1), 2, 3))
    refused("malformed", p.root, named((-2, 0, 1), 2, 1))


def test_vertices(p, x, y):
    walls = [[p.suppose(subtract(ONE, scale(z, 2)), ">=")] for z in (x, y)]
    bound = subtract(ONE, scale(multiply(x, y), 4))
    fact = p.vertices(bound, walls, [])
    assert said(fact) == (bound, ">=") and fact.given == walls[0][0].given | walls[1][0].given
    assert said(p.vertices(bound, walls[:1], walls[1])) == (bound, ">=")
    refused("negative at some vertex", p.vertices, subtract(bound, constant(Fraction(1, 10**30))), walls, [])
    refused("negative at some vertex", p.vertices, bound, walls[:1], [])
    refused("negative at some vertex", p.vertices, bound, walls[:1], [p.suppose(walls[1][0].sign.poly, "!=")])
    refused(
        "negative at some vertex", p.vertices, bound, walls[:1], [p.suppose(subtract(scale(y, 2), ONE), ">=")]
    )
    # This is 0 at both ends of the interval, and negative between them.
    refused("not affine", p.vertices, subtract(scale(multiply(x, x), 2), x), walls, [])
    refused("not bounded", p.vertices, bound, [[p.suppose(x, ">=")], walls[1]], [])
    refused("not a facet", p.vertices, bound, [[p.suppose(walls[0][0].sign.poly, "!=")], walls[1]], [])
    refused("not a facet", p.vertices, bound, [[p.suppose(subtract(x, multiply(x, x)), ">=")]], [])
