"""Five questions of layers 1 and 2 about each Bayesian network in a folder, as one process, beside pyAgrum.

Both sides are in CPU seconds, and load the file. Ours has its start-up too, and is exact.
"""

import json
import math
import random
import resource
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from benchmarks.harness import PCH, Peer, Row, time_process
from pchlogic.documents.decoding import read_text
from pchlogic.documents.networks import read_network
from pchlogic.models.theory import Theory
from pchlogic.syntax.text import name_text, quoted, value_text

PYAGRUM = Peer("pyagrum")
SEED = 20
CAP = 300
LARGE = ("barley", "mildew", "diabetes", "link")  # of the bnlearn repository; they may take 15 s, and not 3

Test = tuple[str, int]  # a variable, and the place of a value in its domain
Query = tuple[Test, Test | None, Test | None]  # the outcome, what is given, and what is set


def run(folder: Path | None) -> Iterator[Row]:
    for path in sorted([*folder.glob("*.bif"), *folder.glob("*.bif.gz")]) if folder else ():
        yield row(path.resolve())


def drawn(theory: Theory, rng: random.Random) -> list[Query]:
    """About a variable with many ancestors, a parent of it and a root, at the values of a random unit."""
    diagram, unit = theory.diagram, {}
    for data in theory.assumptions:
        masses = next(s.masses for s in data.strata if all(unit[name] == value for name, value in s.do))
        unit[data.distribution.outcomes[0]] = rng.choices(list(masses), list(masses.values()))[0][0]
    deepest = sorted(diagram.nodes, key=lambda node: -len(diagram.ancestors([node])))
    target = rng.choice(deepest[: 1 + len(deepest) // 10])
    roots = [node for node in diagram.ancestors([target]) if not diagram.parents[node]]
    names = target, rng.choice(diagram.parents[target] or roots), rng.choice(roots)
    y, x, root = ((name, theory.domains[name].index(unit[name])) for name in names)
    return [(y, None, None), (x, y, None), (y, None, x), (root, y, None), (y, None, root)]


def command(theory: Theory, query: Query) -> str:
    outcome, given, do = (
        test and f"{name_text(test[0])}={literal(theory.domains[test[0]][test[1]])}" for test in query
    )
    return f"bound P({outcome}{f' | {given}' if given else f' | do({do})' if do else ''}) expect sharp"


def literal(value: object) -> str:
    return quoted(value) if isinstance(value, str) else value_text(value)


def approximate(fraction: str) -> float:
    above, _, below = fraction.partition("/")
    return float(Decimal(above) / Decimal(below or 1))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(path: Path) -> Row:
    name, theory = path.name.partition(".")[0], read_network(path)
    queries = drawn(theory, random.Random(f"{SEED}/{name}"))
    with tempfile.TemporaryDirectory() as scratch:
        source, plain = Path(scratch, "questions.pch"), Path(scratch, "network.bif")
        lines = [f"network {quoted(str(path))}", *(command(theory, query) for query in queries)]
        source.write_text("\n".join(lines), encoding="utf-8")
        plain.write_text(read_text(path), encoding="utf-8")
        start = cpu_seconds()
        ours = time_process([*PCH, "run", source, "--json", "--timeout", str(CAP)], cap=CAP)
        spent = cpu_seconds() - start
        theirs = PYAGRUM.run({"network": str(plain), "queries": queries}, cap=CAP)
    if ours.seconds is not None and not ours.capped:
        ours, results = replace(ours, seconds=spent), json.loads(ours.output)["results"]
        assert all(result["lower"] == result["upper"] for result in results)
        for result, value in zip(results, theirs.reply.get("values", ()), strict=False):
            # pyAgrum does not rescale the rows that miss 1.
            if not math.isclose(approximate(result["lower"]), value, rel_tol=1e-3, abs_tol=1e-9):
                raise AssertionError(f"pyAgrum gives {value} for {result['question']} in {name}")
    problem = f"{name}, {len(theory.domains):,} variables"
    return Row(problem, ours, "pyAgrum", theirs, within=15 if name in LARGE else 3, under=1000)
