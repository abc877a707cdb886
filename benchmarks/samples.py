"""`estimate` and `fit`: coverage, width, size and power in simulation, and the time for a million records.

`python -m benchmarks.samples [REPEATS [WORD]]` runs only the simulations, or those whose name has the word.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi2

import pchlogic
from benchmarks.harness import PCH, Row, time_process

REPEATS, RECORDS, POPULATION = 400, 1_000, 3_000_000
EFFECT = "E[Y_{X=1} - Y_{X=0}]"
ADJUSTED, INSTRUMENT = "C -> X -> Y, C -> Y", "Z -> X -> Y, X <-> Y"
VERMA = "A -> X -> M -> Y, X <-> Y"


class Draw:
    def __init__(self, seed: int, size: int) -> None:
        self.rng, self.size = np.random.default_rng(seed), size

    def coin(self, chance):
        return (self.rng.random(self.size) < chance).astype(int)

    def die(self, sides):
        return self.rng.integers(0, sides, self.size)

    def normal(self):
        return self.rng.normal(size=self.size)


# Each gives the columns of a sample. With `x`, the treatment is set and the same seed gives the same units.


def pick(natural, x):
    return natural if x is None else np.full_like(natural, x)


def adjusted(d, x=None, strata=8, base=0.2):
    c = d.die(strata)
    x = pick(d.coin(0.25 + 0.5 * c / strata), x)
    return {"C": c, "X": x, "Y": d.coin(base * (1 + x + 1.5 * c / strata))}


def numeric(d, x=None):
    c = d.die(4)
    x = pick(d.coin(0.2 + 0.15 * c), x)
    return {"C": c, "X": x, "Y": np.round(np.exp(0.5 * d.normal() + 0.3 * x + 0.2 * c), 1)}


def smooth(d, x=None):
    c, b = np.round(d.normal(), 1), d.coin(0.4)
    x = pick(d.coin(1 / (1 + np.exp(0.3 - 0.7 * c - 0.5 * b))), x)
    return {"C": c, "B": b, "X": x, "Y": d.coin(1 / (1 + np.exp(0.5 - x - 0.6 * c + 0.4 * b)))}


def front_door(d, x=None):
    u = d.coin(0.5)
    x = pick(d.coin(0.3 + 0.4 * u), x)
    m = d.coin(0.2 + 0.5 * x)
    return {"X": x, "M": m, "Y": d.coin(0.1 + 0.4 * m + 0.3 * u)}


def napkin(d, x=None):
    u, v = d.coin(0.5), d.coin(0.5)
    w = d.coin(0.2 + 0.3 * u + 0.3 * v)
    z = d.coin(0.3 + 0.4 * w)
    x = pick(d.coin(0.2 + 0.3 * z + 0.3 * u), x)
    return {"W": w, "Z": z, "X": x, "Y": d.coin(0.2 + 0.3 * x + 0.3 * v)}


def instrument(d, x=None, strength=0.5, strata=1, values=2):
    u, c, z = d.coin(0.5), d.die(strata), d.die(values)
    x = pick(d.coin(0.1 + strength * z / (values - 1) + 0.3 * u), x)
    y = sum(d.coin(0.1 + 0.3 * x + 0.3 * u + 0.2 * c / strata) for _ in range(values - 1))
    return {"Z": z, "X": x, "Y": y} | ({"C": c} if strata > 1 else {})


def on_the_edge(d, x=None, excess=0.0):
    """P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) is 1, and `excess` more."""
    z, kind = d.coin(0.5), d.coin(0.5)
    x = np.where(z == kind, d.coin(-2 * min(excess, 0)), d.coin(0.6))
    y = np.where(x == 0, np.where(d.coin(max(excess, 0) / 0.4), z, kind), d.coin(0.5))
    return {"Z": z, "X": x, "Y": y}


def chain(d, direct=0.0, strata=2):
    x = d.coin(0.5)
    m = np.where(d.coin(0.4), x * (strata - 1), d.die(strata)) if strata == 2 else d.die(strata)
    return {"X": x, "M": m, "Y": d.coin(0.25 + 0.4 * m / strata + direct * x)}


def verma(d, direct=0.0):
    a, u = d.coin(0.5), d.coin(0.5)
    x = d.coin(0.2 + 0.3 * a + 0.3 * u)
    m = d.coin(0.3 + 0.4 * x)
    return {"A": a, "X": x, "M": m, "Y": d.coin(0.15 + 0.3 * m + 0.3 * u + direct * a)}


@dataclass(frozen=True)
class Study:
    name: str
    model: Callable
    graph: str
    question: str = EFFECT
    weighted: bool = False  # records with Y=1 are drawn three times as often
    assume: tuple[str, ...] = ()

    def ask(self, word: str, seed: int, size: int = RECORDS):
        draw = Draw(seed, 2 * size if self.weighted else size)
        frame = pd.DataFrame(self.model(draw))
        head = f"P({', '.join(frame.columns)}) records"
        if self.weighted:
            frame = frame.assign(weight=3 - 2 * frame.Y)[draw.coin((1 + 2 * frame.Y) / 3) == 1][:size]
            head = head.replace("records", "weights weight")
        command = f"estimate {self.question}" if word == "estimate" else word
        return pchlogic.ask(command, graph=self.graph, data={head: frame}, assume=self.assume), frame


SMOOTH = "{B, C} -> {X, Y}, X -> Y"
VALUES = [
    Study("8 strata", adjusted, ADJUSTED),
    Study("40 strata", partial(adjusted, strata=40), ADJUSTED),
    Study("a rare outcome", partial(adjusted, base=0.015), ADJUSTED),
    Study("a risk ratio", adjusted, ADJUSTED, "E[Y_{X=1}] / E[Y_{X=0}]"),
    Study("sampling weights", adjusted, ADJUSTED, weighted=True),
    Study("a skewed numeric outcome", numeric, ADJUSTED),
    Study("front door", front_door, "X -> M -> Y, X <-> Y"),
    Study("napkin", napkin, "W -> Z -> X -> Y, W <-> X, W <-> Y"),
    *(
        Study(f"by {m}", smooth, SMOOTH, f"{EFFECT} by {m}")
        for m in ("regression", "weighting", "doubly robust")
    ),
]
BOUNDS = [
    Study("no assumption", adjusted, "C -> X -> Y, C -> Y, X <-> Y"),
    Study("instrument", instrument, INSTRUMENT),
    Study("idle instrument, whose terms tie", partial(instrument, strength=0), INSTRUMENT),
    Study("instrument on the edge", on_the_edge, INSTRUMENT),
    Study("instrument in 8 strata", partial(instrument, strata=8), f"{INSTRUMENT}, C -> {{X, Y}}"),
    Study("necessity and sufficiency", adjusted, ADJUSTED, "P(Y_{X=1}=1, Y_{X=0}=0)"),
]
TESTS = [
    (Study("chain", chain, "X -> M -> Y"), {"direct": 0.08}),
    (Study("chain, 100 strata", partial(chain, strata=100), "X -> M -> Y"), {"direct": 0.2}),
    (Study("chain, sampling weights", chain, "X -> M -> Y", weighted=True), {"direct": 0.1}),
    (Study("Verma constraint", verma, VERMA), {"direct": 0.1}),
    (Study("instrumental inequality", on_the_edge, INSTRUMENT), {"excess": 0.06}),
]


def coverage(study: Study, repeats: int, is_value: bool) -> str:
    """Of a value, or of the end of the bounds that is covered less often.

    An interval needs the width at which one of fixed length around the same estimates would cover.
    """
    if is_value:
        treated, untreated = (study.model(Draw(0, POPULATION), x)["Y"].mean() for x in (1, 0))
        truth = np.full(2, treated / untreated if "/" in study.question else treated - untreated)
    else:
        whole = study.ask("estimate", 0, POPULATION)[0]
        truth = np.array([whole.lower, whole.upper])
    results = [study.ask("estimate", seed)[0] for seed in range(1, repeats + 1)]
    ends, intervals = np.array([(r.lower, r.upper) for r in results]), np.array([r.interval for r in results])
    covered = min(np.mean((intervals[:, 0] <= end) & (end <= intervals[:, 1])) for end in truth)
    misses = np.maximum(ends[:, :1] - truth, truth - ends[:, 1:])
    margins = np.quantile(misses, 0.95, axis=0)
    needed = np.diff(ends).mean() + margins.sum()
    return f"covers {covered:.1%}; {np.diff(intervals).mean() / needed:.2f} times the width needed"


def likelihood_ratio(frame: pd.DataFrame) -> float:
    """The p-value of the textbook test of X _||_ Y | M."""
    sizes = [frame.groupby(list(names)).X.transform("size") for names in ("XMY", "M", "XM", "MY")]
    return chi2.sf(2 * np.log(sizes[0] * sizes[1] / (sizes[2] * sizes[3])).sum(), frame.M.nunique())


def rejections(study: Study, change: dict[str, float], repeats: int) -> str:
    words = []
    for what, model in (("size", study.model), ("power", partial(study.model, **change))):
        each = Study(study.name, model, study.graph, weighted=study.weighted)
        runs = [each.ask("fit", seed) for seed in range(1, repeats + 1)]
        words.append(f"{what} {np.mean([result.verdict == 'fails' for result, _ in runs]):.1%}")
        if study.name.startswith("chain") and not study.weighted:
            words[-1] += f" (likelihood ratio {np.mean([likelihood_ratio(f) < 0.05 for _, f in runs]):.1%})"
    return "; ".join(words)


def simulations(repeats: int, word: str = "") -> Iterator[Row]:
    jobs = [(f"Value, {s.name}", partial(coverage, s, repeats, True)) for s in VALUES]
    jobs += [(f"Bounds, {s.name}", partial(coverage, s, repeats, False)) for s in BOUNDS]
    jobs += [(f"Fit, {s.name}", partial(rejections, s, change, repeats)) for s, change in TESTS]
    for name, job in (each for each in jobs if word in each[0]):
        start, note = time.process_time(), job()
        yield Row(name, (time.process_time() - start) / repeats, note=note)


def large() -> Iterator[Row]:
    draw = Draw(0, 1_000_000)
    frame = pd.DataFrame(adjusted(draw, strata=1_000))
    variants = {
        "a binary outcome": (frame, ""),
        "a numeric outcome": (frame.assign(Y=np.round(frame.X + 10 * draw.normal(), 2)), ""),
        "sampling weights": (frame.assign(W=np.round(np.exp(draw.normal()), 4)), "weights W"),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (table, clause) in variants.items():
            table.to_csv(path := Path(folder, "records.csv"), index=False)
            ours = time_process(
                [*PCH, "estimate", EFFECT, "--graph", ADJUSTED, "--data", f'P(C, X, Y) "{path}" {clause}']
            )
            yield Row(f"A million records in 1,000 strata, {name}", ours, within=5, under=1_000)


def run() -> Iterator[Row]:
    yield from large()
    yield from simulations(REPEATS)


if __name__ == "__main__":
    for row in simulations(int(sys.argv[1]) if sys.argv[1:] else REPEATS, *sys.argv[2:]):
        print(f"{row.problem}: {row.note} ({row.ours:.3f} s each)", flush=True)
