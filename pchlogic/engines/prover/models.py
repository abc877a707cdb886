"""The user's kind of model, as the kernel sees it: its values, its membership, and its place in a scope."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pchlogic.kernel import core
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Formula, Term
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.product import qualified
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.theory import Theory
from pchlogic.kernel.valuation import NUMBERS, Valuation
from pchlogic.models.elaboration import core_model, remembered
from pchlogic.models.mechanisms import pruned, restriction, substituted
from pchlogic.models.quotation import real
from pchlogic.models.scm import Model, Real
from pchlogic.syntax.tree import Outcome, fresh


def _valuation(model: Model) -> Valuation:
    written = core_model(model)
    return remembered(lambda: Valuation([NUMBERS.concrete(written)]), written)


def value_in(model: Model, term: Term) -> Real:
    return real(_valuation(model).value(term))


def satisfies(model: Model, formula: Formula) -> bool:
    return _valuation(model).satisfies(formula)


def holds_of(models: Sequence[Model], formula: Formula) -> bool:
    return Valuation([_valuation(model).models[0] for model in models]).satisfies(formula)


def belongs(model: Model, theory: Theory) -> bool:
    try:
        require_member(_valuation(model).models[0], theory, NUMBERS)
    except Rejected:
        return False
    return True


def merged(scope: Scope, models: Mapping[int, Model]) -> Model:
    """Models in these places of a scope, as one model of those variables of its product."""
    parts = []
    for place, model in models.items():
        names = (*model.domains, *(name for block in model.noise for name in block.names))
        parts.append(_renamed(model, {name: qualified(scope, place, name) for name in names}))
    return Model(
        parts[0].name,
        {variable: domain for part in parts for variable, domain in part.domains.items()},
        tuple(block for part in parts for block in part.noise),
        {variable: mechanism for part in parts for variable, mechanism in part.mechanisms.items()},
    )


def _renamed(model: Model, names: Mapping[str, str]) -> Model:
    """With a new name for each variable and each noise."""
    inputs = {old: Outcome(new) for old, new in names.items()}
    return Model(
        model.name,
        {names[variable]: domain for variable, domain in model.domains.items()},
        tuple(replace(block, names=tuple(map(names.__getitem__, block.names))) for block in model.noise),
        {names[variable]: substituted(each, inputs) for variable, each in model.mechanisms.items()},
    )


def split(scope: Scope, whole: Scm) -> tuple[Scm, ...]:
    """Like `unmerged`, for a model that only the kernel can hold, as one with an infinitesimal is."""

    def part(place: int, theory: Theory) -> Scm:
        own = {qualified(scope, place, variable): variable for variable in theory.domains}

        def plain(quantity: core.Quantity) -> core.Quantity:
            if isinstance(quantity, core.Outcome):
                name = quantity.variable
                return core.Outcome(own[name]) if name in own else plain(whole.mechanisms[name])
            if isinstance(quantity, core.Operation | core.Lookup):
                return replace(quantity, operands=tuple(map(plain, quantity.operands)))
            return quantity

        mechanisms = {own[name]: plain(each) for name, each in whole.mechanisms.items() if name in own}
        values = {each.name: whole.values[qualified(scope, place, each.name)] for each in theory.parameters}
        return Scm(theory.domains, whole.noise, mechanisms, values)

    return tuple(part(place, theory) for place, theory in scope.theories.items())


def unmerged(scope: Scope, model: Model) -> tuple[list[Model], Mapping[str, Real]]:
    """From a model of the product of a scope: a model of each of its theories, and the constants."""
    models = []
    for place, theory in scope.theories.items():
        names = {qualified(scope, place, variable): variable for variable in theory.domains}
        part = pruned(restriction(model, names))
        # The noise was named after the qualified variables, and is named again after the plain ones.
        for own in (name for block in part.noise for name in block.names):
            plain = own.replace(qualified(scope, place, ""), "")
            plain = "U" if re.fullmatch(r"U[0-9]+", plain) else plain  # the other models had the first names
            names[own] = fresh(plain, names.values())
        values = {each.name: model.values[qualified(scope, place, each.name)] for each in theory.parameters}
        models.append(replace(_renamed(part, names), domains=theory.domains, values=values))
    return models, {each.name: model.values[qualified(scope, None, each.name)] for each in scope.constants}
