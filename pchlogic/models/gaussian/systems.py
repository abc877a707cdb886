"""A linear model as its coefficients, its intercepts and the covariances of its errors.

Each variable is a weighted sum of its parents, an intercept and an *error* of mean 0, which is all the normal
noise that its mechanism reads. So each potential outcome is a *form* in the errors, whose weights are sums
over paths (Wright 1921). One pass backwards over the arrows finds them.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Field,
    Function,
    Matrix,
    Number,
    as_real,
    as_term,
    congruence,
    inverse,
    vanishes,
)
from pchlogic.models.parameters import real_at, signs
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Noise, Normal, Real
from pchlogic.syntax.any_values import REAL, real_variables
from pchlogic.syntax.arithmetic import negative, rational_of
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Apply,
    Const,
    Expr,
    Outcome,
    Param,
    Quantity,
    Symbol,
    Term,
    fresh,
    product,
    rebuild,
    total,
    walk,
)

# The weight of each real name, of each discrete quantity, and under None the constant.
Form: TypeAlias = dict[str | Quantity | None, Number]
Sparse: TypeAlias = Mapping[str, Mapping[str, Number]]


class NotAffine(InputError):
    def __init__(self, part: Quantity) -> None:
        super().__init__(
            f"`{text(part)}` is not affine: real variables may only be added, and multiplied by numbers "
            "or parameters"
        )


def combined(parts: Iterable[tuple[Number, Form]]) -> Form:
    found: Form = {}
    for weight, form in parts:
        for key, entry in form.items():
            found[key] = found[key] + weight * entry if key in found else weight * entry
    return {key: entry for key, entry in found.items() if entry}


def affine(quantity: Quantity, numbers: Field, real: Callable[[Outcome], Form | None]) -> Form:
    """`real` gives the form of an outcome, or None if that is discrete."""
    match quantity:
        case Outcome():
            return {quantity: ONE} if (form := real(quantity)) is None else form
        case Apply("+", parts):
            return combined((ONE, affine(part, numbers, real)) for part in parts)
        case Apply("neg", (part,)):
            return combined([(-ONE, affine(part, numbers, real))])
        case Apply("*", parts) if len(varying := [part for part in parts if _varies(part)]) < len(parts):
            weight = numbers.of(product(part for part in parts if not _varies(part)))
            return combined([(weight, affine(product(varying), numbers, real))])
        case Apply("/", (above, below)) if not _varies(below):
            return combined([(inverse(numbers.of(below)), affine(above, numbers, real))])
        case _ if not _varies(quantity):
            return combined([(ONE, {None: numbers.of(quantity)})])
    if any(isinstance(node, Param | Symbol) for node in walk(quantity)) or any(
        real(outcome) is not None for outcome in outcomes_in(quantity)
    ):
        raise NotAffine(quantity)
    return {quantity: ONE}


def _varies(quantity: Quantity) -> bool:
    return not isinstance(quantity, Const) and any(isinstance(node, Outcome) for node in walk(quantity))


def independent(forms: Sequence[Mapping[object, Number]]) -> bool:
    """Whether they are linearly independent for all values of the parameters, by a triangular pattern."""
    holders: dict[object, set[int]] = {}
    for n, form in enumerate(forms):
        for key in form:
            holders.setdefault(key, set()).add(n)
    left, keys = len(forms), list(holders)
    while keys:
        if len(holders[key := keys.pop()]) == 1 and not isinstance(
            forms[n := min(holders[key])][key], Function
        ):
            left -= 1
            for other in forms[n]:
                holders[other].remove(n)
                keys += [other] * (len(holders[other]) == 1)
    return not left


@dataclass(frozen=True, eq=False)
class System:
    numbers: Field
    parents: Sparse  # for each real variable in causal order, the coefficient of each real parent
    offsets: Mapping[str, Form]  # its intercept, and the discrete quantities that it reads
    errors: Sparse  # the covariances that may not be 0
    regular: bool = True  # whether the errors are known to have full rank for all values of the parameters
    values: Mapping[str, Term] = field(default_factory=dict)  # what the user's parameters stand for
    discrete: Model | None = None  # the rest of the model, which reads no real variable

    def form(self, quantity: Quantity) -> Form:
        """In the errors. The quantity has no `do` around it."""
        return affine(quantity, self.numbers, self._outcome)

    def _outcome(self, outcome: Outcome) -> Form | None:
        if outcome.variable not in self.parents:
            return None
        if outcome not in self._forms:
            self._forms[outcome] = self.response(outcome)
        return self._forms[outcome]

    @cached_property
    def _forms(self) -> dict[Outcome, Form]:
        return {}

    def response(self, outcome: Outcome) -> Form:
        world = {name: self.form(value) for name, value in outcome.settings if name in self.parents}
        discrete = tuple(setting for setting in outcome.settings if setting[0] not in world)
        order, rank = self._order
        weights, queue, parts = {outcome.variable: ONE}, [-rank[outcome.variable]], []
        while queue:
            weight = weights[variable := order[-heapq.heappop(queue)]]
            if variable in world:
                parts.append((weight, world[variable]))
                continue
            budget.tick(2 + len(self.parents[variable]))
            offset = self.offsets[variable].items()
            moved = {
                key if key is None or isinstance(key, str) else under(key, discrete): c for key, c in offset
            }
            parts.append((weight, {variable: ONE, **moved}))
            for parent, coefficient in self.parents[variable].items():
                if parent not in weights:
                    heapq.heappush(queue, -rank[parent])
                weights[parent] = weights.get(parent, ZERO) + weight * coefficient
        return combined(parts)

    @cached_property
    def _order(self) -> tuple[list[str], dict[str, int]]:
        return list(self.parents), {variable: n for n, variable in enumerate(self.parents)}

    def covariances(self, forms: Sequence[Form]) -> Matrix:
        """Of their normal parts."""
        names = list(dict.fromkeys(key for form in forms for key in form if isinstance(key, str)))
        errors = [[self.errors[a].get(b, ZERO) for b in names] for a in names]
        return congruence([[form.get(name, ZERO) for name in names] for form in forms], errors)

    def has_full_rank(self, forms: Sequence[Form]) -> bool:
        """Whether that is evident of their covariances, for all values of the parameters."""
        normal = [{key: c for key, c in form.items() if isinstance(key, str)} for form in forms]
        return self.regular and independent(normal)  # type: ignore[arg-type]

    @cached_property
    def observed(self) -> tuple[dict[str, Number], dict[str, dict[str, Number]]]:
        """The means and the covariances of the variables."""
        forms = {variable: self.form(Outcome(variable)) for variable in self.parents}
        rows = zip(forms, self.covariances(list(forms.values())), strict=True)
        means = {variable: form.get(None, ZERO) for variable, form in forms.items()}
        return means, {variable: dict(zip(forms, row, strict=True)) for variable, row in rows}

    def with_coefficients(self, parents: Sparse) -> System:
        """The one system with these coefficients that has the same means and covariances."""
        means, sigma = self.observed
        weights = {v: {v: ONE, **{p: -c for p, c in parents[v].items()}} for v in parents}
        rows = [[weights[v].get(w, ZERO) for w in sigma] for v in parents]
        errors = congruence(rows, [list(row.values()) for row in sigma.values()])
        return replace(
            self,
            parents=parents,
            offsets={v: combined((c, {None: means[w]}) for w, c in weights[v].items()) for v in parents},
            errors={
                v: {w: c for w, c in zip(parents, row, strict=True) if c}
                for v, row in zip(parents, errors, strict=True)
            },
        )

    @cached_property
    def diagram(self) -> Diagram:
        """The edges whose coefficient or covariance is not always zero."""
        rank = self._order[1]
        arrows = ((p, v) for v, row in self.parents.items() for p, c in row.items() if not vanishes(c))
        arcs = ((a, b, c) for a, row in self.errors.items() for b, c in row.items() if rank[a] < rank[b])
        return Diagram(tuple(rank), tuple(arrows), tuple((a, b) for a, b, c in arcs if not vanishes(c)))


def system_of(model: Model, numbers: Field) -> System:
    real = set(real_variables(model.domains))
    blocks = [block for block in model.noise if isinstance(block, Normal)]
    means = {u: numbers.real(mean) for b in blocks for u, mean in zip(b.names, b.means, strict=True)}

    def named(read: Outcome) -> Form | None:
        return {read.variable: ONE} if read.variable in real or read.variable in means else None

    forms = {v: affine(f, numbers, named) for v, f in model.mechanisms.items() if v in real}
    loadings = {v: {u: c for u, c in form.items() if u in means} for v, form in forms.items()}
    readers: dict[object, list[tuple[str, Number]]] = {u: [] for u in means}
    for variable, row in loadings.items():
        for u, c in row.items():
            readers[u].append((variable, c))
    errors: dict[str, dict[str, Number]] = {v: {} for v in forms}
    for block in blocks:
        for (i, u), (j, w) in itertools.product(enumerate(block.names), repeat=2):
            covariance = numbers.real(block.covariance[i][j])
            budget.tick(len(readers[u]) * len(readers[w]))
            for (a, first), (b, second) in itertools.product(readers[u], readers[w]) if covariance else ():
                errors[a][b] = errors[a].get(b, ZERO) + first * second * covariance
    lone = {
        b.names[0] for b in blocks if not b.names[1:] and signs(b.covariance[0][0], model.parameters) == {1}
    }

    def offset(form: Form) -> Form:
        return combined(
            (c, {None: means[key]} if isinstance(key, str) else {key: ONE})
            for key, c in form.items()
            if key not in real
        )

    return System(
        numbers,
        {v: {p: c for p, c in form.items() if isinstance(p, str) and p in real} for v, form in forms.items()},
        {v: offset(form) for v, form in forms.items()},
        errors,
        independent([{u: c for u, c in row.items() if u in lone} for row in loadings.values()]),
        {name: real_term(value) for name, value in model.values.items()},
        discrete_part(model),
    )


def discrete_part(model: Model) -> Model | None:
    domains = {v: domain for v, domain in model.domains.items() if domain is not REAL}
    noise = tuple(block for block in model.noise if not isinstance(block, Normal))
    mechanisms = {v: mechanism for v, mechanism in model.mechanisms.items() if v in domains}
    return replace(model, domains=domains, noise=noise, mechanisms=mechanisms) if domains or noise else None


def model_at(model: Model, at: Mapping[str, Real]) -> Model:
    """With these values for all its parameters, as it was written."""

    def law(block: Noise) -> Noise:
        if not isinstance(block, Normal):
            return Noise(block.names, {row: real_at(mass, at) for row, mass in block.masses.items()})
        means, *rows = (tuple(real_at(x, at) for x in row) for row in (block.means, *block.covariance))
        return Normal(block.names, means=means, covariance=tuple(rows))

    numbers = {Param(name): real_term(value) for name, value in at.items()}
    mechanisms = {v: replaced(mechanism, numbers) for v, mechanism in model.mechanisms.items()}
    return Model(
        model.name, model.domains, tuple(map(law, model.noise)), mechanisms, (), {**model.values, **at}
    )


def replaced(expr: Expr, images: Mapping[Param, Expr]) -> Expr:
    """With its image for each parameter that has one."""
    if isinstance(expr, Param):
        return images.get(expr, expr)
    return rebuild(expr, lambda part: replaced(part, images))


def model_of(system: System, name: str, variables: Sequence[str], values: Mapping[str, Real]) -> Model:
    """With one noise for each variable. Those that the system lacks are independent standard normals."""
    noise: dict[str, str] = {}
    for variable in variables:
        noise[variable] = fresh(f"U_{variable}", variables, values, noise.values())
    alone = [v for v in variables if v not in system.parents]
    errors = {**system.errors, **{v: {v: ONE} for v in alone}}
    blocks = (
        Normal(
            tuple(noise[v] for v in group),
            means=tuple(as_real(system.offsets.get(v, {}).get(None, ZERO)) for v in group),
            covariance=tuple(tuple(as_real(errors[a].get(b, ZERO)) for b in group) for a in group),
        )
        for group in Diagram(tuple(variables), arcs=system.diagram.arcs).districts()
    )

    def summand(parent: str, coefficient: Number) -> Expr:
        weight = (
            as_term(coefficient) if not isinstance(coefficient, Function) else real_term(as_real(coefficient))
        )
        if abs(rational_of(weight) or 0) == 1:
            return Outcome(parent) if weight == Const(1) else negative(Outcome(parent))
        return product([weight, Outcome(parent)])

    mechanisms = {
        v: total(
            [
                *(summand(*e) for e in system.parents.get(v, {}).items() if not vanishes(e[1])),
                Outcome(noise[v]),
            ]
        )
        for v in (*system.parents, *alone)
    }
    return Model(name, dict.fromkeys(variables, REAL), tuple(blocks), mechanisms, values=values)
