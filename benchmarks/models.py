"""Valuation, collapse relative to a model, and sampling, beside pyAgrum and the all-types Z3 encoding.

Beside a peer, both sides start from Python values, build their network, and report the best of three runs.
"""

import itertools
import math
import random
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from benchmarks.harness import PCH, Peer, Row, Timing, time_call, time_process
from pchlogic.documents.writer import model_text
from pchlogic.engines.solver import z3_worker
from pchlogic.engines.solver.smtlib import applied
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.question import Collapse, Question
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Theory
from pchlogic.models.valuation import evaluate
from pchlogic.questions.dispatch import ask
from pchlogic.questions.studies.sampling import Prior, drawn_model
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Outcome, Prob, Table, event

PYAGRUM = Peer("pyagrum")
CAP = 60
BINARY = (0, 1)

Sparse = list[tuple[str, list[str], list[int], Fraction]]  # name, parents, table, chance of a flip


def run() -> Iterator[Row]:
    yield generic_collapse()
    priors = [Prior(2, 2, 3), Prior(2, 3, 4), Prior(3, 2, 2), Prior(3, 2, 8), Prior(3, family="chain")]
    small = (drawn_model(priors[index % len(priors)], 0, index) for index in range(150))
    both = "collapse L3 to L2\ncollapse L2 to L1"
    source = "\n".join(asking(model, both) for model in small)
    yield Row("300 collapse questions on small models, as a process", process(source), within=5, under=1000)
    plan = sparse(200, 2, 5)
    source = asking(model_of(plan), f"eval {text(query(plan))}\n{both}")
    yield Row(
        "200 variables: a counterfactual and both collapses, as a process",
        process(source),
        within=6,
        under=1000,
    )
    sampled = time_process([*PCH, "cht", "--variables", "3", "--samples", "10000", "--json"])
    yield Row("10,000 sampled models of 3 binary variables, as a process", sampled, within=10, under=1000)
    for size, parents, window in (
        (100, 2, 5),
        (500, 1, 1),
        (500, 2, 3),
        (500, 2, 5),
        (500, 3, 5),
        (500, 2, 500),
    ):
        yield counterfactual(size, parents, window)


def asking(model: Model, commands: str) -> str:
    return f"{model_text(model).rstrip().removesuffix('}')}\n{commands}\n}}"


def process(source: str) -> Timing:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "models.pch")
        path.write_text(source, encoding="utf-8")
        return time_process([*PCH, "run", path, "--json"])


def sparse(size: int, parents: int, window: int) -> Sparse:
    """Each variable has that many parents among the `window` before it, and responds to all of them."""
    rng, plan = random.Random(f"{size}/{parents}/{window}"), []
    for place in range(size):
        earlier = range(max(0, place - window), place)
        own = [f"V{k}" for k in rng.sample(earlier, min(parents, len(earlier)))]
        table = [1, *[0] * (2 ** len(own) - 1)]
        rng.shuffle(table)
        plan.append((f"V{place}", own, table, Fraction(rng.randint(1, 9), 20)))
    return plan


def model_of(plan: Sparse) -> Model:
    noise, mechanisms = [], {}
    for name, parents, table, chance in plan:
        noise.append(Noise((f"U{name}",), {(0,): 1 - chance, (1,): chance}))
        keys = itertools.product(BINARY, repeat=len(parents) + 1)
        values = (entry ^ flip for entry in table for flip in BINARY)
        mechanisms[name] = Table(
            tuple(map(Outcome, [*parents, f"U{name}"])), dict(zip(keys, values, strict=True))
        )
    return Model("Sparse", dict.fromkeys(mechanisms, BINARY), tuple(noise), mechanisms)


def ends(plan: Sparse) -> tuple[str, str]:
    """The last variable, and its ancestor a tenth of the way along."""
    parents = {name: own for name, own, _, _ in plan}
    ancestors = set(reach([plan[-1][0]], parents.__getitem__))
    return next(name for name, *_ in plan[len(plan) // 10 :] if name in ancestors), plan[-1][0]


def query(plan: Sparse) -> Prob:
    treatment, target = ends(plan)
    return Prob(event([(target, 1)], [(treatment, 1)]), event([(treatment, 0), (target, 0)]))


def counterfactual(size: int, parents: int, window: int) -> Row:
    plan = sparse(size, parents, window)
    term, (treatment, target) = query(plan), ends(plan)
    seconds, value = time_call(lambda: evaluate(model_of(plan), term), repeat=3)
    variables = [(*entry, float(chance)) for *entry, chance in plan]
    theirs = PYAGRUM.run({"variables": variables, "treatment": treatment, "target": target}, cap=CAP)
    if "value" in theirs.reply and not math.isclose(theirs.reply["value"], value, rel_tol=1e-4):
        raise AssertionError(f"pyAgrum gives {theirs.reply['value']}, not {float(value)}")
    problem = (
        f"A counterfactual on {size} variables, each with {parents} of the {window} before it as parents"
    )
    return Row(problem, seconds, "pyAgrum", theirs, speedup=2 if size == 500 else None)


def generic_collapse() -> Row:
    """Every one of the 32,768 response types of 4 binary variables has a mass of its own."""
    names, rng = "ABCD", random.Random(0)
    types = list(itertools.product(*(range(2**2**place) for place in range(len(names)))))
    weights = [rng.randint(1, 1000) for _ in types]
    total = sum(weights)
    masses = {kind: Fraction(weight, total) for kind, weight in zip(types, weights, strict=True)}

    def respond(kind: int, earlier: tuple[int, ...]) -> int:
        return kind >> sum(value << k for k, value in enumerate(earlier)) & 1

    mechanisms = {
        name: Table(
            tuple(map(Outcome, [*names[:place], f"U{name}"])),
            {
                (*earlier, kind): respond(kind, earlier)
                for earlier in itertools.product(BINARY, repeat=place)
                for kind in range(2**2**place)
            },
        )
        for place, name in enumerate(names)
    }

    def ours() -> str:
        noise = Noise(tuple(f"U{name}" for name in names), masses)
        model = Model("Generic", dict.fromkeys(names, BINARY), (noise,), mechanisms)
        return ask(Question(Collapse(3, 2), Theory(model.domains), model)).answer.verdict

    # One real for each type, in the model's own order only: the same L2, and some other mass.
    lines = [f"(declare-const t{k} Real) (assert (>= t{k} 0))" for k in range(len(types))]
    for do in itertools.product((None, *BINARY), repeat=len(names) - 1):
        cells: dict[tuple[int, ...], list[int]] = {}
        for k, kinds in enumerate(types):
            path: tuple[int, ...] = ()
            for forced, kind in zip((*do, None), kinds, strict=True):
                path += (respond(kind, path) if forced is None else forced,)
            cells.setdefault(path, []).append(k)
        for cell in cells.values():
            lines.append(
                f"(assert (= {applied('+', (f't{k}' for k in cell))} {sum(weights[k] for k in cell)}))"
            )
    lines.append(f"(assert {applied('or', (f'(> t{k} {weight})' for k, weight in enumerate(weights)))})")
    seconds, verdict = time_call(ours, repeat=3)
    assert verdict == "separates"
    try:
        with budget.within(CAP):
            theirs = Timing(time_call(lambda: z3_worker.solve("\n".join(lines), []))[0])
    except budget.OutOfTime:
        theirs = Timing(CAP, capped=True)
    except budget.GaveUp as failure:
        theirs = Timing(None, failure=str(failure))
    return Row(
        "L3 to L2 for a generic model of 4 binary variables", seconds, "all-types Z3", theirs, speedup=100
    )
