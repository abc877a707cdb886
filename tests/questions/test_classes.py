"""Classes of diagrams, against all the diagrams on four nodes."""

import copy
import itertools
import math
import random
from fractions import Fraction

import pytest

import pchlogic
from pchlogic.documents.loader import load
from pchlogic.documents.writer import diagram_text
from pchlogic.engines.hubs import HubSearch, cliques_at_hubs
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.laws import Law
from pchlogic.syntax.text import text
from tests.support.classes import (
    answer,
    classes,
    dags,
    data,
    discovered,
    edges,
    network,
    random_question,
    texts,
    whole_and_relevant,
)

NODES = ("A", "B", "C", "D")


def some_classes(count, seed, most=300):
    rng = random.Random(seed)
    for members in rng.sample([each for each in classes(NODES) if len(each) <= most], count):
        yield members, rng.choice(members), rng


def like(diagram):
    return diagram_text(diagram).replace("graph", "graph like")


def test_a_class_has_the_diagrams_with_its_separations_and_its_picture_reads_back():
    assert len(classes(NODES)) == 248
    for members, one, _ in some_classes(30, 0):
        assert discovered(NODES, like(one)) == texts(members)
        assert discovered(NODES, like(one), "assume markovian") == texts(d for d in members if not d.arcs)
        picture = answer(NODES, diagram_text(one), "pag").diagram
        assert picture == answer(NODES, like(one), "discover").diagram
        assert discovered(NODES, diagram_text(picture)) == texts(members)


def test_under_an_order_a_faithful_model_needs_a_part_of_the_diagram_that_fits_it():
    for members, one, rng in some_classes(15, 1):
        order = rng.sample(NODES, 3)
        fitting = [
            edges(d) for d in members if Diagram(NODES, (*d.arrows, *itertools.pairwise(order))).acyclic
        ]
        wanted = [d for d in members if any(part <= edges(d) for part in fitting)]
        assert discovered(NODES, like(one), "assume faithful", f"order {', '.join(order)}") == texts(wanted)


def test_data_single_out_the_class_of_their_diagram():
    for seed, (members, one, _) in enumerate(some_classes(8, 2, most=10)):
        found = discovered(NODES, "assume faithful", data(one, seed))
        assert texts([one])[0] in found and set(found) <= set(texts(members))


def truncated(dag, weights, do):
    def mass(names, row):
        return sum(
            w for other, w in weights.items() if all(other[n] == row[n] for n in map(NODES.index, names))
        )

    rows = (row for row in weights if all(row[NODES.index(v)] == x for v, x in do))
    free = [v for v in NODES if v not in dict(do)]
    return [
        math.prod(Fraction(mass((v, *dag.parents[v]), row), mass(dag.parents[v], row)) for v in free)
        for row in rows
    ]


def test_an_experiment_keeps_the_dags_whose_truncated_product_gives_it():
    rng = random.Random(3)
    for seed, true in enumerate(rng.sample(list(dags(NODES)), 10)):
        do, weights = ((rng.choice(NODES), 1),), network(true, seed)
        members = next(each for each in classes(NODES) if true in each)
        wanted = [
            d for d in members if not d.arcs and truncated(d, weights, do) == truncated(true, weights, do)
        ]
        premises = "assume markovian", "assume faithful", data(true, seed), data(true, seed, do)
        assert discovered(NODES, *premises) == texts(wanted)


def test_with_hidden_causes_an_experiment_keeps_the_diagrams_in_which_the_prover_finds_a_model():
    nodes = NODES[:3]
    true = Diagram(nodes, (("A", "B"), ("C", "B")), (("A", "B"),))
    tables = data(true, 1), data(true, 1, (("A", 1),))
    found = discovered(nodes, "assume faithful", *tables)
    assert texts([true])[0] in found
    for graph in discovered(nodes, like(true)):
        assert answer(nodes, graph, *tables, "find true").verdict == ("sat" if graph in found else "unsat")


@pytest.mark.parametrize(("likely", "possible"), [(3, True), (30, False)])
def test_a_hub_cannot_make_independent_responses_agree(likely, possible):
    # P(0, 0, 0) <= p q and P(0, 1, 1) <= (1 - p) (1 - q), so they cannot both pass 1/4.
    diagram = Diagram(("A", "B", "C"), (("A", "B"), ("A", "C")), (("A", "B"), ("A", "C")))
    domains = dict.fromkeys(diagram.nodes, (0, 1))
    rows = itertools.product((0, 1), repeat=3)
    law = Law(diagram.nodes, {(a, b, c): likely if (a, b) == (0, c) else 2 for a, b, c in rows})
    assert HubSearch(diagram, domains, cliques_at_hubs(diagram, domains), [law]).run() == possible


def test_a_bound_is_the_hull_and_a_claim_holds_in_each_member():
    for seed, (members, _, rng) in enumerate(some_classes(10, 4)):
        if 1 < len(plain := [d for d in members if not d.arcs]) < 5:
            term, table = "P({1}=1 | do({0}=1))".format(*rng.choice(plain[0].arrows)), data(plain[0], seed)
            values = [answer(NODES, diagram_text(d), table, f"bound {term}").lower for d in plain]
            premises = like(plain[0]), "assume markovian", table
            found = answer(NODES, *premises, f"bound {term}")
            assert (found.verdict, found.lower, found.upper) == ("sharp", min(values), max(values))
            verdict = answer(NODES, *premises, f"check {term} = {values[0]}").verdict
            assert verdict == ("valid" if len(set(values)) == 1 else "invalid")


def test_data_with_zeros_identify_a_term_only_if_they_fix_it_in_every_member():
    theory = pchlogic.Theory("graph X -- Y; assume markovian; data P(X, Y) {(0,0): 1, (0,1): 1}")
    assert theory.identify("P(Y=1 | do(X=0))").verdict == "identifiable"
    assert theory.identify("P(Y=1 | do(X=1))").verdict == "inconsistent"  # with X -> Y it may be anything


def test_a_union_too_large_to_list_is_answered_where_the_graph_makes_no_difference(monkeypatch):
    monkeypatch.setattr("pchlogic.questions.classes.shortcuts._STEPS", 50_000)
    theory = pchlogic.Theory("var A, B, C, D, X, Y; assume faithful")
    assert theory.check("P(x, y) <= P(y_x)").verdict == "valid"
    found = theory.bound("P(Y=1 | do(X=1))")
    assert (found.verdict, found.lower, found.upper) == ("sharp", 0, 1)


@pytest.mark.parametrize("seed", range(12))
def test_the_relevant_members_give_the_answer_of_all(monkeypatch, seed):
    whole, relevant = whole_and_relevant(monkeypatch, NODES, *random_question(seed, NODES))
    assert whole == relevant and whole[0] != "unknown"


@pytest.mark.parametrize("hidden_causes", [False, True])
def test_a_question_costs_what_its_neighbourhood_costs(hidden_causes):
    cliques = ", ".join(f"C{n} -> D{n}, C{n} -> C{n + 1}, D{n} -> C{n + 1}" for n in range(20))
    head = f"graph like {cliques}, C20 -> X <- W, X -> Y; {'' if hidden_causes else 'assume markovian'}"
    theory = pchlogic.Theory(head)
    with budget.within(steps=5_000_000):
        assert str(theory.identify("P(y | do(x))").estimand) == "P(y | x)"
        assert theory.check("P(y | do(x)) = P(y | x)").verdict == "valid"
        assert theory.identify("P(d9 | do(c9))").verdict == "unidentifiable"


def test_assumptions_may_tell_the_members_apart():
    signs = "assume P(Y=1 | do(X=1)) >= P(Y=1); assume P(X=1 | do(Y=1)) <= P(X=1)"
    found = pchlogic.Theory(f"graph X -- Y; assume markovian; {signs}").identify("P(Y=1 | do(X=1))")
    assert str(found.estimand) == "max(P(Y=1), P(X=1, Y=1) / P(X=1))"
    assert pchlogic.verify(found.certificate()).verdict == "identifiable"


@pytest.mark.parametrize(
    ("said", "verdict"),
    [("P(X_{Y=1} != X_{Y=0}) = 0", "valid"), ("P(X=1 | do(Y=1)) = P(X=1 | do(Y=0))", "invalid")],
)
def test_a_generic_claim_fails_only_around_models_that_use_their_own_arrows(said, verdict):
    theory = pchlogic.Theory(f"graph X -- Y; assume markovian; assume {said}")
    assert theory.ask("check generic P(Y=1 | do(X=1)) != P(Y=1)").verdict == verdict


def test_members_with_different_derivations():
    theory = pchlogic.Theory("graph Z -> Y, W -> Y, X -> Y, X -- Z; assume markovian")
    assert theory.ask("derive P(y | do(x))").verdict == "fails"
    assert "the term equals P(y | z, x)" in str(theory.ask("derive P(y | do(x, z))"))


@pytest.mark.parametrize(("layer", "verdict"), [("L1", "separates"), ("L2", "collapses")])
def test_a_model_with_parameters_has_rivals_in_other_members(layer, verdict):
    model = "param p in (0, 1); U ~ bernoulli(p); V ~ bernoulli(1/3); X := U; Y := X xor V"
    source = f"graph X -- Y; assume markovian; model M {{ {model}; collapse P(Y_{{X=1}}=1) to {layer} }}"
    assert pchlogic.run(source)[0].verdict == verdict


@pytest.mark.parametrize("known", ["--", "->"])
def test_the_chain_components_of_a_class_multiply(monkeypatch, known):
    nodes = tuple("ABCDFGHIJKL")
    graph = f"graph A -- B -- C -- A, C -- D, F {known} G -- H -- F, D -> I <- H, I -> J, I -> K, J -- K, L"
    found = answer(nodes, graph, "assume markovian", "discover")
    monkeypatch.setattr("pchlogic.limits.LISTED", 10)
    product = answer(nodes, graph, "assume markovian", "discover")
    assert sorted(product.items) == sorted(found.items) and product.diagram == found.diagram
    assert not isinstance(product.items, tuple) and product.items[:2] == (product.items[0], product.items[1])


def test_an_assumption_that_picks_the_members_is_not_called_needless():
    found = pchlogic.Theory("graph X o-> Y; assume markovian").check("P(y | do(x)) = P(y | x)")
    assert found.verdict == "valid" and "needs none" not in str(found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("graph A -- B -- C -- D -- A", "however the edges among A, B, C, D point"),
        ("graph A o-o B o-o C o-o D o-o A, D o-o W", "however the edges among A, B, C, D point"),
        ("graph A o-> B o-o C <-o D", "a collider that is not drawn"),
        ("graph A -> B -> C <-> A, D o-> A", "among A, B, C, an arrowhead would point at an ancestor"),
        ("graph pag { A <-> B <-> C <-> D; B -> D; C -> A }", "a path of colliders"),
        ("graph A -> B -> C -> A, D o-> A", "the graph has a cycle"),
        ("graph X o-> Q <-> B o-o Y, Q -> Y", "whether it takes B to separate X from Y"),
        ("graph A -- B o-> C", "`--` belongs to a CPDAG"),
        ("graph pag { A -- B }", "it would mean selection"),
        ("graph A o-> B, A <-> B", "two edges join A and B"),
        ("graph A o-o B; latent U -> A, B", "it has no latent"),
        ("graph like A -> B; graph B -> C", "say `like` in each statement or in none"),
        (
            "graph A -- B; assume markovian; model N { U ~ bernoulli(1/2); A := U; B := U }",
            "the model N breaks",
        ),
        (
            "graph like A -> C, B -> C; model M { U ~ bernoulli(1/2); C := U; A := C; B := 0 }",
            "no diagram of the class",
        ),
        (
            "assume faithful; model M { U ~ uniform(0..3); A := U > 1; B := U in {1, 3}; C := A xor B }",
            "faithful to none",
        ),
        ("graph A -- B; check collapses(L2, L1)", "the command `collapse` can"),
        ("graph A o-o B; swig do(A)", "this command needs one diagram"),
    ],
)
def test_what_has_no_meaning_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause.replace("(", r"\(")):
        pchlogic.run(text + "\n")


def test_like_is_still_a_name():
    assert load("graph like -> A, B\ngraph like").theory.diagram.arrows == (("like", "A"),)
    assert load("graph like o-> A").theory.like.partial == (("like", "A"),)
    assert load("graph like like -> A").theory.like.arrows == (("like", "A"),)


def test_a_picture_has_its_circles_in_every_form():
    result = pchlogic.ask("pag", graph="A -> B -> C, D -> C")
    drawn = result.to_dict()["graph"]
    assert (drawn["partial"], drawn["nondirected"]) == ([["B", "C"], ["D", "C"]], [["A", "B"]])
    assert result.graph.dot().count("odot") == result.graph.tikz().count("circle") == 4


def test_a_certificate_must_cover_the_class():
    theory = pchlogic.Theory("graph X -- Y -- Z; assume markovian")
    whole = theory.check("P(x | do(y)) >= P(x, y)").certificate()
    assert pchlogic.verify(whole).verdict == "valid" and len(whole["claims"]) == 3
    with pytest.raises(InputError, match="no claim about the diagram"):
        pchlogic.verify({**whole, "claims": whole["claims"][:2]})
    # What one member shows of all its models, or of its own pairs, says nothing of the class.
    for command in ("check P(y | do(x)) = P(y | x)", "identify P(y | do(x))"):
        own = pchlogic.Theory("graph X -> Y; assume markovian").ask(command).certificate()
        with pytest.raises(InputError, match="no claim about the diagram"):
            pchlogic.verify({**own, "problem": own["problem"].replace("->", "--")})
    pair = theory.identify("P(y | do(x))").certificate()
    assert pchlogic.verify(copy.deepcopy(pair)).verdict == "unidentifiable"
    with pytest.raises(InputError, match="belongs to no member"):
        pchlogic.verify({**pair, "problem": pair["problem"].replace("X -- Y", "X -> Y")})


def test_an_adjustment_set_of_a_class_serves_every_member():
    one, none = pchlogic.run(
        "theory A { graph like A -> X, B -> X, X -> Y, A -> Y; assume markovian; assume P(A=1) = 1/2\n"
        "adjust X to Y }\n"
        "theory B { graph like X -> Y; assume markovian; adjust X to Y }"
    )
    assert [str(item[0]) for item in one.answer.items] == ["{A}: "] and not none.answer.items


def test_a_condition_and_the_constraints_of_a_class_cover_both_directions():
    theory = "graph like X -> Y; assume markovian\n"
    (condition,) = pchlogic.run(f"{theory}when P(Y=1 | do(X=1)) = P(Y=1 | X=1)")
    (constraints,) = pchlogic.run(f"{theory}constraints from P(X, Y), P(Y | do(X))")
    ((either,),) = constraints.answer.items
    claims = [text(either), *map(text, either.operands), text(condition.answer.condition)]
    found = pchlogic.run(theory + "".join(f"check {claim}\n" for claim in claims))
    assert [each.verdict for each in found] == ["valid", "invalid", "invalid", "invalid"]
