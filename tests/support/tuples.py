"""Terms and formulas about several models, by the naive evaluator. Each model is known by its name."""

import itertools
from fractions import Fraction

from pchlogic.models.scm import Model
from pchlogic.syntax import tree
from tests.support import naive


def table(model, joint):
    """For each stratum of positive probability, the probability of each row given it."""
    found = {}
    for binding in naive.bindings(joint.carrier, model.domains):
        for given in _rows(joint.given, model.domains):
            if naive.evaluate(model, tree.Prob(given, None, joint.do), binding):
                rows = (tree.Prob(row, given, joint.do) for row in _rows(joint.columns, model.domains))
                found[tuple(binding.values()), given] = [naive.evaluate(model, row, binding) for row in rows]
    return found


def _rows(entries, domains):
    options = (
        [tree.Compare("=", entry, tree.Const(value)) for value in sorted(domains[entry.variable], key=str)]
        if isinstance(entry, tree.Outcome)
        else [entry]
        for entry in entries
    )
    return map(tree.conjunction, itertools.product(*options))


def agree(first, second, on) -> bool:
    if isinstance(on, int):
        return naive.layer_theory(first, on) == naive.layer_theory(second, on)
    pairs = ((table(first, joint), table(second, joint)) for joint in on)
    return all(
        one[stratum] == other[stratum] for one, other in pairs for stratum in one.keys() & other.keys()
    )


def evaluate(models, expr, binding=None):
    binding = binding or {}

    def known(node, at):
        match node:
            case tree.InModel(name, body):
                return tree.Const(Fraction(naive.evaluate(models[name], body, at)))
            case tree.Agreement(first, second, on):
                return tree.Const(int(agree(models[first], models[second], on)))
            case tree.Symbol():
                return tree.Const(at[node])
            case tree.Bind(binder, symbols, body):
                rows = itertools.product(*(_domains(models)[symbol.variable] for symbol in symbols))
                scopes = ({**at, **dict(zip(symbols, row, strict=True))} for row in rows)
                return tree.Const(
                    Fraction(naive.BINDERS[binder]([evaluate(models, body, s) for s in scopes]))
                )
            case tree.Prob() | tree.Mean() | tree.Independent():
                return known(tree.InModel(tree.OWN, node), at)
        return tree.rebuild(node, lambda child: known(child, at))

    return naive.evaluate(Model("None", {}, (), {}), known(expr, binding))


def holds(models, formula) -> bool:
    """Raises ZeroDivisionError where it is not defined."""
    truths = [evaluate(models, formula, at) for at in naive.bindings(formula, _domains(models))]
    return all(truths)


def _domains(models):
    return {variable: domain for model in models.values() for variable, domain in model.domains.items()}
