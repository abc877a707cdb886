"""Two models from a sum of perturbations, with no confounding but one latent on each arc of a tree.

A node's own noise says whether it takes part in a perturbation. If so, and the latents on its arcs name that
one, the parity of their bits picks a response from the positive or the negative side of its measure. Unless
every node of the perturbation takes part, those that do see independent fair bits, and nothing shows. The
cost is that of writing each mechanism as a table over its parents and its latents.
"""

from __future__ import annotations

import itertools
import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Domains, Quantity, Value, fresh

Response: TypeAlias = tuple[int, ...]  # a position in the domain for each row of the parents' values
Measure: TypeAlias = Mapping[Response, int]  # signed, with total 0
Perturbation: TypeAlias = Mapping[str, Measure]
Combination: TypeAlias = Sequence[tuple[int, Perturbation]]
ConditionalTable: TypeAlias = Sequence[Sequence[Fraction]]  # a node's law for each row of its parents' values


@dataclass(frozen=True)
class _Role:
    """What one value of a node's own noise makes it do."""

    mass: Fraction
    responses: tuple[Response, ...]  # one, or the two between which the parity picks
    part: int | None = None  # the number of the perturbation in which it takes part


def realise(
    diagram: Diagram,
    domains: Domains,
    tables: Mapping[str, ConditionalTable],
    combination: Combination,
    pivot: str,
    rng: random.Random | None,
) -> tuple[Model, Model]:
    """The tables plus and minus a small multiple of the combination, each term of which changes `pivot`."""
    perturbations = _merged(
        [{**m, pivot: {r: w * weight for r, w in m[pivot].items()}} for weight, m in combination]
    )
    trees = [_spanning_tree(diagram, list(each), pivot) for each in perturbations]
    users = {arc: [k for k, t in enumerate(trees) if arc in t] for tree in trees for arc in tree}

    # A perturbation shows in proportion to every share of it, so the pivot's make up for the others'.
    roles: dict[str, list[_Role]] = {}
    needs = [Fraction(math.prod(len(users[arc]) for arc in tree)) for tree in trees]
    for node in sorted(diagram.order, key=lambda node: node == pivot):
        parts = {k: _pairs(each[node]) for k, each in enumerate(perturbations) if node in each}
        weights = {k: sum(weight for weight, _ in pairs) for k, pairs in parts.items()}
        shares = {k: needs[k] * weights[k] if node == pivot else Fraction(1) for k in parts}
        active = [_Role(shares[k] * w / weights[k], pair, k) for k in parts for w, pair in parts[k]]
        scale, idle = _fitted(tables[node], active, rng)
        roles[node] = idle
        for role in active:
            assert role.part is not None
            # Where a latent may name another one, a fair coin of the node's own stands in for the parity.
            alone = all(len(users[arc]) == 1 for arc in trees[role.part] if node in arc)
            orders = [role.responses] if alone else [role.responses, role.responses[::-1]]
            roles[node] += [
                _Role(role.mass * scale / len(orders), (*role.responses, o[0]), role.part) for o in orders
            ]
        for k in parts:
            needs[k] *= 2 * weights[k] / (shares[k] * scale)

    names: dict[str | Edge, str] = {}
    keys: list[str | Edge] = [*users, *diagram.order]
    for key in keys:
        names[key] = fresh(
            "_".join(("U", key) if isinstance(key, str) else ("U", *key)), domains, names.values()
        )
    masses = {names[arc]: [Fraction(1, 2 * len(ks))] * 2 * len(ks) for arc, ks in users.items()}
    masses |= {names[node]: [role.mass for role in roles[node]] for node in diagram.order}
    ranges = {**domains, **{name: tuple(range(len(law))) for name, law in masses.items()}}

    def mechanism(node: str, flip: int) -> Quantity:
        arcs, parents = [arc for arc in users if node in arc], diagram.parents[node]
        noise = [*(names[arc] for arc in arcs), names[node]]
        size = math.prod(len(ranges[name]) for name in (*parents, *noise))
        budget.fit(size, limits.TABLE_ROWS, "rows in the mechanism of a witness")
        rows: dict[tuple[Value, ...], Value] = {}
        for *signals, own in itertools.product(*(range(len(masses[name])) for name in noise)):
            role = roles[node][own]
            response = role.responses[-1]
            if role.part is not None:
                heard = [
                    (users[a][s // 2], s % 2)
                    for a, s in zip(arcs, signals, strict=True)
                    if a in trees[role.part]
                ]
                if all(named == role.part for named, _ in heard):
                    response = role.responses[(flip + sum(bit for _, bit in heard)) % 2]
            for row, value in zip(
                itertools.product(*map(domains.__getitem__, parents)), response, strict=True
            ):
                rows[(*row, *signals, own)] = domains[node][value]
        return mechanism_for((*parents, *noise), rows, ranges, domains[node])

    blocks = tuple(Noise((name,), {(u,): p for u, p in enumerate(law)}) for name, law in masses.items())
    local = {node: domains[node] for node in diagram.order}
    common = {node: mechanism(node, 0) for node in diagram.order}
    flipped = {**common, pivot: mechanism(pivot, 1)}
    return Model("First", local, blocks, common), Model("Second", local, blocks, flipped)


def _merged(perturbations: list[Perturbation]) -> list[Perturbation]:
    """Perturbations that differ at one node only add up to one."""
    for node in dict.fromkeys(node for each in perturbations for node in each):
        groups: dict[object, list[Perturbation]] = {}
        for index, each in enumerate(perturbations):
            rest = frozenset((other, frozenset(each[other].items())) for other in each if other != node)
            groups.setdefault(rest if node in each else index, []).append(each)
        perturbations = []
        for first, *others in groups.values():
            measure = Counter(first.get(node, {}))
            for other in others:
                measure.update(other[node])
            perturbations.append(
                {**first, node: {r: w for r, w in measure.items() if w}} if others else first
            )
    return [each for each in perturbations if all(each.values())]


def _spanning_tree(diagram: Diagram, nodes: Sequence[str], pivot: str) -> list[Edge]:
    """Of arcs; a node that no arc reaches, which only single-world semantics allows, is tied to the pivot."""
    order = reach([pivot], lambda node: (other for other in diagram.siblings[node] if other in nodes))
    ties = [(node, next(other for other in order if other in diagram.siblings[node])) for node in order[1:]]
    ties += [(node, pivot) for node in nodes if node not in order]
    return [(min(tie), max(tie)) for tie in ties]


def _pairs(measure: Measure) -> list[tuple[int, tuple[Response, Response]]]:
    """The measure as a sum of differences of two responses."""
    left = dict(measure)
    pairs = []
    for plus, minus in itertools.product(measure, repeat=2):
        if (weight := min(left[plus], -left[minus])) > 0:
            pairs.append((weight, (plus, minus)))
            left[plus] -= weight
            left[minus] += weight
    return pairs


def _fitted(
    table: ConditionalTable, active: Sequence[_Role], rng: random.Random | None
) -> tuple[Fraction, list[_Role]]:
    """A scale at which the active roles take at most half of any entry, and roles that make up the rest."""
    used = [[Fraction(0)] * len(law) for law in table]
    for role in active:
        for response in role.responses:
            for row, value in zip(used, response, strict=True):
                row[value] += role.mass / 2
    load = max(u / p for law, row in zip(table, used, strict=True) for p, u in zip(law, row, strict=True))
    scale = 1 / (2 * load) if load else Fraction(0)
    left = [
        {v: law[v] - scale * row[v] for v in range(len(law))} for law, row in zip(table, used, strict=True)
    ]
    idle = []
    while left[0]:
        response = tuple(rng.choice(list(law)) if rng else min(law) for law in left)
        mass = min(law[value] for law, value in zip(left, response, strict=True))
        idle.append(_Role(mass, (response,)))
        for law, value in zip(left, response, strict=True):
            law[value] -= mass
            if not law[value]:
                del law[value]
    return scale, idle
