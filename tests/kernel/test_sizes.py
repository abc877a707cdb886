"""Proofs for every domain size: each is held against random models, and each near miss is rejected."""

from dataclasses import replace

import pytest

from pchlogic.documents.loader import load
from pchlogic.kernel import core
from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.certificate import check
from pchlogic.kernel.claims import AnySize, Claim, Premises, Proof, Scope, Verdict, Witness
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.schemas import Symbol, form, independence, outcome, require_closed
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.sizes import Coarsening, Cut, End, Name, Split, Spread
from pchlogic.kernel.theory import Theory
from pchlogic.kernel.universal import branches
from pchlogic.models.schematic import schema
from pchlogic.questions.evidence.certificates import verify
from tests.support.any_size import FORMS, audit
from tests.support.certificates import certified, problems_of, restated, witness

ANY = "var X, Y, Z in any; "
FRONT_DOOR = (
    ANY + "graph X -> Z -> Y, X <-> Y; check P(y | do(x)) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')"
)
MEDIATION = ANY + "graph X -> Z -> Y, X -> Y; check P(Y_{x, Z_{x'}} = y) = sum_z P(z | x') P(y | x, z)"
IGNORABLE = ANY + "assume Y_x _||_ X | Z; check P(y | do(x)) = sum_z P(y | x, z) P(z)"
CONTRACTION = ANY + "assume X _||_ Y | Z; assume X _||_ Z; check X _||_ Y"
ADJUSTED = ANY + "graph X -> Y, Z; assume positive; collapse P(y | do(x)) to L1"
X, Y, NEW = outcome("X"), outcome("Y"), Symbol("X", "new")


def start(text):
    (problem,) = problems_of(text)
    return branches(problem, Verdict.VALID, ())[-1]


def denial(text):
    """The branch that denies a comparison, and the number of that formula."""
    (branch,) = start(text).after(Split(len(start(text).known) - 1))
    return branch, len(branch.known) - 1


def term(text):
    (question,) = load(f"{ANY}check {text} = 0").questions
    return schema(question.command.formula.left, question.theory.domains)


def part(mean, divisor=X):
    return form("E", form("*", form("=", divisor, NEW), *mean.parts))


def test_what_is_proved_holds_at_random_sizes():
    seen = [audit(seed, steps=40_000, models=3) for seed in range(2 * len(FORMS))]
    assert 8 <= sum(count is not None for count in seen) < len(seen)
    assert sum(filter(None, seen)) >= 15


@pytest.mark.parametrize(
    ("true", "changes"),
    [
        (FRONT_DOOR, [("X <-> Y", "X <-> Y, Z <-> Y"), ("X <-> Y", "X <-> Y, X -> Y"), ("x', z", "x, z")]),
        (MEDIATION, [("check", "semantics ffrcistg; check"), ("X -> Y", "X -> Y, Z <-> Y")]),
        (IGNORABLE, [("X | Z;", "X;"), ("P(z)", "P(z | x)"), ("Y_x _||_", "Y _||_")]),
        (CONTRACTION, [("X _||_ Z", "Y _||_ Z"), ("check X _||_ Y", "check Z _||_ Y")]),
        (ADJUSTED, [("X -> Y", "X -> Y, X <-> Y"), ("assume positive", "order X, Y")]),
        ("var Y in any; check P(y) + P(y') <= 1", [("<=", "="), ("<=", ">=")]),
        ("var Y in any; check E[Y] >= P(Y != 0)", [(">=", "<=")]),
    ],
)
def test_a_proof_shows_nothing_else(true, changes):
    data = certified(true)
    assert verify(data).verdict in ("valid", "collapses")
    for old, new in changes:
        with pytest.raises(Rejected):
            check(restated(data, true.replace(old, new)))


def test_one_size_shows_no_claim_about_all():
    binary = certified("var X; check P(x) + P(x') = 1")
    with pytest.raises(Rejected, match="not about the problem"):
        verify({**binary, "problem": "var X in any; check P(x) + P(x') = 1"})
    small = certified("var X in 0..2; find P(X=0) = 1")
    with pytest.raises(Rejected, match="not about the problem"):
        verify({**small, "problem": "var X in any; find P(X=0) = 1 and P(X=3) = 0"})


def test_a_verdict_needs_every_branch_closed_and_a_model():
    (problem,) = problems_of("var X in any; assume P(X=2) > 0; check (sum_x P(x)) = 1")
    claim, steps = Claim(problem, Verdict.VALID), (Split(1), End((2,), ("X",)))
    good = Proof((witness("var X in 0..2; X := 2"),), premises=Premises(steps=steps))
    accept(claim, good)
    for bad in (
        replace(good, premises=Premises(steps=steps[:1])),
        replace(good, premises=Premises(steps=(Split(1), End((0,), ("X",))))),
        replace(good, witnesses=(witness("var X in 0..2; X := 1"),)),
        replace(good, witnesses=(witness("var X in 0..1; X := 1"),)),
    ):
        with pytest.raises(Rejected):
            accept(claim, bad)


def test_only_values_of_every_domain_get_names():
    branch, n = denial("var X in any; check P(x) > 0")
    (*_, fresh) = branch.after(Split(n))
    for where, value in ((branch, 2), (branch.after(Name("X", 1))[0], 1), (fresh, 0)):
        with pytest.raises(Rejected):
            where.after(Name("X", value))


def test_summands_must_add_up():
    branch, n = denial(ANY + "check P(Y=0) * P(Y=1) = P(Y=0) + 1")
    first, second = term("P(Y=0)"), term("P(Y=1)")
    left, right = form("*", part(first), second), form("+", part(first), form("*", part(form("E", 1)), 1))
    assert len(branch.after(Spread(n, NEW, left, right))) == 1
    for wrong in (
        (form("*", part(first), part(second)), right),
        (left, form("+", part(first), 1)),
        (form("*", part(first, Y), second), right),
        (form("*", part(first, outcome("X", [("X", 7)])), second), right),
        (form("*", part(first, outcome("X", [("Y", NEW)])), second), right),
    ):
        with pytest.raises(Rejected):
            branch.after(Spread(n, NEW, *wrong))
    equal = replace(branch, known=((branch.known[n][0], True),))
    with pytest.raises(Rejected, match="nothing of a summand"):
        equal.after(Spread(0, NEW, left, right))


def test_a_cut_presupposes_nothing_new():
    branch = start(ANY + "check P(Y=0 | X=0) = 1")
    assert len(branch.after(Cut(form("=", term("P(Y=1 | X=0)"), 0)))) == 2
    with pytest.raises(Rejected, match="undefined"):
        branch.after(Cut(form("=", term("P(Y=0 | X=1)"), 0)))


def test_entropies_need_outcomes_within_their_domains():
    stray = outcome("X", [("X", 7)])
    with pytest.raises(Rejected, match="schema is malformed"):
        require_closed(independence(((Y, stray), (X,), ())))
    triple = (X,), (Y,), ()
    for graph, follows in (("graph X, Y, Z", True), ("graph X <-> Y, Z", False)):
        branch, _ = denial(f"{ANY}{graph}; check X _||_ Y")
        step = Shannon(triple, ((1, triple),), ())
        if follows:
            assert branch.after(step) == []
        else:
            with pytest.raises(Rejected, match="not known"):
                branch.after(step)


def test_a_hidden_variable_is_no_bottleneck():
    """The values of Z that have no name are summed into a constant, and never merged into one."""
    branch, n = denial("var X, Y; var Z in any; graph X -> Z -> Y; check P(Y=1 | do(X=1)) = 1")
    small = Coarsening(branch, ("X", "Y", "Z"))
    goal = small.goal([branch.known[n]])
    assert len(small.constants) == 1
    assert not any(isinstance(node, core.Mean) for node in core.walk(goal))


@pytest.mark.parametrize(
    ("estimand", "layer"), [("P(y_x)", 1), ("P(y_x, x)", 2), ("P(Y_{X=X_{Z=0}} = y)", 2), ("P(y_x, z)", 2)]
)
def test_an_estimand_keeps_to_its_layer(estimand, layer):
    (problem,) = problems_of(f"{ANY}collapse P(y_x, x) to L{layer}")
    assert branches(problem, Verdict.COLLAPSES, [term("P(y, x)")])
    stated = term(estimand)
    with pytest.raises(Rejected, match="more than the layer"):
        branches(problem, Verdict.COLLAPSES, [stated])


def test_a_symbol_never_stands_for_the_name_of_a_variable():
    """Else X could be set outside its domain once S's one value is put in, and the rows of X add up to 0."""
    s, t = Symbol("S", "s"), Symbol("S", "t")
    scope = Scope((Theory({"X": (0,), "S": ("X",)}),))
    false = form("=", form("sum", s, form("E", 1)), 0)
    claim = Claim(AnySize(scope, (), (), "check", (false,)), Verdict.VALID)

    def row(name, value):
        return form("E", form("*", form("=", form("outcome", "X", form("set", name, 7)), value), 1))

    steps = (
        Split(0),
        Spread(1, NEW, form("sum", s, row(s, NEW)), 0),
        Spread(2, t, row(t, 0), 0),
        End((3,), None),
    )
    model = Scm(scope.theories[0].domains, (), {"X": 0, "S": "X"}, {})
    with pytest.raises(Rejected, match="a schema is malformed"):
        accept(claim, Proof((Witness((model,)),), premises=Premises(steps=steps)))


@pytest.mark.parametrize(
    ("guard", "otherwise", "layer", "cause"),
    [
        (form("or"), form("=", form("E", Y), 0), 1, "about no term"),
        (form("=", form("E", Y), 0), form("and"), 1, "about no term"),
        (form("and"), form("and"), 0, "no such layer"),
    ],
)
def test_a_collapse_says_no_more_than_is_checked(guard, otherwise, layer, cause):
    (problem,) = problems_of(ANY + "collapse P(Y_{X=0} = 1) to L1")
    (equation,) = problem.asked
    assert branches(
        replace(problem, asked=(form("if", form("and"), equation, form("and")),)), Verdict.COLLAPSES, [0]
    )
    asked = form("if", guard, equation, otherwise)
    with pytest.raises(Rejected, match=cause):
        branches(replace(problem, asked=(asked,), layer=layer), Verdict.COLLAPSES, [0])
