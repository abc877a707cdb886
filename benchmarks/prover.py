"""`check` and `find` in theories, beside Z3 on one real for each response type; and whole processes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PCH, ROOT, Row, Timing, time_call, time_process
from pchlogic.documents.loader import load, load_file
from pchlogic.engines.solver import z3_worker
from pchlogic.kernel import budget
from pchlogic.models.question import Check, Question
from pchlogic.questions.dispatch import ask
from tests.support import all_types

CAP = 10  # seconds for the all-types encoding
SLACK = 0.05  # seconds by which we may be slower than it

# Of the same kinds as the case files, and in none of them.
FRESH = {
    "napkin, 3 values of W": "var W in 0..2; graph W -> Z -> X -> Y, W <-> X, W <-> Y; "
    "check P(y | do(x)) = (sum_w P(x, y | z, w) P(w)) / (sum_w P(x | z, w) P(w))",
    "front door with two mediators": "graph X -> A -> B -> Y, A -> Y, X <-> Y; "
    "check P(y | do(x)) = sum_{a, b} P(a, b | x) sum_{x'} P(y | x', a, b) P(x')",
    "back door, 3 values": "var Z, X in 0..2; graph Z -> X -> Y, Z -> Y; "
    "check P(y | do(x)) = sum_z P(y | x, z) P(z)",
    "adjusting for a collider": "graph X -> Y, X <-> M <-> Y; "
    "check P(y | do(x)) = sum_m P(y | x, m) P(m) expect invalid",
    "instrumental inequality, 4 values of Z": "var Z in 0..3; graph Z -> X -> Y, X <-> Y; "
    "check P(x, Y=0 | z) + P(x, Y=1 | z') <= 1",
    "effect on the treated": "graph Z -> X -> Y, Z -> Y; check P(y_x | x') = sum_z P(y | x, z) P(z | x')",
    "chained Bell inequality": "var X, Y in 0..2; graph X -> A, Y -> B, A <-> B; check P(A!=B | X=0, Y=2) <= "
    + " + ".join(f"P(A!=B | X={x}, Y={y})" for x, y in ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2))),
    "four variables in a ring": "var A, B, C, D; find "
    + " and ".join(f"P({b}_{{{a}=0}} != {b}_{{{a}=1}}) > 0" for a, b in ("AB", "BC", "CD", "DA"))
    + " expect unsat",
    "decomposition": "var X, Y, Z, W; check {X, W} _||_ Y | Z implies W _||_ Y | Z",
    "exactly one of three": "latent U -> A, B; latent V -> B, C; latent W -> A, C; "
    "find P(A + B + C = 1) = 1 and P(A=1) = 1/3 and P(B=1) = 1/3 expect unsat",
}


def _solve(script: str) -> bool:
    return z3_worker.solve(script, []) is not None


def _all_types(question: Question) -> Timing:
    """Building the encoding is counted, and starting Z3 is not."""
    shape = "(not {})" if isinstance(question.command, Check) else "{}"

    def goal(types: all_types.Types) -> str:
        return shape.format(types.claim(question.command.formula))

    if not all_types.exact(question.theory):
        return Timing(None, failure="cannot state it")
    _solve("")
    try:
        with budget.within(CAP):
            return Timing(time_call(lambda: all_types.satisfiable(question.theory, goal, _solve))[0])
    except budget.OutOfTime:
        return Timing(CAP, capped=True)
    except budget.GaveUp:
        return Timing(None, failure="too large")


def _beside(name: str, question: Question) -> Row:
    seconds, result = time_call(lambda: ask(question))
    theirs, diagram = _all_types(question), question.theory.diagram
    within = 5 if diagram and diagram.latents else 1
    return Row(
        name,
        seconds if result.ok else Timing(None, failure=result.answer.verdict),
        "all-types Z3",
        theirs,
        within=within if theirs.seconds is None else min(within, round(theirs.seconds + SLACK, 3)),
        speedup=100 if theirs.seconds and theirs.seconds > 1 else None,
        note=f"{result.answer.verdict}, {result.answer.evidence}",
    )


def _small_claims(count: int) -> str:
    """No two are the same, and a third of them are false."""
    shapes = (
        "graph Z -> X -> Y, Z -> Y; check P(y | do(x)) <= {0} + sum_z P(y | x, z) P(z)",
        "var X, Y; check P(X=1, Y=1) <= P(Y_{{X=1}}=1) + {0}",
        "var X, Y; check P(Y=1 | do(X=1)) <= P(Y=1 | X=1) + {0} expect invalid",
    )
    return "".join(f"theory T{n} {{ {shapes[n % 3].format(f'1/{n + 2}')} }}\n" for n in range(count))


def run() -> Iterator[Row]:
    cases = [ROOT / "tests" / "cases" / name for name in ("logic.pch", "prover.pch")]
    # The engines are imported when they are first needed, which is no part of a claim's time.
    for question in load_file(cases[0]).questions:
        ask(question)
    for path in cases:
        for question in load_file(path).questions:
            yield _beside(f"{path.name}, line {question.span.line}", question)
    for name, text in FRESH.items():
        yield _beside(name, *load(text).questions)
    yield Row("prover.pch, whole process", time_process([*PCH, "run", cases[1]]), under=1000)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "claims.pch")).write_text(_small_claims(1000))
        yield Row("1,000 small claims, whole process", time_process([*PCH, "run", path], cap=120), within=10)
