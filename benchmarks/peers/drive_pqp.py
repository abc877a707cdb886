"""P(y | do(x)) by pqp, from the lists of edges to the formula's text, without its log of steps."""

import json
import sys
import time

from pqp.identification import Graph
from pqp.symbols import Variable

if __name__ == "__main__":
    request = json.load(sys.stdin)
    start = time.perf_counter()
    node = {name: Variable(name) for name in request["nodes"]}
    arrows = [node[head] <= node[tail] for tail, head in request["arrows"]]
    graph = Graph(arrows + [node[a] & node[b] for a, b in request["arcs"]])
    formula = str(graph._idc(request["outcomes"], request["treatments"]))
    print(json.dumps({"seconds": time.perf_counter() - start, "characters": len(formula)}))
