"""Collapse of L3 to L2 by brute force: a linear program over all the response types of every causal order."""

import itertools
from functools import cache

import highspy
import numpy as np

from tests.support import naive


def collapses(model) -> bool:
    """Whether no other law of types, in any order, gives every experiment the same distribution."""
    domains = tuple(model.domains.items())
    worlds = list(naive.interventions(model.domains))
    law = {}
    for unit, mass in naive.units(model):
        story = tuple(tuple(map(naive.solve(model, unit, do).get, model.domains)) for do in worlds)
        law[story] = law.get(story, 0) + float(mass)
    target = sum(mass * _column(domains, story) for story, mass in law.items())
    for order in itertools.permutations(model.domains):
        stories, matrix = _types(domains, order)
        foreign = np.array([story not in law for story in stories], dtype=float)
        most = _maximum(foreign, matrix, target)
        if most is not None and (
            most > 1e-7 or np.linalg.matrix_rank(matrix[:, foreign == 0]) < sum(foreign == 0)
        ):
            return False
    return True


def _column(domains, story):
    outcomes = list(itertools.product(*(values for _, values in domains)))
    return np.array([solution == outcome for solution in story for outcome in outcomes], dtype=float)


@cache
def _types(domains, order):
    """For each type of this order, what happens in every experiment."""
    values = dict(domains)
    nodes = [(v, key) for k, v in enumerate(order) for key in itertools.product(*map(values.get, order[:k]))]
    worlds = [dict(do) for do in naive.interventions(values)]
    stories = []
    for responses in itertools.product(*(values[variable] for variable, _ in nodes)):
        table, story = dict(zip(nodes, responses, strict=True)), []
        for do in worlds:
            path = ()
            for variable in order:
                path += (do.get(variable, table[variable, path]),)
            story.append(tuple(path[order.index(variable)] for variable in values))
        stories.append(tuple(story))
    return stories, np.array([_column(domains, story) for story in stories]).T


def _maximum(gain, matrix, target):
    allowed = ~matrix[target == 0].any(axis=0)  # the other types do what the model never does
    if not allowed.any():
        return None
    solver = highspy.Highs()
    solver.silent()
    solver.addRows(len(target), target, target, 0, [], [], [])
    for cost, column in zip(gain[allowed], matrix.T[allowed], strict=True):
        rows = np.flatnonzero(column)
        solver.addCol(-cost, 0, 1, len(rows), rows, column[rows])
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return -solver.getObjectiveValue() if solved else None
