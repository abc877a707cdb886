"""A model that a construction left long-winded, written afresh with the same law of responses."""

import math
from dataclasses import replace

from pchlogic.models.assembly import Law, realise
from pchlogic.models.expressions import mechanism_for
from pchlogic.models.hierarchy.units import Population, names_in, revised
from pchlogic.models.mechanisms import components, inputs, tabulate
from pchlogic.models.scm import Model
from pchlogic.syntax.text import text

_RESTATED_ROWS = 128  # in the table of a mechanism that is written afresh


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
