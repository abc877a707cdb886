"""Relevance, what tables say of a term, and the first bounds on any, against brute force."""

import itertools
import math
import random
from fractions import Fraction

import pytest

from pchlogic import limits
from pchlogic.documents.loader import load
from pchlogic.engines.margins import Margins
from pchlogic.engines.networks.transport import cheapest
from pchlogic.engines.prover.models import belongs, value_in
from pchlogic.kernel import budget
from pchlogic.models.elaboration import core_theory
from pchlogic.models.inference import dense, elimination
from pchlogic.questions import tabled
from pchlogic.questions.answers import Options
from pchlogic.questions.bound import answer_bound
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certify, verify
from pchlogic.questions.evidence.problems import instances
from pchlogic.questions.relevance import relevant


class Network:
    """Each table has equally likely responses, so that the test can list units and shuffle the couplings."""

    UNITS = 3

    def __init__(self, seed, names="ABCD", most=3, parents=None):
        self.rng = rng = random.Random(seed)
        self.sizes = {v: rng.randint(2, most) for v in names}
        self.parents = parents or {
            v: [p for p in names[:n] if p == names[n - 1] or rng.random() < 0.4] for n, v in enumerate(names)
        }
        self.responses = {
            v: {row: [rng.randrange(self.sizes[v]) for _ in range(self.UNITS)] for row in self.rows(v)}
            for v in names
        }

    def rows(self, variable):
        return itertools.product(*(range(self.sizes[p]) for p in self.parents[variable]))

    def shuffle(self):
        for table in self.responses.values():
            for responses in table.values():
                self.rng.shuffle(responses)

    def mean(self, quantity):
        """`quantity` gets a function from settings to the values of all variables."""

        def unit(noise):
            def world(**settings):
                values = {}
                for (v, table), u in zip(self.responses.items(), noise, strict=True):
                    values[v] = settings.get(v, table[tuple(values[p] for p in self.parents[v])][u])
                return values

            return quantity(world)

        units = list(itertools.product(range(self.UNITS), repeat=len(self.sizes)))
        return Fraction(sum(map(unit, units)), len(units))

    def text(self):
        lines = [f"var {v} in 0..{size - 1}" for v, size in self.sizes.items()]
        lines.append(
            "graph " + ", ".join([*self.sizes, *(f"{p} -> {v}" for v in self.sizes for p in self.parents[v])])
        )
        for v, table in self.responses.items():
            head = f"{v} | do({', '.join(self.parents[v])})" if self.parents[v] else v
            cells = (
                f"{(x, *row) if row else x}: {own.count(x)}"
                for row, own in table.items()
                for x in sorted({*own})
            )
            lines.append(f"data P({head}) {{{', '.join(cells)}}}")
        return "\n".join(lines)


def question(theory, command):
    return load(f"{theory}\n{command}").questions[-1]


def first_range(theory, term):
    asked = question(theory, f"bound {term}")
    return Margins(asked.theory).range(*instances(asked.command.term, asked.theory))


FIXED = {
    "P(D=1)": lambda w: w()["D"] == 1,
    "P(A=0, D!=0)": lambda w: w()["A"] == 0 and w()["D"] != 0,
    "P(D=0 or C=1 | do(B=1))": lambda w: w(B=1)["D"] == 0 or w(B=1)["C"] == 1,
    "E[D_{A=1} - 2 * D_{A=0} * C_{A=0}]": lambda w: w(A=1)["D"] - 2 * w(A=0)["D"] * w(A=0)["C"],
    "P(B=0 | do(B=1))": lambda w: 0,
    "P(D_{C=1}=1, A=0)": lambda w: w(C=1)["D"] == 1 and w()["A"] == 0,
}
OPEN = {
    "P(D_{C=1}=1, D_{C=0}!=1)": lambda w: w(C=1)["D"] == 1 and w(C=0)["D"] != 1,
    "P(D_{A=1}=1, D_{A=0}!=1)": lambda w: w(A=1)["D"] == 1 and w(A=0)["D"] != 1,
    "P(D_{B=0}=0, B=1, D=1)": lambda w: w(B=0)["D"] == 0 and w()["B"] == 1 and w()["D"] == 1,
    "P(D_{A=1} > D_{A=0})": lambda w: w(A=1)["D"] > w(A=0)["D"],
    "E[-2 * (C_{A=1}=1) * (D_{A=0}=0)]": lambda w: -2 * (w(A=1)["C"] == 1) * (w(A=0)["D"] == 0),
    "E[D_{A=1, C=C_{A=0}}]": lambda w: w(A=1, C=w(A=0)["C"])["D"],
    "P(D_{A=0}=1, D_{A=1}=1, D_{B=0}=0)": lambda w: w(A=0)["D"] == w(A=1)["D"] == 1 and w(B=0)["D"] == 0,
}


@pytest.mark.parametrize("seed", range(4))
def test_the_tables_fix_each_term_of_one_world_and_enclose_the_others(seed):
    network = Network(seed)
    asked = load("\n".join([network.text(), *(f"bound {term}" for term in FIXED | OPEN)])).questions
    margins = Margins(asked[0].theory)
    assert margins.evident
    for each, (term, quantity) in zip(asked, (FIXED | OPEN).items(), strict=True):
        found = margins.range(*instances(each.command.term, each.theory))
        assert term in OPEN or (found.low == found.high and found.sharp), term
        for _ in range(4):
            network.shuffle()
            assert found.low <= network.mean(quantity) <= found.high, term


@pytest.mark.parametrize("seed", range(4))
def test_sharp_ends_are_those_that_the_prover_finds(seed):
    theory, compared = Network(seed, "ABD", 2 + seed % 2).text(), 0
    for term in ("P(D_{B=1}=1, D_{B=0}!=1)", "P(D_{A=1}=1, D_{A=0}!=1)", "1 - 2 * P(D_{B=0}=0, B=1, D=1)"):
        if (found := first_range(theory, term)).sharp:
            answer = ask(question(theory, f"bound {term}"), Options(without=["margins"])).answer
            assert (answer.verdict, answer.lower, answer.upper) == ("sharp", found.low, found.high), term
            compared += 1
    assert compared


def test_a_wide_twin_network_is_bounded_within_strata(monkeypatch):
    monkeypatch.setattr(limits, "TWIN_STATES", 0)
    theory = """graph Z -> Y, X -> Y
        data P(Z) {0: 1, 1: 1}
        data P(Y | do(X, Z)) {(1,1,0): 1, (0,0,0): 1, (0,1,1): 1, (1,0,1): 1}"""
    found = first_range(theory, "P(Y_{X=1}=1, Y_{X=0}=0)")  # each margin is 1/2
    assert (found.low, found.high) == (Fraction(1, 2), Fraction(1, 2))


def test_single_world_independences_give_no_more_than_the_margins():
    theory = """graph X -> M -> Y
        data P(M | do(X)) {(0,0): 9, (1,0): 1, (0,1): 8, (1,1): 2}
        data P(Y | do(M)) {(0,0): 1, (1,0): 1, (0,1): 1, (1,1): 1}"""
    term = "P(Y_{X=1}=1, Y_{X=0}=0)"
    assert first_range(theory, term).high == Fraction(3, 20)
    assert first_range(f"semantics ffrcistg\n{theory}", term).high == Fraction(1, 2)


def test_the_cheapest_coupling_is_the_best_matching_of_units():
    rng = random.Random(0)
    for _ in range(60):
        costs = [[rng.randint(-3, 3) for _ in range(4)] for _ in range(4)]
        rows, columns = ([rng.randrange(4) for _ in range(5)] for _ in range(2))
        best = min(
            sum(costs[i][j] for i, j in zip(rows, each, strict=True))
            for each in itertools.permutations(columns)
        )
        assert cheapest(costs, *([side.count(n) for n in range(4)] for side in (rows, columns))) == best


@pytest.mark.parametrize(("call", "worth"), [(0, 10**9), (10**9, 0)])
def test_arrays_give_the_same_sums_when_sparse_and_through_flint(monkeypatch, call, worth):
    monkeypatch.setattr(elimination, "_LONG_RUN", 0)
    monkeypatch.setattr(elimination, "_ARRAY_CELLS", 0)
    monkeypatch.setattr(dense, "_CALL", call)
    monkeypatch.setattr(dense, "_IMPORT", worth)
    rng, ranges = random.Random(1), dict.fromkeys(range(5), range(3))
    factors = [
        elimination.Potential(
            scope,
            {
                row: rng.getrandbits(2000)
                for row in itertools.product(range(3), repeat=3)
                if rng.random() < 0.6
            },
        )
        for scope in ((0, 1, 2), (1, 2, 3), (0, 3, 4), (2, 3, 4))
    ]
    expected = dict.fromkeys(zip(range(3)), 0)
    for state in itertools.product(range(3), repeat=5):
        expected[state[4:]] += math.prod(f.weights.get(tuple(state[n] for n in f.scope), 0) for f in factors)
    assert elimination.sum_product(factors, ranges, [4], 10**6) == expected


# Relevance

ROOTED = """graph A -> B -> C, A -> D
    data P(A) {0: 1, 1: 3}
    data P(B | do(A)) {(0,0): 1, (1,0): 1, (1,1): 1}
    data P(C | do(B)) {(0,0): 1, (1,0): 2, (0,1): 3, (1,1): 4}
    data P(D | do(A)) {(0,0): 1, (1,0): 1, (0,1): 1, (1,1): 2}"""


@pytest.mark.parametrize(
    ("command", "kept", "verdict"),
    [
        ("bound P(B_{A=0}=1, B_{A=1}=1)", "AB", "sharp"),
        ("bound P(d)", "AD", "sharp"),
        ("check P(B=1) = 7/8", "AB", "valid"),
        ("check sum_d P(A=1) = 3/2", "AD", "valid"),
        ("check 1 < 2", "", "valid"),
        ("check P(B=1) < 1/2", "AB", "invalid"),
        ("find P(D_{A=0}=1, D_{A=1}=0) = 1/3", "AD", "sat"),
        ("check P(A=1 | B=0, A=1) = 1", "AB", "inconsistent"),
        ("collapse P(D_{A=0}=1, D_{A=1}=0) to L2", "AD", "separates"),
        ("identify P(C=1 | do(B=1))", "ABC", "identifiable"),
    ],
)
def test_an_answer_from_the_ancestors_is_certified_for_the_whole_theory(command, kept, verdict):
    asked = question(ROOTED, command)
    assert "".join(relevant(asked).theory.domains) == kept
    answer = ask(asked).answer
    assert answer.verdict == verdict
    assert all(belongs(model, core_theory(asked.theory)) for model in answer.models)
    if verdict != "identifiable":
        assert answer.evidence in ("certificate", "witness")
        assert verify(certify(asked, answer)).verdict == verdict


@pytest.mark.parametrize(
    "elsewhere",
    [
        "assume P(C=1) = 0",
        "assume positive",
        "data P(C) {0: 1, 1: 1}",
        "data P(C | do(B=0)) {0: 1}",
        "order C, B",
    ],
)
def test_a_conflict_among_other_variables_is_not_cut_away(elsewhere):
    assert ask(question(f"{ROOTED}\n{elsewhere}", "bound P(A=1)")).answer.verdict == "inconsistent"


@pytest.mark.parametrize("formula", ["collapses(L3, L2)", "collapses(P(A=1), L1) and P(A=1) > 0"])
def test_a_claim_about_whole_layers_keeps_the_whole_theory(formula):
    answer = ask(question(ROOTED, f"find not ({formula})")).answer
    assert answer.verdict == ("sat" if "L3" in formula else "unsat")


def test_a_descendant_may_inform_the_term():
    theory = (
        "graph A -> B\ndata P(B | do(A)) {(0,0): 3, (1,0): 1, (0,1): 1, (1,1): 3}\ndata P(B) {0: 3, 1: 5}"
    )
    answer = ask(question(theory, "bound P(A=1)")).answer
    assert (answer.verdict, answer.lower, answer.upper) == ("sharp", Fraction(3, 4), Fraction(3, 4))


def test_a_large_network_is_answered_without_a_search_and_says_so():
    names = [f"V{n}" for n in range(150)]
    theory = Network(2, names, 4, {v: names[max(0, n - 2) : n] for n, v in enumerate(names)}).text()
    commands = [
        "bound P(V149=1 | do(V3=0))",
        "check P(V149=1) > 2",
        "bound P(V149=1 | V0=0, V0=1)",
        "find P(V1=0) >= 0",
    ]
    asked = load("\n".join([theory, *commands])).questions
    point, false, void, near = (ask(each) for each in asked)
    assert [work.engine for work in point.work if work.steps > 100] == ["margins"]
    assert (point.answer.verdict, point.answer.evidence, point.answer.lower) == (
        "sharp",
        "algorithm",
        point.answer.upper,
    )
    assert (false.answer.verdict, false.answer.evidence) == ("invalid", "algorithm")
    assert (void.answer.verdict, void.answer.evidence) == ("inconsistent", "algorithm")
    assert (near.answer.verdict, near.answer.evidence) == ("sat", "evaluation")
    assert list(near.answer.models[0].domains) == ["V0", "V1"]


@pytest.mark.parametrize("command", ["bound P(D_{A=0}=1, D_{A=1}=0)", "check P(B=1) < 1/2"])
def test_a_certificate_is_found_on_demand_where_the_theory_was_too_large_for_one(monkeypatch, command):
    monkeypatch.setattr(limits, "NETWORK_CELLS", 0)
    monkeypatch.setattr(tabled, "_SMALL_NETWORK", 0 if command.startswith("bound") else 100)
    asked = question(ROOTED, command)
    answer = ask(asked).answer
    assert answer.evidence in ("algorithm", "evaluation")
    assert verify(certify(asked, answer)).verdict == answer.verdict


# First bounds


def within_steps(asked, steps):
    with budget.within(steps=steps):
        return answer_bound(asked, Options())


def test_a_chain_of_many_valued_mediators_starts_within_the_margins():
    names = ["A", "M", "N", "O", "D"]
    network = Network(5, names, 6, {v: names[max(0, n - 1) : n] for n, v in enumerate(names)})
    one, other = (network.mean(lambda w, a=a: w(A=a)["D"] == 1) for a in (1, 0))
    answer = within_steps(question(network.text(), "bound P(D_{A=1}=1, D_{A=0}!=1)"), 60_000)
    assert max(0, one - other) <= answer.lower <= answer.upper <= min(one, 1 - other) < 1


def positive_law(arcs):
    """A law of A -> B -> C -> D in which a hidden coin moves both ends of each arc."""
    rng, law = random.Random(3), {}
    odds = {v: {} for v in "ABCD"}
    for *row, coins in itertools.product(*[(0, 1)] * 4, itertools.product((0, 1), repeat=len(arcs))):
        mass = 1
        for n, v in enumerate("ABCD"):
            key = (
                *row[max(0, n - 1) : n],
                *(coin for coin, arc in zip(coins, arcs, strict=True) if v in arc),
            )
            chance = odds[v].setdefault(key, rng.randint(1, 4))
            mass *= chance if row[n] else 5 - chance
        law[tuple(row)] = law.get(tuple(row), 0) + mass
    edges = ", ".join(f"{a} <-> {b}" for a, b in arcs)
    return f"graph A -> B -> C -> D, {edges}\ndata P(A, B, C, D) {law}"


def test_an_estimand_gives_the_margins_before_any_model_is_found():
    theory = positive_law(["AC", "AD"])  # the napkin
    one, other = (ask(question(theory, f"identify P(D_{{C={c}}}=1)")).answer.values[0][1] for c in (1, 0))
    found = first_range(theory, "P(D_{C=1}=1, D_{C=0}=0)")
    assert (found.low, found.high) == (max(0, one - other), min(one, 1 - other))


def test_a_bound_starts_within_that_for_cliques():
    theory, command = positive_law(["AB", "BD", "CD"]), "bound P(D_{C=1}=1) - P(D_{C=0}=1)"
    wider = ask(question(f"{theory}\ngraph A <-> C, A <-> D, B <-> C", command)).answer
    asked = question(theory, command)
    answer = within_steps(asked, 300_000)
    assert wider.verdict == "sharp" and -1 < wider.lower <= answer.lower <= answer.upper <= wider.upper
    term = instances(asked.command.term, asked.theory)[0]
    assert all(answer.lower <= value_in(model, term) <= answer.upper for model in answer.models)


def test_data_that_not_even_cliques_allow_are_a_conflict_of_the_stated_graph():
    theory = """graph Z -> X -> Y, X <-> W, W <-> Y
        data P(X, Y | Z) {(0,0,0): 9, (1,1,0): 1, (0,1,1): 9, (1,1,1): 1}"""
    answer = ask(question(theory, "bound E[Y_{X=1} - Y_{X=0}]")).answer
    assert (answer.verdict, answer.evidence) == ("inconsistent", "certificate")
    assert "X <-> Y" not in " ".join(answer.conflict)


def test_conditional_tables_need_no_law_for_their_root():
    theory = """graph X -> M -> Y
        data P(M | X) {(0,0): 1, (1,0): 1, (0,1): 1, (1,1): 3}
        data P(Y | M) {(0,0): 2, (1,0): 1, (0,1): 1, (1,1): 2}"""
    assert Margins(question(theory, "find true").theory).evident
    assert first_range(theory, "P(Y=1 | do(X=1))").low == Fraction(7, 12)
    assert not Margins(question(f"{theory}\ndata P(Y | X=1) {{0: 1, 1: 1}}", "find true").theory).evident


def test_a_selected_sample_does_not_pass_for_a_table():
    theory = "graph X -> Y -> S\ndata P(X, Y | S=1) {(0,0): 3, (0,1): 1, (1,0): 2, (1,1): 4}"
    found = first_range(theory, "P(Y=1 | do(X=1))")
    assert (found.low, found.high) == (0, 1)
