"""Regimes, held against models that are changed by hand, and what they must leave as it was."""

import random

import pytest

from pchlogic.syntax.text import text
from tests.support import identification
from tests.support.regimes import Model, graph_text, random_diagram, random_query, random_transport, results


def hold_value(seed, size=4):
    rng = random.Random(seed)
    model = Model(rng, random_diagram(rng, size))
    regime = model.random_regime(rng)
    do = "Plan" if regime.varied or seed % 2 else ", ".join(regime.statements())
    term, event, given = random_query(rng, model.diagram, do)
    source = f"model M {{ {model.text(regime)}; eval {term} }}"
    (result,) = results(source)
    assert result.answer.value == model.chance(regime, event, given), source
    return result.answer.verdict


def hold_estimand(seed, size=4):
    """The estimand's text has the changed model's value. Witnesses are pasted back, and asked again."""
    rng = random.Random(seed)
    model = Model(rng, random_diagram(rng, size, arcs=0.2))
    regime = model.random_regime(rng, natural=seed % 2, paths=seed % 3 == 0, vary=False)
    term, event, given = random_query(rng, model.diagram, "Plan")
    if (wanted := model.chance(regime, event, given)) is None:
        return "undefined"
    graph = graph_text(model.diagram)
    source = f"{graph}; regime Plan {{ {'; '.join(regime.statements())} }}; identify {term}"
    answer = results(source)[0].answer
    assert answer.verdict in ("identifiable", "unidentifiable"), source
    if answer.verdict == "identifiable":
        (value,) = results(f"model M {{ {model.text(regime)}; eval {text(answer.estimand)} }}")
        assert value.answer.value == wanted, source
    else:
        assert answer.evidence == "witness", source
    return answer.verdict


def hold_transport(seed, size=5):
    rng = random.Random(seed)
    source = random_transport(rng, size)
    (result,) = results(source)
    question, answer = result.question, result.answer.rooted or result.answer
    assert answer.verdict in ("identifiable", "unidentifiable"), source
    if answer.verdict == "identifiable":
        censuses = identification.censuses_of(rng, question.theory)
        identification.audit_estimand(question.command, answer.estimand, censuses)
    else:
        assert answer.evidence == "witness", source
        assert all(model.domains.keys() == set("ABCDFGHJK"[:size]) for model in result.answer.models)
    return answer.verdict


@pytest.mark.parametrize(("hold", "count"), [(hold_value, 40), (hold_estimand, 25), (hold_transport, 12)])
def test_random_regimes(hold, count):
    assert len({hold(seed) for seed in range(count)}) >= 2
