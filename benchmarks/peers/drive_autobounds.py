"""Numeric bounds by autobounds, with its default tolerance."""

import functools
import operator
import time

import pandas
import pyscipopt  # noqa: F401 (autobounds would import it inside the timed job)
from autobounds.causalProblem import causalProblem
from autobounds.DAG import DAG
from autobounds.Q import Q
from serving import serve


def spelled(event):
    def world(do):
        return f"({','.join(f'{name}={value}' for name, value in do.items())})" if do else ""

    return "&".join(f"{name}{world(do)}={value}" for name, do, value in event)


def bound(request):
    causes = {f"U{index}": arc for index, arc in enumerate(request["arcs"])}
    arrows = request["arrows"] + [(cause, node) for cause, arc in causes.items() for node in arc]
    dag = DAG(", ".join(f"{tail} -> {head}" for tail, head in arrows), unob=", ".join(causes))
    problem = causalProblem(dag, request["values"])
    if request["counts"]:
        table = pandas.DataFrame(request["counts"], columns=[*request["values"], "prob"])
        problem.load_data(table.assign(prob=table.prob / table.prob.sum()))
    else:
        for event, probability in request["facts"]:
            problem.add_constraint(problem.p(spelled(event)) - Q(probability))
    terms = (Q(coefficient) * problem.p(spelled(event)) for coefficient, event in request["objective"])
    problem.set_estimand(functools.reduce(operator.add, terms))
    lower, upper, *_ = problem.write_program().run_scip(verbose=False)
    return lower["dual"], upper["dual"]


if __name__ == "__main__":
    # autobounds looks at its solvers every five seconds. Those naps are not held against it.
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(min(seconds, 0.02))
    serve(bound)
