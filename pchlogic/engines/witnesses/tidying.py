"""A shorter witness: fewer values of noise, simpler masses, and constant variables where they will do."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from pchlogic.kernel import budget
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.mechanisms import inputs, pruned, tabulate
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Connective, Const, Outcome, Table, Value, children

Row = tuple[Value, ...]
Models = tuple[Model, ...]

# Each trial is an exact evaluation. On a small claim their number ends the work, on a large one their steps.
TRIALS = 16
STEPS = 15_000
MOST_STEPS = 200_000  # for one trial that is far longer than that
_MOST_ROWS = 500_000  # that are read to rewrite the mechanisms of one noise
_MOST_MASSES = 48  # that are solved for again
_DENOMINATORS = (4, 10, 100)


def tidied(model: Model, admits: Callable[[Model], bool]) -> Model:
    """A model that `admits` accepts and that is no longer than the given one, which it must accept too."""
    return tidied_together((model,), lambda models: admits(*models))[0]


def tidied_together(models: Models, admits: Callable[[Models], bool]) -> Models:
    """Each change is made in all the models at once, which is the likeliest to keep them in agreement."""
    best, trials, end = models, itertools.count(1), budget.spent() + STEPS * len(models)

    def attempt(candidates: Iterator[Models]) -> bool:
        nonlocal best
        allowed = itertools.takewhile(lambda _: next(trials) <= TRIALS and budget.spent() < end, candidates)
        found = next(filter(admits, allowed), None)
        best = found or best
        return found is not None

    with suppress(budget.GaveUp), budget.within(steps=MOST_STEPS):
        # Late noise first: conditions seldom need it.
        blocks = dict.fromkeys(b.names for model in models for b in reversed(model.noise) if _rational(b))
        for names in blocks:
            while attempt(_varied(best, names, _sparser)):
                pass
        for names in blocks:
            attempt(_varied(best, names, _rounder))
        for variable in reversed(list(models[0].mechanisms)):
            attempt(_constant(best, variable))
        changed = list(map(_untidy, best))
        if (any(changed) or best is not models) and admits(short := tuple(map(_rewritten, best, changed))):
            return short
    return models


def unit_count(model: Model) -> int:
    return math.prod(sum(not is_zero(mass) for mass in block.masses.values()) for block in model.noise)


def roughness(*models: Model) -> float:
    """The digits by which the common denominators of their noises pass 12, or their numbers of rows."""
    blocks = (block.masses.values() for model in models for block in model.noise)
    exact = ([mass.denominator for mass in masses if isinstance(mass, Fraction)] for masses in blocks)
    return sum(max(0, math.log10(math.lcm(*each)) - math.log10(max(12, len(each)))) for each in exact)


def can_be_rounded(*models: Model) -> bool:
    """Whether their masses are few, rational but not round, and no parameter is tied to them."""
    blocks = [block for model in models for block in model.noise]
    few = all(map(_rational, blocks)) and sum(len(block.masses) for block in blocks) <= _MOST_MASSES
    return few and not any(m.values or m.parameters for m in models) and roughness(*models) > 0


def _rational(block: Noise) -> bool:
    return all(isinstance(mass, Fraction) for mass in block.masses.values())


def _untidy(model: Model) -> list[Noise]:
    """The blocks that have one row or rows of mass 0, or that are read only to be renumbered."""
    turned = [children(m) for m in model.mechanisms.values() if isinstance(m, Table | Connective)]
    renumbered = [b for b in model.noise if (Outcome(b.names[0]),) in turned]
    needless = [b for b in model.noise if len(b.masses) == 1 or not all(b.masses.values())]
    return [block for block in model.noise if _rational(block) and block in renumbered + needless]


def _varied(
    models: Models,
    names: tuple[str, ...],
    vary: Callable[[dict[Row, Fraction]], Iterator[Mapping[Row, int | Fraction]]],
) -> Iterator[Models]:
    """With other weights on the rows of one block, in each model that has that block."""
    blocks = [block for model in models for block in model.noise if block.names == names and _rational(block)]
    masses = blocks[0].masses
    alike = [block for block in blocks if block.masses == masses]
    for weights in vary({row: Fraction(mass) for row, mass in masses.items() if mass}):
        total = sum(weights.values())
        other = Noise(names, {row: Fraction(weights.get(row, 0), total) for row in masses})
        yield tuple(replace(m, noise=tuple(other if b in alike else b for b in m.noise)) for m in models)


def _sparser(masses: dict[Row, Fraction]) -> Iterator[dict[Row, Fraction]]:
    """Each half of the rows alone, then all but one of the lightest."""
    rows = sorted(masses, key=masses.__getitem__)
    half = len(rows) // 2
    kept = [rows[half:], rows[:half]] if half else []
    kept += [rows[:n] + rows[n + 1 :] for n in range(2) if len(rows) > 2]
    return ({row: masses[row] for row in part} for part in dict.fromkeys(map(tuple, kept)))


def _rounder(masses: dict[Row, Fraction]) -> Iterator[dict[Row, int]]:
    """Equal weights, then whole ones near the masses, as long as they lower the common denominator."""
    common = math.lcm(*(mass.denominator for mass in masses.values()))
    for grid in (len(masses), *(grid for grid in _DENOMINATORS if grid > len(masses))):
        if grid < common:
            weights = {row: max(1, math.floor(mass * grid)) for row, mass in masses.items()}
            while excess := sum(weights.values()) - grid:
                step = 1 if excess < 0 else -1
                movable = (row for row in weights if weights[row] + step > 0)
                weights[max(movable, key=lambda row: step * (masses[row] * grid - weights[row]))] += step
            yield weights


def _constant(models: Models, variable: str) -> Iterator[Models]:
    if not all(isinstance(model.mechanisms[variable], Const) for model in models):
        fixed = {variable: Const(models[0].domains[variable][0])}
        yield tuple(pruned(replace(model, mechanisms={**model.mechanisms, **fixed})) for model in models)


def _rewritten(model: Model, changed: Sequence[Noise]) -> Model:
    """These blocks without rows of mass 0, and their values numbered by the effects that they have."""
    reads = {v: inputs(model, v) for v in model.mechanisms}
    names = [name for block in changed for name in block.names]
    tables = {v: tabulate(model, v) for v in reads if set(names).intersection(reads[v])}
    ranges = dict(model.domains)
    for block in model.noise:
        for place, name in enumerate(block.names):
            ranges[name] = tuple(dict.fromkeys(row[place] for row, mass in block.masses.items() if mass))
    tables = {
        v: {
            key: x
            for key, x in table.items()
            if all(k in ranges[n] for n, k in zip(reads[v], key, strict=True))
        }
        for v, table in tables.items()
    }
    numbers: dict[str, dict[Value, int]] = {}
    for name in names:
        places = {v: reads[v].index(name) for v in tables if name in reads[v]}
        budget.fit(len(ranges[name]) * sum(len(tables[v]) for v in places), _MOST_ROWS, "rows")
        effects = {
            value: tuple(
                model.domains[v].index(x)
                for v, at in places.items()
                for key, x in tables[v].items()
                if key[at] == value
            )
            for value in ranges[name]
        }
        kinds = {effect: n for n, effect in enumerate(sorted(set(effects.values())))}
        numbers[name] = {value: kinds[effect] for value, effect in effects.items()}
        ranges[name] = tuple(kinds.values())

    def renamed(among: tuple[str, ...], row: Row) -> Row:
        return tuple(numbers[n][x] if n in numbers else x for n, x in zip(among, row, strict=True))

    mechanisms = dict(model.mechanisms)
    for v, table in tables.items():
        rows = {renamed(reads[v], key): x for key, x in table.items()}
        mechanisms[v] = mechanism_for(reads[v], rows, ranges, model.domains[v])
    noise = [block for block in model.noise if block not in changed]
    for block in changed:
        masses: dict[Row, Fraction] = {}
        for row, mass in block.masses.items():
            if mass:
                masses[renamed(block.names, row)] = masses.get(renamed(block.names, row), Fraction(0)) + mass
        noise.append(Noise(block.names, dict(sorted(masses.items()))))
    return pruned(replace(model, noise=tuple(noise), mechanisms=mechanisms))
