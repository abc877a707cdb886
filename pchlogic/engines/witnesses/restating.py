"""Models that a construction left long-winded, written afresh from their laws of responses."""

import math
from dataclasses import replace
from fractions import Fraction

from pchlogic.models.assembly import Law, realise
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.hierarchy.contrast import differences
from pchlogic.models.hierarchy.units import Population, names_in, revised
from pchlogic.models.mechanisms import components, inputs, pruned, tabulate
from pchlogic.models.scm import Model
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Const

_RESTATED_ROWS = 128  # in the table of a mechanism that is written afresh
_RESPONSES = 32  # of a group of variables whose law is taken apart


def restated(model: Model) -> Model:
    """The same responses, in the shortest mechanisms at hand, and with one noise for each lone variable."""
    for (variable,) in (group for group in components(model) if len(group) == 1):
        population = Population(model, [variable])
        if len(population.blocks) > 1 and population.size * population.space.responses <= _RESTATED_ROWS:
            kept = [block for block in model.noise if block not in population.blocks]
            units = [(mass, population.space.unit(kind)) for kind, mass in population.law().items()]
            taken = names_in(replace(model, noise=tuple(kept)))
            noise, own = realise(Law((variable,), units), model.domains, population.space.parents, taken)
            model = replace(model, noise=(*kept, *noise), mechanisms={**model.mechanisms, **own})
    ranges = {**model.domains, **{name: block.values(name) for block in model.noise for name in block.names}}
    mechanisms = dict(model.mechanisms)
    for variable, mechanism in model.mechanisms.items():
        reads = inputs(model, variable)
        if math.prod(len(ranges[name]) for name in reads) <= _RESTATED_ROWS:
            other = mechanism_for(reads, tabulate(model, variable), ranges, model.domains[variable])
            mechanisms[variable] = min(other, mechanism, key=lambda each: len(text(each)))
    model = replace(revised(model, mechanisms, model.noise), name=model.name)
    order = [name for variable in model.mechanisms for name in inputs(model, variable)]
    noise = sorted(model.noise, key=lambda block: min(order.index(n) for n in block.names if n in order))
    return replace(model, noise=tuple(noise))


def parted(first: Model, second: Model) -> tuple[Model, Model]:
    """Without the mass that both give to a response type: the Jordan decomposition of their difference.

    What is linear in the law of one group of variables, and was equal in the two models, stays equal.
    """
    models = [first, second]
    for space, table in differences(first, second, _RESPONSES):
        gaps = [one - other for _, (one, other) in table.rows]
        if not any(all(masses) for _, masses in table.rows) or not all(isinstance(g, Fraction) for g in gaps):
            continue
        # One noise for the whole group must not confound variables that neither model confounds.
        if len(space.listed) > 1 and not any(_confounds(model, space.listed) for model in (first, second)):
            continue
        cells = [(v, tuple(setting.items())) for v, rows in space.settings.items() for setting in rows]
        types = [dict(zip(cells, kind, strict=True)) for kind, _ in table.rows]
        total = sum(gap for gap in gaps if gap > 0)
        for place, sign in enumerate((1, -1)):
            units = [(sign * gap / total, t) for gap, t in zip(gaps, types, strict=True) if sign * gap > 0]
            blank = dict.fromkeys(space.listed, Const(0))
            rest = pruned(replace(models[place], mechanisms={**models[place].mechanisms, **blank}))
            noise, own = realise(Law(space.listed, units), first.domains, space.parents, names_in(rest))
            models[place] = replace(revised(rest, own, [*rest.noise, *noise]), name=rest.name)
    return models[0], models[1]


def _confounds(model: Model, variables: tuple[str, ...]) -> bool:
    """Whether they all read one block of noise."""
    reads = [set(inputs(model, variable)) for variable in variables]
    return any(all(own.intersection(block.names) for own in reads) for block in model.noise)
