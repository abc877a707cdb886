"""Every answer of the linear engine carries its own proof, which is checked here over all units."""

import itertools
import random
from fractions import Fraction

import pytest

from pchlogic.engines.lp import master, pricing, simplex
from pchlogic.engines.lp.program import Infeasible, Optimum, Program, Row, Unbounded
from pchlogic.engines.lp.proposals import Proposal, Search
from pchlogic.engines.lp.rationals import Singular, null_space, solve
from pchlogic.kernel import budget


def dot(form, values):
    return sum(weight * values[unknown] for unknown, weight in form.items())


def lies_in(unit, event):
    return all(unit[cell] == value for cell, value in event)


def check_point(events, rows, point):
    for law in point.laws:
        assert sum(mass for mass, _ in law) == 1 and all(mass > 0 for mass, _ in law)
    for key, event in events.items():
        [law] = [law for law in point.laws if event[0][0] in law[0][1]] if event else [[(1, {})]]
        assert point.values[key] == sum(mass for mass, unit in law if lies_in(unit, event))
    for row in rows:
        value = dot(row.form, point.values) + row.constant
        assert value == 0 if row.equal else value >= 0


def check_duals(sizes, events, rows, objective, result):
    rest, constant = dict(objective), 0
    for row, multiplier in zip(rows, result.multipliers, strict=True):
        assert row.equal or multiplier >= 0
        constant -= multiplier * row.constant
        for unknown, weight in row.form.items():
            rest[unknown] = rest.get(unknown, 0) - multiplier * weight
    assert all(unknown in events for unknown, weight in rest.items() if weight)
    for unit in itertools.product(*map(range, sizes)):
        assert (
            constant + sum(w for key, w in rest.items() if w and lies_in(unit, events[key])) >= result.value
        )


def check(sizes, events, rows, objective, result):
    match result:
        case Optimum():
            check_point(events, rows, result)
            check_duals(sizes, events, rows, objective, result)
            assert dot(objective, result.values) == result.value
        case Infeasible():
            check_duals(sizes, events, rows, {}, result)
            assert result.value > 0
        case Unbounded():
            check_point(events, rows, result)
            assert dot(objective, result.ray) < 0 and not any(result.ray[key] for key in events)
            assert all(
                dot(r.form, result.ray) == 0 if r.equal else dot(r.form, result.ray) >= 0 for r in rows
            )


def exercise(seed):
    """Solve a random degenerate program, nudged by amounts that floats cannot see, as rows are added."""
    rng = random.Random(seed)
    sizes = [rng.randint(1, 3) for _ in range(rng.randint(0, 5))]
    scopes = [sorted(rng.sample(range(len(sizes)), rng.randint(0, min(3, len(sizes))))) for _ in range(9)]
    events = {key: tuple((cell, rng.randrange(sizes[cell])) for cell in s) for key, s in enumerate(scopes)}
    units = [[rng.randrange(size) for size in sizes] for _ in range(3)]
    inside = {key: Fraction(sum(lies_in(unit, e) for unit in units), 3) for key, e in events.items()}
    inside |= {-key: rng.randint(-2, 2) for key in range(1, rng.randint(1, 4))}

    def nudge():
        return Fraction(rng.choice([-1, 1]), 10 ** rng.choice([0, 9, 30, 400])) if rng.random() < 0.15 else 0

    def form():
        scale = rng.choice([1, 1, 1, 10**100, Fraction(1, 10**100)])
        return {
            key: scale * (rng.randint(-2, 2) + nudge()) for key in rng.sample(list(inside), rng.randint(0, 4))
        }

    program, kinds = Program(sizes, events), []
    for _ in range(4):
        forms = [form() for _ in range(rng.randint(0, 3))]
        program.add(Row(f, nudge() - dot(f, inside), rng.random() < 0.5) for f in forms + forms[:1])
        for objective in (form(), form()):
            result = program.minimise(objective)
            check(sizes, events, program.rows, objective, result)
            kinds.append(type(result))
    return kinds


@pytest.mark.parametrize("route", ["tiny", "listed", "elimination", "sweep", "pivots"])
def test_every_answer_proves_itself(route, monkeypatch):
    if route != "tiny":
        monkeypatch.setattr("pchlogic.engines.lp.program._FEW_ENTRIES", 0)
    if route not in ("tiny", "listed"):
        monkeypatch.setattr(master, "_LISTED", 1)
    if route == "sweep":
        monkeypatch.setattr(pricing, "_ENTRIES", 0)
        monkeypatch.setattr(pricing, "_BEAM", 1)
    if route == "pivots":
        monkeypatch.setattr(Search, "propose", lambda *_: Proposal(None))
        monkeypatch.setattr(simplex, "_REFINEMENTS", 0)
    assert {kind for seed in range(40) for kind in exercise(seed)} == {Optimum, Infeasible, Unbounded}


def test_long_conjunctions_meet_the_frechet_bound():
    cells = 40
    events = {cell: ((cell, 1),) for cell in range(cells)} | {cells: tuple((c, 1) for c in range(cells))}
    program = Program(
        [2] * cells, events, [Row({cell: 1}, Fraction(-99, 100), True) for cell in range(cells)]
    )
    assert program.minimise({cells: 1}).value == Fraction(60, 100)
    assert program.minimise({cells: -1}).value == Fraction(-99, 100)


def test_a_large_sparse_program():
    rows = [Row({0: 1}, 0, True), *(Row({k + 1: 1, k: -1}, Fraction(-1, 3)) for k in range(1500))]
    program = Program([], {}, rows)
    assert program.minimise({1500: 1}).value == 500
    assert program.estimate({1500: 1}).value == pytest.approx(500)
    assert program.estimate({1500: 1}).multipliers == pytest.approx([1] * 1501)
    assert program.estimate({1500: -1}) is None


def test_the_time_out_is_kept():
    program = Program([2], {0: ((0, 1),)})
    with budget.within(-1), pytest.raises(budget.OutOfTime):
        program.minimise({0: 1})


def test_sparse_systems():
    rng = random.Random(0)
    rows = [{j: rng.randint(1, 3) for j in rng.sample(range(90), 3)} | {i: 20} for i in range(90)]
    sides = [rng.randint(-5, 5) for _ in rows]
    values, denominator = solve(rows, sides)
    assert [dot(row, values) for row in rows] == [side * denominator for side in sides]
    with pytest.raises(Singular):
        solve([rows[1], *rows[1:]], sides)


def test_null_space():
    assert null_space([[2, 0, 1], [0, Fraction(1, 2), 1]], 3) == [(-1, -4, 2)]
    assert null_space([], 2) == [(1, 0), (0, 1)]
