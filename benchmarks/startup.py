"""Small questions as whole processes: one of each kind, and a thousand in one file."""

import random
import sys
from collections.abc import Iterator

from benchmarks.harness import PCH, Row, Timing, time_process

BOW = ("--graph", "X -> Y, X <-> Y")
QUESTIONS = {
    "a valid check": ("check", "P(x, y) <= P(y_x)"),
    "an invalid check": ("check", "P(y | do(x)) = P(y | x) expect invalid", *BOW),
    "a bound": ("bound", "P(Y_{X=1}=1)", *BOW, "--data", "P(X, Y) {(0,0): 4, (0,1): 1, (1,0): 2, (1,1): 3}"),
    "an identification": ("identify", "P(y | do(x))", "--graph", "X -> Z -> Y, X <-> Y"),
}


def run() -> Iterator[Row]:
    imports = quickest([sys.executable, "-c", "import lark, z3, numpy"])
    for kind, arguments in QUESTIONS.items():
        ours = quickest([*PCH, *arguments])
        yield Row(
            f"One small question, {kind}, as a process",
            ours,
            "importing lark, z3 and numpy",
            imports,
            speedup=0.5,
        )
    for count, target in ((1_000, 10), (10_000, None)):
        timing = time_process([*PCH, "run", "-"], stdin=claims(count), cap=200)
        yield Row(f"A file of {count:,} small claims, as a process", timing, within=target)


def quickest(command: list[str]) -> Timing:
    return min((time_process(command) for _ in range(5)), key=lambda timing: timing.seconds or 0)


def claims(count: int) -> str:
    """Fréchet's bound on two random events, as it is or overstated."""
    generator = random.Random(count)
    outcomes = ["X", "Y", "Z", "Y_{X=0}", "Y_{X=1}", "Z_{X=0}", "Z_{X=1}", "Z_{Y=0}", "Z_{Y=1}"]
    lines = ["var X, Y, Z"]
    for _ in range(count):
        first, second = (f"{outcome}={generator.getrandbits(1)}" for outcome in generator.sample(outcomes, 2))
        weight = generator.randint(2, 99)
        claim = f"check {weight} P({first}, {second}) >= {weight} P({first}) + {weight} P({second}) - "
        lines.append(claim + generator.choice([f"{weight}", "0 expect invalid"]))
    return "\n".join(lines)
