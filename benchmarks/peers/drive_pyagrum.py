"""A counterfactual by pyAgrum, on a twin network that copies only the descendants of the treatment.

A request holds `variables` in causal order, each as [name, parents, table, chance]: the variable is its
table's entry for its parents, flipped with that chance. The query is
P(target_{treatment=1}=1 | treatment=0, target=0).

A request with `network`, the path of a BIF file, holds `queries` instead. Each is [outcome, given, do], where
each part is a variable with the place of its value, or null. Their time is in CPU seconds, with the loading.
"""

import json
import sys
import time

import pyagrum


def counterfactual(request):
    network, twins = pyagrum.BayesNet(), {}

    def add(name, parents, table):
        network.add(name, 2)
        for parent in reversed(parents):  # the last parent varies fastest
            network.addArc(parent, name)
        network.cpt(name).fillWith(table)

    for name, parents, table, chance in request["variables"]:
        add(f"U{name}", [], [1 - chance, chance])
        rows = [float(entry ^ flip == value) for entry in table for flip in (0, 1) for value in (0, 1)]
        add(name, [*parents, f"U{name}"], rows)
        if name == request["treatment"]:
            add(twins.setdefault(name, f"T{name}"), [], [0, 1])
        elif any(parent in twins for parent in parents):
            add(twins.setdefault(name, f"T{name}"), [*(twins.get(p, p) for p in parents), f"U{name}"], rows)
    target = twins[request["target"]]
    inference = pyagrum.LazyPropagation(network)
    inference.setEvidence({request["treatment"]: 0, request["target"]: 0})
    inference.addTarget(target)
    return inference.posterior(target)[1]


def probability(network, outcome, given, do):
    if do:
        network = pyagrum.BayesNet(network)
        for parent in network.parents(do[0]):
            network.eraseArc(parent, network.idFromName(do[0]))
        network.cpt(do[0]).fillWith(1).normalize()
    inference = pyagrum.LazyPropagation(network)
    inference.setEvidence(dict(filter(None, [given, do])))
    inference.addTarget(outcome[0])
    return inference.posterior(outcome[0])[outcome[1]]


def queries(request):
    start = time.process_time()
    try:
        network = pyagrum.loadBN(request["network"])
    except pyagrum.GumException:
        return {"failure": "does not read the file"}
    values = [probability(network, *query) for query in request["queries"]]
    return {"seconds": time.process_time() - start, "values": values}


def best_of_three(request):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        value = counterfactual(request)
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "value": value}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    print(json.dumps(queries(request) if "network" in request else best_of_three(request)))
