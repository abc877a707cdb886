"""Bounds on one P(y | do(x)) by pici, on its SciPy back end. It takes records, which are made beforehand."""

import pandas
from pici import CausalModel
from pici.intervention_inference_algorithm.linear_programming.opt_problem_builder import build_linear_problem
from serving import serve


def records(request):
    table = pandas.DataFrame(request["counts"], columns=[*request["values"], "count"])
    return request | {"records": table.loc[table.index.repeat(table.pop("count"))].reset_index(drop=True)}


def bound(request):
    [(_, [(target, do, value)])] = request["objective"]
    confounded = {node for arc in request["arcs"] for node in arc}
    groups = request["arcs"] + [[node] for node in request["values"] if node not in confounded]
    causes = {f"U{index}": group for index, group in enumerate(groups)}
    arrows = request["arrows"] + [(cause, node) for cause, group in causes.items() for node in group]
    model = CausalModel(
        data=request["records"],
        edges=", ".join(f"{tail} -> {head}" for tail, head in arrows),
        unobservables_labels=list(causes),
        custom_cardinalities=request["values"] | dict.fromkeys(causes, 0),
        interventions=list(do.items()),
        target=(target, value),
    )
    ends = build_linear_problem(model.graph, model.data, model.interventions[0], model.target, "scipy")
    return sorted(abs(float(end)) for end in ends)  # this back end returns both ends negated


if __name__ == "__main__":
    serve(bound, prepare=records)
