"""Two variables with missing values: X is recorded where A is 1, and Y where B is 1.

The problems are drawn from a seed, or read from `bivariate_missingness.csv` in a folder: the data set of that
name in the R package dosearch, written out with its column titles.
"""

import csv
import itertools
import random
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.families import outcome, slowest
from benchmarks.harness import Row
from pchlogic.questions.answers import Identification
from pchlogic.syntax.text import text

COUNT = 100
SOURCES = "P(A, B), P(X | A=1, B), P(Y | A, B=1), P(X, Y | A=1, B=1)"
TERMS = {
    "jointXY": "P(x, y)",
    "marginX": "P(x)",
    "marginY": "P(y)",
    "YcondX": "P(y | x)",
    "YdoX": "P(y | do(x))",
}
NAMES = {"x": "X", "y": "Y", "r_x": "A", "r_y": "B", "->": "->", "--": "<->"}


def question(edges: list[str], term: str) -> str:
    return f"graph {', '.join([*'XYAB', *edges])}\nidentify {term} from {SOURCES}"


def drawn(rng: random.Random) -> str:
    """Being recorded causes neither variable."""
    arrows = itertools.combinations(["X", "Y", *rng.sample("AB", 2)], 2)
    edges = [*map(" -> ".join, arrows), *map(" <-> ".join, itertools.combinations("XYAB", 2))]
    return question([edge for edge in edges if rng.random() < 0.5], rng.choice(list(TERMS.values())))


def published(folder: Path) -> Iterator[str]:
    """Those that dosearch identifies."""
    with (folder / "bivariate_missingness.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            found = re.findall(r"(\w+) (->|--) (\w+)", row["graph"])
            edges = [" ".join(NAMES[word] for word in edge) for edge in found]
            yield from (
                question(edges, term) for title, term in TERMS.items() if row[title].lower() == "true"
            )


def run(source: str) -> Iterator[Row]:
    if source.isdigit():
        rng = random.Random(int(source))
        problem, target, texts = f"Missing data, seed {source}", None, [drawn(rng) for _ in range(COUNT)]
    else:
        problem, target, texts = "Missing data that dosearch identifies", 1, list(published(Path(source)))
    outcomes = list(map(outcome, texts))
    lengths = [len(text(o.answer.estimand)) for o in outcomes if isinstance(o.answer, Identification)]
    yield slowest(problem, outcomes, target, f"; formulas of at most {max(lengths, default=0)} characters")
