"""Models that differ a little from a given one."""

from dataclasses import replace

from pchlogic.models.scm import Noise
from pchlogic.syntax.tree import Table


def neighbours(rng, model):
    """With one response changed, and with the masses of one noise shuffled."""
    variable = rng.choice(list(model.domains))
    table = model.mechanisms[variable]
    rows = {**table.rows, rng.choice(list(table.rows)): rng.choice(model.domains[variable])}
    yield replace(model, mechanisms={**model.mechanisms, variable: Table(table.inputs, rows)})
    block = rng.choice(model.noise)
    masses = dict(zip(block.masses, rng.sample(list(block.masses.values()), len(block.masses)), strict=True))
    yield replace(model, noise=tuple(Noise(b.names, masses) if b is block else b for b in model.noise))
