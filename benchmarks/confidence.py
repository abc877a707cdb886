"""`bound ... confidence` on simulated samples: its time, and its width beside that of the normal interval."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

import pchlogic
from benchmarks.harness import Row, time_call

EFFECT = "E[Y_{X=1} - Y_{X=0}]"
DESIGNS = {
    "adjustment": ("W -> X -> Y, W -> Y", EFFECT),
    "mediation": ("W -> {X, M, Y}, X -> M -> Y, X -> Y", "E[Y_{X=1, M_{X=0}} - Y_{X=0}]"),
    "instrument": ("W -> {Z, X, Y}, Z -> X -> Y, X <-> Y", EFFECT),
}


def sample(design: str, strata: int, records: int, values: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([strata, records, values])
    w = rng.integers(strata, size=records)

    def chance(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, strata)[w]

    z, u = rng.binomial(1, chance(0.3, 0.7)), rng.binomial(1, 0.5, records) * (design == "instrument")
    x = rng.binomial(1, chance(0, 0.1) + 0.7 * z + 0.15 * u)
    m = rng.binomial(1, chance(0.2, 0.5) + 0.3 * x) * (design == "mediation")
    y = rng.binomial(values - 1, chance(0.1, 0.5) + 0.2 * (x + m + u))
    return {name: c for name, c in zip("WZXMY", (w, z, x, m, y), strict=True) if name in DESIGNS[design][0]}


def normal_width(columns: dict[str, np.ndarray]) -> float:
    """Of the asymptotic interval for the adjusted effect, from its influence function."""
    w, x, y = (columns[name] for name in "WXY")
    sizes = np.bincount(2 * w + x)
    means = np.bincount(2 * w + x, y) / sizes
    residuals = (2 * x - 1) * (y - means[2 * w + x]) * np.bincount(w)[w] / sizes[2 * w + x]
    return 2 * 1.96 * float(np.std(residuals + means[2 * w + 1] - means[2 * w])) / len(w) ** 0.5


def row(design: str, strata: int, records: int, values: int = 2) -> Row:
    (graph, term), columns = DESIGNS[design], sample(design, strata, records, values)
    counts = Counter(zip(*(column.tolist() for column in columns.values()), strict=True))
    table = ", ".join(f"{cell}: {count}" for cell, count in counts.items())
    text = f"""var W in 0..{strata - 1}; var Y in 0..{values - 1}; graph {graph}
        data P({", ".join(columns)}) {{{table}}}
        bound {term} confidence 0.95"""
    seconds, [found] = time_call(lambda: pchlogic.run(text))
    note = f"{float(found.upper - found.lower):.3f} wide"
    note += f"; the normal interval is {normal_width(columns):.3f}" if design == "adjustment" else ""
    return Row(
        f"{design}, {strata} strata, {records:,} records, {values} outcomes", seconds, within=3, note=note
    )


def run() -> Iterator[Row]:
    for design in DESIGNS:
        yield row(design, 8, 4_000)
        yield row(design, 50, 40_000)
        yield row(design, 8, 4_000, 10)
    yield row("adjustment", 500, 400_000)
