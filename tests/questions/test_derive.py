"""`derive` for counterfactuals and regimes, from text to answer."""

import random
from collections import Counter

import pytest

from pchlogic.errors import InputError
from pchlogic.questions import derive
from pchlogic.syntax.text import text
from tests.support.derivations import KINDS, asked, audited, audited_slips, words

BACK_DOOR = "graph Z -> X -> Y, Z -> Y"
FRONT_DOOR = "graph X -> M -> Y, X <-> Y"
MEDIATED = "graph X -> M -> Y, X -> Y"
BOW = "graph X -> Y, X <-> Y"
POLICY = f"{BACK_DOOR}; regime Policy {{ R ~ bernoulli(1/3); X := Z xor R }}"
TRANSPORT = f"{BACK_DOOR}, Z <-> X, X <-> Y; regime Target {{ vary Z }}"
STUDIES = "from P(Z, Y | do(X)), P(Z, X, Y | do(Target))"


def answer(theory, command):
    return asked([theory], f"derive {command}")[1]


@pytest.mark.parametrize(
    ("theory", "term", "last"),
    [
        (BACK_DOOR, "P(y_x | x')", "sum_z P(z | x') * P(y | z, x)"),
        (f"{BACK_DOOR}; semantics ffrcistg", "P(y_x | x')", "sum_z P(z | x') * P(y | z, x)"),
        (FRONT_DOOR, "P(y_x | x')", "sum_m P(m | x) * P(y | x', m)"),
        (MEDIATED, "P(Y_{x, M_{x'}} = y)", "sum_m P(m | x') * P(y | x, m)"),
        (MEDIATED, "P(y | do(X -> Y := 1, X -> M := 0))", "sum_m P(m | X=0) * P(y | X=1, m)"),
        (BACK_DOOR, "P(y | do(X := Z))", "sum_z P(z) * P(y | z, X=z)"),
        (BACK_DOOR, "P(y_x, y'_x)", "0"),
        (BACK_DOOR, "P(y | do(x)) from P(Y | X, Z), P(Z)", "sum_z P(z) * P(y | z, x)"),
        (BOW, "P(y_x | x') from P(X, Y), P(Y | do(X))", "(P(y_{x}) - P(x, y)) / P(x')"),
        (TRANSPORT, f"P(y | do(Target, x)) {STUDIES}", "sum_z P(z | do(Target)) * P(y | do(x), z)"),
    ],
)
def test_textbook_terms_get_textbook_formulas(theory, term, last):
    assert text(answer(theory, term).items[-1][1]) == last


def test_steps_name_their_separations_in_the_terms_of_the_user():
    assert words(answer(TRANSPORT, f"P(y | do(Target, x)) {STUDIES}").items)[-1].endswith(
        "# rule 3, Z _||_ X without the edges into X; rule 3, Y _||_ Target | {Z, X} without the edges into X"
    )
    assert words(answer(TRANSPORT, "P(y_{Target, x} | x') = P(y_{Target, x})").explanation) == [
        "Step 1 is not licensed by independence, Y_{Target, x} _||_ X: the path Y_{Target, x} <-> X is open"
    ]
    assert words(answer(POLICY, "P(y | do(Policy))").items)[0] == "P(y | do(Policy))"


@pytest.mark.parametrize(
    ("theory", "command", "verdict"),
    [
        (BACK_DOOR, "P(y_x | x', z) = P(y_x | x, z) = P(y | x, z)", "holds"),
        (BACK_DOOR, "P(y_x | x') = sum_z P(y | x, z) P(z | x')", "holds"),
        (BACK_DOOR, "E[Y_x | x'] = sum_z E[Y_x | x', z] P(z | x') = sum_z E[Y | x, z] P(z | x')", "holds"),
        (FRONT_DOOR, "P(y_x) = sum_m P(y_x, m_x) = sum_m P(y_m, m_x) = sum_m P(y_m) P(m_x)", "holds"),
        (FRONT_DOOR, "P(y_x | m_x, x') = P(y_m | x') = P(y | m, x')", "holds"),
        (FRONT_DOOR, "P(y_m | x') = P(y_m)", "fails"),
        (MEDIATED, "P(y_{x, M_x}) = P(y_x)", "holds"),
        (MEDIATED, "P(y_{x, m} | m_{x'}) = P(y_{x, m})", "holds"),
        (f"{MEDIATED}; semantics ffrcistg", "P(y_{x, m} | m_{x'}) = P(y_{x, m})", "fails"),
        (f"{MEDIATED}; semantics ffrcistg", "P(y_{x, m} | m_x) = P(y_{x, m})", "holds"),
        (f"{MEDIATED}; semantics ffrcistg", "P(y_{x, M_{x'}})", "fails"),
        (BOW, "P(y_x, x') = P(y_x) - P(y_x, x)", "holds"),
        (f"var X in 0..2; {BOW}", "P(y_x, x') = P(y_x) - P(y_x, x)", "fails"),
        (f"var X in any; {BOW}", "P(y_x, x') = P(y_x) - P(y_x, x)", "fails"),
        (BOW, "P(y | X=0) = P(y | X=0, X=1) = P(y | X=1)", "unknown"),
        (POLICY, "P(y | do(Policy), x, z) = P(y | x, z)", "holds"),
        (POLICY, "P(z | do(Policy)) = P(z)", "holds"),
        (POLICY, "P(X=1 | do(Policy), Z=0) = 1/3", "holds"),
        (MEDIATED, "P(y | do(x)) from P(M_x, X)", "fails"),
        (BOW, "P(y | do(x)) from P(X, Y), P(Y_x, X)", "unknown"),
        (BACK_DOOR, "P(x | y, X != 0) = P(x | X != 0)", "holds"),
        (BOW, "P(y | do(X := min(X, 1)))", "value"),
        (f"var X in 0..2; {BOW}", "P(y | do(X := min(X, 1)))", "fails"),
        (MEDIATED, "E[Y | M_{M=0} = m]", "unknown"),
        (BACK_DOOR, "P(z | Z_{X=1}=0)", "value"),
        (POLICY, "P(y | do(Policy)) = sum_{x, z} P(y | x, z) P(x | do(Policy), z) P(z)", "holds"),
        (POLICY, "P(y | do(Policy), x) = P(y | x)", "fails"),
        (POLICY, "P(y | do(Policy), x) = P(y | do(x))", "fails"),
        (BOW, "P(y | do(X ~ bernoulli(1/3)), x) = P(y | do(x))", "holds"),
        (BOW, "P(y | do(X ~ bernoulli(1/3))) = P(y | do(X=1)) / 3 + 2 * P(y | do(X=0)) / 3", "holds"),
        (TRANSPORT, "P(y | do(Target, x)) = sum_z P(y | do(x), z) P(z | do(Target))", "holds"),
        (TRANSPORT, "P(y | do(Target, x)) = P(y | do(x))", "fails"),
        (TRANSPORT, "P(y | do(Target, x))", "fails"),
        (f"{BACK_DOOR}; regime Soft {{ vary X }}", "P(y | do(Soft), x, z) = P(y | x, z)", "holds"),
        (f"{BOW}; regime Soft {{ vary X }}", "P(y | do(Soft), x) = P(y | x)", "fails"),
    ],
)
def test_steps_as_people_write_them(theory, command, verdict):
    assert answer(theory, command).verdict == verdict


def test_a_condition_that_positivity_does_not_cover_is_a_proviso():
    assert text(answer(BOW, "P(y_x, y | x, y'_{x'}) = P(y | x, y'_{x'})").provisos[-1]) == "P(x, y'_{x'}) > 0"
    assert len(answer(FRONT_DOOR, "P(y_x | m_x, x') = P(y_m | x')").provisos) == 1


def test_a_derivation_by_cases_can_be_pasted_back():
    lines = words(answer(MEDIATED, "P(X=1, Y_{X=0}=1 | x)").items)
    assert lines[1].startswith("= (if x = 1 then")
    assert answer(MEDIATED, "\n".join(lines)).verdict == "holds"


@pytest.mark.parametrize(
    ("term", "verdict"),
    [
        ("sum_y P(y | do(x))", "unknown"),
        ("E[Y_{X=1} - Y_{X=1}]", "unknown"),
        ("E[Y_{X=1} - Y_{X=0}]", "fails"),
    ],
)
def test_a_hedge_in_a_part_that_cancels_is_no_failure(term, verdict):
    assert answer(BOW, term).verdict == verdict
    assert answer(f"var Y in {{0}}; {BOW}", "P(y | do(x))").verdict != "fails"


def test_a_chain_takes_no_sources():
    with pytest.raises(InputError, match="a chain needs none"):
        answer(BOW, "P(y_x) = P(y | do(x)) from P(X, Y)")


@pytest.mark.parametrize("kind", KINDS)
def test_printed_steps_are_true_and_slips_in_them_are_not_licensed(kind, monkeypatch):
    monkeypatch.setattr(derive, "_PROVER_STEPS", 1)  # the rules alone are on trial
    verdicts = Counter()
    for seed in range(8):
        theory, found, lines = audited(seed, kind)
        verdicts[found.verdict] += 1
        verdicts.update(audited_slips(theory, lines[-4:], random.Random(seed)))
    assert verdicts["value"] >= 4
    assert verdicts["fails"] + verdicts["unknown"] >= 4


@pytest.mark.parametrize(("domain", "verdict"), [("{0, 1}", "fails"), ("any", "unknown")])
def test_a_binder_inside_an_event_joins_worlds(domain, verdict):
    found = answer(f"var X in {domain}; graph X -> Y", "P(exists x: Y_x=1) = P(exists x: Y=1 | x)")
    assert found.verdict == verdict
