"""Random theories with counts that some model of theirs gives exactly."""

import itertools
from collections import Counter

TERMS = (
    "E[Y_{X=1} - Y_{X=0}]",
    "P(Y=1 | do(X=1))",
    "E[Y_{X=0} | X=1]",
    "P(Y_{X=1}=1, Y_{X=0}=0)",
    "E[Y_{X=1} - Y_{X=0} | Z=1]",
    "P(Y_{X=1}=1) / P(Y_{X=0}=1)",
)


def drawn(rng, names="ZXY", most=2):
    """The text of a theory without its data, and the counts of its model over all values of the noise."""
    sizes = {name: rng.randint(2, most) for name in names}
    pairs = list(itertools.combinations(names, 2))
    arrows = [pair for pair in pairs if pair == ("X", "Y") or rng.random() < 0.6]
    arcs = [pair for pair in pairs if rng.random() < 0.3]
    counts = Counter()
    tables = {name: {} for name in names}

    def weight(name, value, inputs):
        """Each row of a table has the same sum."""
        if inputs not in tables[name]:
            cuts = [0, *sorted(rng.sample(range(1, 6), sizes[name] - 1)), 6]
            tables[name][inputs] = [b - a for a, b in itertools.pairwise(cuts)]
        return tables[name][inputs][value]

    for hidden in itertools.product((0, 1), repeat=len(arcs)):
        for row in itertools.product(*(range(sizes[name]) for name in names)):
            at, count = dict(zip(names, row, strict=True)), 1
            for name in names:
                shared = (u for u, arc in zip(hidden, arcs, strict=True) if name in arc)
                count *= weight(name, at[name], (*(at[a] for a, b in arrows if b == name), *shared))
            counts[row] += 10 * count
    edges = [*names, *map(" -> ".join, arrows), *map(" <-> ".join, arcs)]
    lines = [f"var {name} in 0..{size - 1}" for name, size in sizes.items()]
    return "\n".join([*lines, f"graph {', '.join(edges)}"]), counts
