"""A readable model from laws of response types."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

from pchlogic.kernel import budget
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.reals import normal
from pchlogic.models.scm import Model, Noise, Real
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Assignment, Const, Domains, Outcome, Quantity, Value, fresh

# A variable's response to values of all its parents, in their order. A missing entry means "anything".
Unit: TypeAlias = Mapping[tuple[str, Assignment], Value]
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Law:
    """A shared law becomes one noise variable; an unshared one a block, with one for each variable."""

    variables: tuple[str, ...]
    units: Sequence[tuple[Real, Unit]]
    name: str | None = None
    shared: bool = True


def assemble(
    domains: Domains,
    parents: Mapping[str, tuple[str, ...]],
    laws: Sequence[Law],
    *,
    name: str = "Witness",
    spread: bool = False,
) -> Model:
    """The model of independent laws. Variables in no law are constant, or uniform if `spread`."""
    taken = {*domains, *(law.name for law in laws if law.name)}
    noise: list[Noise] = []
    mechanisms: dict[str, Quantity] = {v: Const(domains[v][0]) for v in domains if v not in parents}
    mechanisms.update((variable, Const(domains[variable][0])) for variable in parents)
    for law in laws:
        blocks, own = realise(law, domains, parents, taken)
        noise += blocks
        mechanisms.update(own)
        taken.update(name for block in blocks for name in block.names)
    governed = {variable for law in laws for variable in law.variables}
    model = Model(name, domains, tuple(noise), mechanisms)
    return with_dice(model, domains, [v for v in domains if v not in governed]) if spread else model


def with_dice(model: Model, domains: Domains, names: Iterable[str] | None = None) -> Model:
    """Over these domains, where each named variable, by default each new one, is an independent fair die."""
    noise, mechanisms = list(model.noise), dict(model.mechanisms)
    taken = {name for block in noise for name in block.names}
    for variable in [v for v in domains if v not in mechanisms] if names is None else names:
        if len(values := domains[variable]) == 1:
            mechanisms[variable] = Const(values[0])
        else:
            taken.add(source := fresh(f"U_{variable}", domains, taken))
            noise.append(Noise.die(source, values))
            mechanisms[variable] = Outcome(source)
    return replace(model, domains=domains, noise=tuple(noise), mechanisms=mechanisms)


def realise(
    law: Law, domains: Domains, parents: Mapping[str, tuple[str, ...]], taken: Container[str]
) -> tuple[list[Noise], dict[str, Quantity]]:
    """The noise, under names that are not taken, and the mechanisms of one law."""
    # Each variable's distinct responses are numbered, and a unit becomes the row of its numbers.
    kinds: dict[str, dict[frozenset[object], tuple[int, dict[tuple[Value, ...], Value]]]]
    kinds = {variable: {} for variable in law.variables}
    rows = []
    for weight, unit in law.units:
        budget.tick(70)
        if normal(weight) == 0:
            continue
        tables: dict[str, dict[tuple[Value, ...], Value]] = {variable: {} for variable in law.variables}
        for (variable, setting), value in unit.items():
            tables[variable][tuple(each for _, each in setting)] = value
        numbers = (
            kinds[v].setdefault(frozenset(t.items()), (len(kinds[v]), t))[0] for v, t in tables.items()
        )
        rows.append((tuple(numbers), weight))
    masses = _merged(rows)
    shared = law.name or fresh(f"U_{law.variables[0]}" if len(law.variables) == 1 else "U", taken)
    sources: dict[str, str] = {}
    mechanisms: dict[str, Quantity] = {}
    for place, variable in enumerate(law.variables):
        responses = [table for _, table in kinds[variable].values()]
        if law.shared:
            source, responses = shared, [responses[row[place]] for row in masses]
        else:
            source = fresh(f"U_{variable}", taken, sources.values())
        table = {(*key, u): value for u, response in enumerate(responses) for key, value in response.items()}
        ranges = {**{p: domains[p] for p in parents[variable]}, source: tuple(range(len(responses)))}
        mechanisms[variable] = mechanism_for((*parents[variable], source), table, ranges, domains[variable])
        if Outcome(source) in outcomes_in(mechanisms[variable]):
            sources[variable] = source
    if not sources:
        return [], mechanisms
    if law.shared:
        return [Noise((shared,), {(u,): weight for u, weight in enumerate(masses.values())})], mechanisms
    places = [law.variables.index(variable) for variable in sources]
    block = _merged((tuple(row[place] for place in places), weight) for row, weight in masses.items())
    return [Noise(tuple(sources.values()), dict(block.items()))], mechanisms


def _merged(pairs: Iterable[tuple[Key, Real]]) -> dict[Key, Real]:
    merged: dict[Key, Real] = {}
    for key, weight in pairs:
        merged[key] = normal(merged[key] + weight if key in merged else weight)
    return merged
