"""The textbook encoding of a bounds problem: one unknown for each response type of each confounded component.

A probability is a sum of products of *forms*; a form is the mass of one component's types that give certain
responses. The baselines hand this to a solver as it stands.
"""

import itertools
import math

import numpy


class Encoding:
    def __init__(self, request):
        self.values = request["values"]
        self.parents = {
            node: [tail for tail, head in request["arrows"] if head == node] for node in self.values
        }
        self.component = {node: (node,) for node in self.values}
        for a, b in request["arcs"]:
            merged = tuple(sorted({*self.component[a], *self.component[b]}))
            self.component.update(dict.fromkeys(merged, merged))
        # The law of an unconfounded root is read off the joint table, which keeps an instrument linear.
        self.known = {}
        for place, node in enumerate(self.values):
            if request["counts"] and not self.parents[node] and self.component[node] == (node,):
                table = numpy.array(request["counts"], dtype=float)
                self.known[node] = (
                    numpy.bincount(table[:, place].astype(int), table[:, -1]) / table[:, -1].sum()
                )
        self.facts = [(self.polynomial([(1, event)]), value) for event, value in request["facts"]]
        self.objective = self.polynomial(request["objective"])

    def polynomial(self, terms):
        """Pairs of a coefficient and a list of forms, each a component with some of its responses."""
        result = []
        for coefficient, event in terms:
            for table in self.tables(event):
                forms, weight = {}, coefficient
                for (node, setting), value in sorted(table.items()):
                    if node in self.known:
                        weight *= self.known[node][value]
                    else:
                        forms.setdefault(self.component[node], []).append(((node, setting), value))
                result.append((weight, [(component, tuple(part)) for component, part in forms.items()]))
        return result

    def tables(self, event):
        """The disjoint partial response tables under which the event holds."""
        tables = [{}]
        for do in {tuple(do.items()) for _, do, _ in event}:
            wanted = {name: value for name, world, value in event if tuple(world.items()) == do}
            needed = set(wanted)
            for node in reversed(self.values):
                if node in needed and node not in dict(do):
                    needed.update(self.parents[node])
            states = [(table, dict(do)) for table in tables]
            for node in (node for node in self.values if node in needed and node not in dict(do)):
                choices = [wanted[node]] if node in wanted else range(self.values[node])
                states = [
                    (table | {key: value}, world | {node: value})
                    for table, world in states
                    for key in [(node, tuple(world[parent] for parent in self.parents[node]))]
                    for value in choices
                    if table.get(key, value) == value
                ]
            tables = [table for table, _ in states]
        return tables

    def responses(self, component):
        ranges = {node: [range(self.values[parent]) for parent in self.parents[node]] for node in component}
        return [(node, setting) for node in component for setting in itertools.product(*ranges[node])]

    def size(self, component):
        return math.prod(self.values[node] for node, _ in self.responses(component))

    def types(self, form):
        """The indices of the types whose mass the form is."""
        component, fixed = form[0], dict(form[1])
        indices = numpy.zeros(1, dtype=numpy.int64)
        for key in self.responses(component):
            count = self.values[key[0]]
            indices = numpy.add.outer(indices * count, [fixed[key]] if key in fixed else range(count)).ravel()
        return indices
