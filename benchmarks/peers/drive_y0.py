"""P(y | do(x)) by y0, from the lists of edges to the formula's text."""

import json
import sys
import time

from y0.algorithm.identify import identify_outcomes
from y0.dsl import Variable
from y0.graph import NxMixedGraph

if __name__ == "__main__":
    request = json.load(sys.stdin)
    start = time.perf_counter()
    graph = NxMixedGraph.from_str_edges(request["nodes"], request["arrows"], request["arcs"])
    treatments, outcomes = (set(map(Variable, request[key])) for key in ("treatments", "outcomes"))
    formula = str(identify_outcomes(graph, treatments, outcomes))
    print(json.dumps({"seconds": time.perf_counter() - start, "characters": len(formula)}))
