"""An independent reading of the JSON that `pch run --json` prints, held against the naive evaluator."""

import graphlib
import itertools
from collections import Counter
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.models import question as commands
from pchlogic.models import theory as statements
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.parser import parse
from pchlogic.syntax.tree import Joint, Outcome, Table, variables
from tests.support import naive, regimes, tuples


def is_rational(record) -> bool:
    if any("table" not in block for block in record["noise"]):  # normal noise
        return False
    masses = (mass for block in record["noise"] for _, mass in block["table"])
    return all(mass.replace("/", "", 1).isdigit() for mass in masses)


def read_model(record) -> Model:
    """From the tables alone, which must be total and stay in the domains."""
    domains = {name: tuple(values) for name, values in record["variables"].items()}
    ranges, noise = dict(domains), []
    for block in record["noise"]:
        masses = {tuple(row): Fraction(mass) for row, mass in block["table"]}
        assert sum(masses.values()) == 1 and min(masses.values()) >= 0
        noise.append(Noise(tuple(block["names"]), masses))
        for name, column in zip(block["names"], zip(*masses, strict=True), strict=True):
            assert name not in ranges
            ranges[name] = set(column)
    assert set(record["mechanisms"]) == set(domains)
    reads = {name: mechanism["inputs"] for name, mechanism in record["mechanisms"].items()}
    mechanisms = {}
    for name in filter(domains.__contains__, graphlib.TopologicalSorter(reads).static_order()):
        rows = {tuple(key): value for key, value in record["mechanisms"][name]["table"]}
        assert set(rows) == set(itertools.product(*(ranges[each] for each in reads[name])))
        assert set(rows.values()) <= set(domains[name])
        mechanisms[name] = Table(tuple(map(Outcome, reads[name])), rows)
    values = {name: Fraction(value) for name, value in record.get("parameters", {}).items()}
    return Model("Read", domains, tuple(noise), mechanisms, values=values)


def pasted(record) -> Model:
    (model,) = load(record["source"]).models.values()
    return model


def assert_same(first: Model, second: Model) -> None:
    """The same noise, and the same response of each mechanism at each unit to each setting of the rest."""
    assert first.domains == second.domains
    assert [(b.names, b.masses) for b in first.noise] == [(b.names, b.masses) for b in second.noise]
    for variable, table in first.mechanisms.items():
        names = dict.fromkeys([*variables(table), *variables(second.mechanisms[variable])])
        parents, noise = (
            [name for name in names if (name in first.domains) is is_one] for is_one in (True, False)
        )
        for drawn in {tuple(unit[name] for name in noise) for unit, _ in naive.units(first)}:
            for values in itertools.product(*(first.domains[parent] for parent in parents)):
                at = dict(zip(map(Outcome, parents + noise), values + drawn, strict=True)).__getitem__
                assert naive.read(table, at) == naive.read(second.mechanisms[variable], at)


def assert_belongs(model: Model, theory) -> None:
    if theory.diagram is not None:
        for variable, table in model.mechanisms.items():
            assert {leaf.variable for leaf in table.inputs} & set(model.domains) <= {
                *theory.diagram.parents[variable]
            }
    for assumption in theory.assumptions:
        match assumption:
            case statements.Holds(formula):
                assert naive.holds(model, formula)
            case statements.Positive():
                assert len(naive.layer_theory(model, 1)) == len([*itertools.product(*model.domains.values())])
            case statements.Data(head, strata):
                for stratum in strata:
                    law = Counter()
                    for unit, mass in naive.units(model):
                        values = naive.solve(model, unit, stratum.do)
                        if all(values[name] == value for name, value in stratum.given):
                            law[tuple(values[name] for name in head.outcomes)] += mass
                    assert {row: mass / law.total() for row, mass in law.items()} == stratum.masses


def _assert_tuples_show(models, result, question) -> None:
    theory, size = question.theory, len(question.theory.declared)
    found = [
        {**theory.members, **dict(zip(theory.declared, models[n : n + size], strict=True))}
        for n in range(0, len(models), size)
    ]
    for each in found:
        for name, part in theory.declared.items():
            assert_belongs(each[name], part)
        assert all(tuples.holds(each, assumption.formula) for assumption in theory.assumptions)
    match question.command:
        case commands.Bound(term) if "inner" not in result:
            assert [tuples.evaluate(each, term) for each in found] == [
                Fraction(result[end]) for end in ("lower", "upper")
            ]
        case commands.Check(formula) | commands.Find(formula):
            assert [tuples.holds(each, formula) for each in found] == [result["verdict"] == "sat"]


def _assert_pastes_back(result) -> None:
    """A witness with the mechanisms of a `vary` shows the claim as that was written."""
    asked = f"eval {result['term']}" if "term" in result else result["question"].replace("find", "check", 1)
    found = [regimes.results(f"{record['source'][:-1]}{asked} }}")[0].answer for record in result["models"]]
    if "term" in result:
        assert [str(answer.value) for answer in found] == result["values"]
    else:
        assert [answer.verdict for answer in found] == [
            "invalid" if result["command"] == "check" else "valid"
        ]


def assert_shows(result, question) -> int:
    """The result's models show what it says. Returns how many were read; irrational ones only paste back."""
    sources = [pasted(record) for record in result["models"]]
    if not sources or not all(map(is_rational, result["models"])):
        return 0
    models = list(map(read_model, result["models"]))
    for model, source in zip(models, sources, strict=True):
        assert_same(model, source)
    if any("regimes" in record for record in result["models"]):
        _assert_pastes_back(result)
        return len(models)
    if question.theory.members:
        _assert_tuples_show(models, result, question)
        return len(models)
    for model in models:
        assert_belongs(model, question.theory)
    if "term" in result:
        values = [naive.evaluate(m, parse(result["term"], m.domains, m.values)) for m in models]
        assert values == list(map(Fraction, result["values"])) and values[0] != values[1]
    match question.command, result["verdict"]:
        case _ if question.has_collapses:  # tests/questions/test_conditions.py holds that against brute force
            pass
        case commands.Check(formula), "invalid":
            assert not naive.holds(models[0], formula)
        case commands.Find(formula), "sat":
            assert naive.holds(models[0], formula)
        case commands.Collapse(_, lower), "separates":
            assert tuples.agree(*models, lower)
        case commands.Identify(_, sources), "unidentifiable" if any(isinstance(s, Joint) for s in sources):
            assert tuples.agree(*models, [source for source in sources if isinstance(source, Joint)])
        case commands.Identify(_, [statements.Distribution(seen, (), ())]), "unidentifiable" if set(
            seen
        ) == set(models[0].domains):
            assert naive.layer_theory(models[0], 1) == naive.layer_theory(models[1], 1)
        case commands.Bound(term), "sharp":
            assert [naive.evaluate(m, term) for m in models] == [
                Fraction(result[e]) for e in ("lower", "upper")
            ]
    return len(models)
