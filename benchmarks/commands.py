"""Every command on a study of the usual size and on one of ten times that, as a process and as a call.

A study has covariates, each caused by one or two of the three before it. The last, Z, confounds X and Y,
and M mediates. So every variable is an ancestor of Y, and none can be dropped. Times are CPU seconds.
"""

import random
import resource
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pchlogic
from benchmarks.harness import PCH, Row, time_process

SIZES = (6, 60)  # variables
RECORDS = 500  # for each variable
TIMEOUT = 10
SEED = 3

OF_A_MODEL = (
    "eval P(Y_{X=0}=0 | X=1, Y=1)",
    "check P(Y_{X=1}=1) >= P(X=1, Y=1)",
    "explain P(Y_{X=1}=1 | X=0)",
    "collapse L2 to L1",
    "collapse L3 to L2",
    "collapse P(Y_{X=1}=1, Y_{X=0}=0) to L2",
    "markov GRAPH",
    "cbn GRAPH",
    "minimal GRAPH",
    "faithful GRAPH",
)
OF_A_DIAGRAM = (
    "check P(y | do(x)) = sum_z P(y | x, z) P(z)",
    "check P(y | do(x)) = P(y | x) expect invalid",
    "check generic P(Y=1 | do(X=1)) != P(Y=1 | X=1)",
    "find P(Y_{X=1}=1) > P(Y_{X=0}=1) and P(Y=1 | X=1) < P(Y=1 | X=0)",
    "when P(Y_{X=1}=1, X=0) = 0",
    "collapse L2 to L1",
    "collapse P(Y_{X=1}=1, Y_{X=0}=0) to L2",
    "models A, B; find agrees(A, B, P(X, Y)) and A.P(Y_{X=1}=1) > B.P(Y_{X=1}=1)",
    "identify P(y | do(x))",
    "identify P(y | do(x)) from P(X, Y)",
    "identify E[Y | do(X := Z)]",
    "identify E[Y_{X=1, M=M_{X=0}}]",
    "regime There { vary Z }; identify P(y | do(There, x)) from P(Z, Y | do(X)), P(Z | do(There))",
    "derive P(y | do(x))",
    "derive P(y_x | x')",
    "bound P(Y_{X=1}=1) from P(X, Y)",
    "constraints from P(X, M, Y)",
    "diagram do(X)",
    "swig do(X)",
    "twin do(X)",
    "cpdag",
    "pag",
    "components",
    "factorization",
    "independences",
    "separated Y_x _||_ X | Z",
    "equivalent GRAPH",
    "backdoor X to Y",
    "frontdoor X to Y",
    "adjust X to Y",
)
OF_A_TABLE = (
    "bound E[Y_{X=1} - Y_{X=0}]",
    "bound P(Y_{X=1}=1, Y_{X=0}=0)",
    "bound E[Y_{X=1} - Y_{X=0}] confidence 0.95",
    "param d in [0, 1]; assume P(Y_{X=1} < Y_{X=0}) <= d; bound P(Y_{X=1} > Y_{X=0}) for d in {0, 0.1, 0.2}",
)
OF_RECORDS = ("estimate E[Y_{X=1} - Y_{X=0}]", "estimate P(Y_{X=1}=1, Y_{X=0}=0)", "fit", "discover by pc")
OF_REALS = ("check E[Y_{X=1}] >= E[Y_{X=0}] expect invalid", "identify E[Y_{X=1} - Y_{X=0}]")
OF_ANY_SIZE = ("check P(y | do(x)) = sum_z P(y | x, z) P(z)",)
OF_A_CLASS = ("discover", "identify P(y | do(x))")


@dataclass(frozen=True)
class Study:
    parents: dict[str, list[str]]
    flips: dict[str, int]  # in tenths, the chance that a variable is not the parity of its parents

    @staticmethod
    def drawn(size: int) -> "Study":
        rng, parents = random.Random(f"{SEED}/{size}"), {}
        for name in [*(f"C{n}" for n in range(1, size - 3)), "Z"]:
            earlier = list(parents)[-3:]
            parents[name] = sorted({*earlier[-1:], *rng.sample(earlier, min(1, len(earlier)))})
        parents |= {"X": ["Z"], "M": ["X"], "Y": ["M", "Z"]}
        return Study(parents, {name: rng.randint(1, 3) for name in parents})

    @property
    def graph(self) -> str:
        return ", ".join(f"{parent} -> {name}" for name, own in self.parents.items() for parent in own)

    @property
    def mechanisms(self) -> str:
        return "\n".join(
            f"U{name} ~ bernoulli({self.flips[name]}/10); {name} := {' xor '.join([f'U{name}', *own])}"
            for name, own in self.parents.items()
        )

    def records(self) -> str:
        rng, lines = random.Random(SEED), [",".join(self.parents)]
        for _ in range(RECORDS * len(self.parents)):
            unit: dict[str, int] = {}
            for name, own in self.parents.items():
                unit[name] = (sum(map(unit.__getitem__, own)) + (rng.randrange(10) < self.flips[name])) % 2
            lines.append(",".join(map(str, unit.values())))
        return "\n".join(lines)


def sources(study: Study) -> Iterator[tuple[str, str]]:
    """Each question's title, and a file that asks it. The records are in `study.csv`."""
    graph, names = f"graph {study.graph}", ", ".join(study.parents)
    settings = (
        ("a model", f"model Study {{\n{study.mechanisms}\nCOMMAND\n}}", OF_A_MODEL),
        ("a diagram", f"{graph}\nCOMMAND", OF_A_DIAGRAM),
        ("a table", f'{graph}\ndata P(Z, X, Y) "study.csv" records\nCOMMAND', OF_A_TABLE),
        ("records", f'{graph}\ndata P({names}) "study.csv" records\nCOMMAND', OF_RECORDS),
        ("real variables", f"var {names} in real\n{graph}\nCOMMAND", OF_REALS),
        ("any size", f"var {names} in any\n{graph}\nCOMMAND", OF_ANY_SIZE),
        ("a class", f"graph like {study.graph}\nassume markovian\nCOMMAND", OF_A_CLASS),
    )
    for setting, source, commands in settings:
        for command in commands:
            yield f"{setting}: {command}", source.replace("COMMAND", command.replace("GRAPH", study.graph))


def run() -> Iterator[Row]:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            study, path = Study.drawn(size), Path(scratch, "study.pch")
            Path(scratch, "study.csv").write_text(study.records(), encoding="utf-8")
            for title, source in sources(study):
                path.write_text(source, encoding="utf-8")
                yield row(f"{size} variables, {title}", path)


def row(title: str, path: Path) -> Row:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = time_process([*PCH, "run", path, "--timeout", str(TIMEOUT)], fine=(0, 1))  # a test may fail
    after, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.process_time()
    if process.seconds is None or process.capped:
        return Row(title, process, within=TIMEOUT)
    (result,) = pchlogic.run(path, timeout=TIMEOUT)
    note = f"{result.verdict}; as a call {time.process_time() - start:.3f}"
    spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Row(title, replace(process, seconds=spent), within=TIMEOUT, under=1000, note=note)
