"""The baseline for polynomial problems: every response type is an unknown for SCIP's global search."""

import functools

from pyscipopt import Model, quickprod, quicksum
from response_types import Encoding
from serving import serve

GAP = 0.005  # at each end, to match the width of 0.01 at which autobounds stops


def end(encoding, sense, cap):
    solver = Model()
    solver.hideOutput()
    solver.setParams({"limits/absgap": GAP, "limits/time": cap})

    @functools.cache
    def masses(component):
        unknowns = [solver.addVar(ub=1) for _ in range(encoding.size(component))]
        solver.addCons(quicksum(unknowns) == 1)
        return unknowns

    @functools.cache
    def mass(form):
        unknown = solver.addVar(ub=1)
        solver.addCons(unknown == quicksum(masses(form[0])[index] for index in encoding.types(form)))
        return unknown

    def expression(polynomial):
        return quicksum(float(weight) * quickprod(map(mass, forms)) for weight, forms in polynomial)

    for polynomial, value in encoding.facts:
        solver.addCons(expression(polynomial) == value)
    objective = solver.addVar(lb=-1, ub=1)
    solver.addCons(objective == expression(encoding.objective))
    solver.setObjective(objective, sense)
    solver.optimize()
    return solver.getDualbound()


def bound(request):
    encoding = Encoding(request)
    return [end(encoding, sense, request["cap"]) for sense in ("minimize", "maximize")]


if __name__ == "__main__":
    serve(bound)
