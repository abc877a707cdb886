"""From text to questions: large files of each kind, with the parser already built."""

import itertools
import random
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, time_call
from pchlogic.documents.loader import load


def _files() -> dict[str, str]:
    generator = random.Random(0)
    edges = generator.sample(list(itertools.combinations(range(1000), 2)), 5000)
    chain = (f"U{i} ~ bernoulli(0.1); V{i} := (V{i - 1} and V{i // 2}) xor U{i}" for i in range(1, 500))
    rows = (f"{key}: {generator.randrange(100)}" for key in itertools.product(range(10), repeat=4))
    return {
        "1,000 claims": "graph Z -> X -> Y, Z -> Y\n"
        + "check P(y | do(x)) = sum_z P(y | x, z) P(z)\n" * 1000,
        "a model of 500 variables": "model M { V0 := 1\n" + "\n".join(chain) + "}",
        "a graph of 1,000 nodes and 5,000 edges": "graph " + ", ".join(f"V{a} -> V{b}" for a, b in edges),
        "a sum of 600 terms": "var X, Y; bound " + " + ".join(f"{i} P(Y=1 | X=0)" for i in range(600)),
        "a data table of 10,000 rows": "var A, B, C, D in 0..9; data P(A, B, C, D) {"
        + ",\n".join(rows)
        + "}",
    }


def run() -> Iterator[Row]:
    for problem, text in _files().items():
        yield Row(f"load {problem}", time_call(partial(load, text), repeat=2)[0])
