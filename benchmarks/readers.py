"""Reading large files: a bound from a CSV file of records, and a Bayesian network in BIF."""

import itertools
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PCH, Row, time_call, time_process
from pchlogic.documents.networks import read_network

QUESTION = 'graph X -> Y, X <-> Y\ndata P(X, Y) "records.csv"\nbound E[Y_{X=1} - Y_{X=0}] expect sharp\n'


def run() -> Iterator[Row]:
    generator = random.Random(1)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "bound.pch").write_text(QUESTION, encoding="utf-8")
        for size, target in ((10**6, 5), (10**7, None)):
            with (directory / "records.csv").open("w", encoding="utf-8") as file:
                file.write("id,X,Y,site\n")
                file.writelines(records(size, generator))
            timing = time_process([*PCH, "run", directory / "bound.pch"])
            yield Row(f"A bound from a CSV file of {size:,} records, as a process", timing, within=target)
        for size in (100, 1000):
            (directory / "network.bif").write_text("\n".join(network(size, generator)), encoding="utf-8")
            seconds, _ = time_call(lambda: read_network(directory / "network.bif"), repeat=2)
            yield Row(f"Reading a BIF network of {size:,} variables with 3 values and 2 parents", seconds)


def records(size: int, generator: random.Random) -> Iterator[str]:
    return (f"{index},{generator.getrandbits(1)},{generator.getrandbits(1)},north\n" for index in range(size))


def network(size: int, generator: random.Random) -> Iterator[str]:
    for index in range(size):
        yield f"variable V{index} {{ type discrete [ 3 ] {{ a, b, c }}; }}"
        parents = [f"V{parent}" for parent in generator.sample(range(index), min(index, 2))]
        yield f"probability ( V{index} | {', '.join(parents)} ) {{"
        for setting in itertools.product("abc", repeat=len(parents)):
            low, high = sorted(generator.sample(range(1000), 2))
            start = f"({', '.join(setting)})" if parents else "table"
            yield f"  {start} {low / 1000}, {(high - low) / 1000}, {(1000 - high) / 1000};"
        yield "}"
