"""The user's kind of model, as the kernel sees it: its values, its membership, and its place in a scope."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pchlogic.kernel.claims import Scope
from pchlogic.kernel.core import Formula, Term
from pchlogic.kernel.membership import require_member
from pchlogic.kernel.product import qualified
from pchlogic.kernel.rejection import Rejected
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


def belongs(model: Model, theory: Theory) -> bool:
    try:
        require_member(_valuation(model).models[0], theory, NUMBERS)
    except Rejected:
        return False
    return True


def unmerged(scope: Scope, model: Model) -> tuple[list[Model], Mapping[str, Real]]:
    """From a model of the product of a scope: a model of each of its theories, and the constants."""
    models = []
    for place, theory in scope.theories.items():
        names = {qualified(scope, place, variable): variable for variable in theory.domains}
        part = pruned(restriction(model, names))
        # The noise was named after the qualified variables, and is named again after the plain ones.
        for own in (name for block in part.noise for name in block.names):
            plain = own.replace(qualified(scope, place, ""), "")
            names[own] = fresh(plain, names.values())
        back = {own: Outcome(name) for own, name in names.items()}
        noise = tuple(
            replace(block, names=tuple(map(names.__getitem__, block.names))) for block in part.noise
        )
        mechanisms = {names[v]: substituted(mechanism, back) for v, mechanism in part.mechanisms.items()}
        values = {each.name: model.values[qualified(scope, place, each.name)] for each in theory.parameters}
        models.append(Model(model.name, theory.domains, noise, mechanisms, values=values))
    return models, {each.name: model.values[qualified(scope, None, each.name)] for each in scope.constants}
