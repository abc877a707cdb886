"""Numeric and symbolic bounds, beside autobounds, pici and causaloptim.

Our time covers reading the text, the exact ends, their witnesses and the certificate; it is the better of two
runs, so that imports are left out, as they are for the peers. A peer is stopped after CAP seconds, or later
if the target ratio could not be shown otherwise. Where a peer is absent, a direct encoding stands in.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import bounds_problems as problems
from benchmarks.harness import ABSENT, PCH, Peer, Row, Timing, time_call, time_process
from pchlogic.documents.loader import load
from pchlogic.documents.writer import question_text
from pchlogic.models.question import Question
from pchlogic.questions.answers import Answer, Envelope, Interval, Options
from pchlogic.questions.dispatch import ask

CAP, LONGEST_CAP, OUR_CAP = 6, 20, 30  # seconds
SEED = 2027

AUTOBOUNDS, PICI, CAUSALOPTIM = Peer("autobounds"), Peer("pici"), Peer("causaloptim", "Rscript")
HIGHS, SCIP = Peer("highspy", sys.executable), Peer("pyscipopt")


def run() -> Iterator[Row]:
    race = problems.race()
    yield Row(
        "All of race.pch, as a process", time_process([*PCH, "run", problems.RACE]), within=8, under=2000
    )
    for name, question in race.items():
        yield from numeric(name, question)
    for seed, (name, question) in enumerate(race.items(), SEED):
        yield from numeric(f"{name}, new data", problems.redrawn(question, seed))
    for values in (2, 3, 4):
        yield from numeric(
            f"Instrument{values}, P(y | do(x))", problems.instrument(values, "P(Y_{X=1}=1)", SEED)
        )
    yield from large("Instrument6", problems.instrument(6, problems.EFFECT, SEED), within=30)
    yield from large("Chain10", problems.chain(10, SEED), within=2)
    for values in ((2, 2, 2), (3, 2, 2), (4, 2, 2), (5, 2, 2), (3, 3, 3)):
        yield symbolic(dict(zip("ZXY", values, strict=True)))


def solve(text: str) -> tuple[Timing, Answer]:
    """Only a sharp answer counts as an answer."""

    def job() -> Answer:
        return ask(load(text).questions[0], Options(timeout=OUR_CAP)).answer

    seconds, answer = time_call(job)
    if answer.verdict != "sharp":
        return Timing(None, failure=f"{answer.verdict} after {seconds:.3g} s"), answer
    return Timing(min(seconds, time_call(job)[0]) if seconds < 3 else seconds), answer


def cap_for(ours: Timing, speedup: float) -> float:
    return min(LONGEST_CAP, max(CAP, round(1 + speedup * (ours.seconds or 0))))


def numeric(name: str, question: Question) -> Iterator[Row]:
    ours, answer = solve(question_text(question))
    request = problems.request(question)

    def beside(peer: Peer, label: str, speedup: float) -> Row:
        cap = cap_for(ours, speedup)
        theirs = peer.run(request | {"cap": cap}, cap=cap)
        return Row(name, ours, label, theirs, speedup=speedup, note=disagreement(answer, theirs))

    rows = [beside(AUTOBOUNDS, "autobounds", 10)]
    if request["counts"] and [len(event) for _, event in request["objective"]] == [1]:
        rows.append(beside(PICI, "pici", 2))  # it bounds a single P(y | do(x)), and nothing else
    yield from rows
    if any(row.theirs is ABSENT for row in rows):
        solver, label = (HIGHS, "HiGHS") if is_linear(request) else (SCIP, "SCIP")
        yield beside(solver, f"baseline: all types in {label}", 2)


def is_linear(request: dict[str, Any]) -> bool:
    """One confounded pair, and beside it only roots whose law is known."""
    if not request["counts"] or len(request["arcs"]) != 1:
        return False
    return all(head in request["arcs"][0] for _, head in request["arrows"])


def disagreement(answer: Answer, theirs: Timing) -> str:
    if not isinstance(answer, Interval) or theirs.capped or "bounds" not in theirs.reply:
        return ""
    lower, upper = theirs.reply["bounds"]
    if max(abs(lower - float(answer.lower)), abs(upper - float(answer.upper))) < 1e-4:
        return ""
    return f"it gives [{lower:.4f}, {upper:.4f}] for [{float(answer.lower):.4f}, {float(answer.upper):.4f}]"


def large(name: str, question: Question, *, within: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "problem.pch")
        file.write_text(question_text(replace(question, expectation="sharp")), encoding="utf-8")
        yield Row(f"{name}, as a process", time_process([*PCH, "run", file], cap=OUR_CAP), within=within)
    yield from numeric(name, question)


def symbolic(values: dict[str, int]) -> Row:
    domains = "".join(f"var {name} in 0..{count - 1}\n" for name, count in values.items())
    ours, answer = solve(f"{domains}graph Z -> X -> Y, X <-> Y\nbound {problems.EFFECT} from P(X, Y | Z)")
    theirs = CAUSALOPTIM.run({"values": values}, cap=cap_for(ours, 2))
    notes = [f"{len(answer.lower):,} and {len(answer.upper):,} terms"] if isinstance(answer, Envelope) else []
    if "terms" in theirs.reply:
        notes.append("it gives {:,} and {:,}".format(*theirs.reply["terms"]))
    name = "Symbolic, {Z}, {X} and {Y} values for Z, X and Y".format(**values)
    return Row(name, ours, "causaloptim", theirs, speedup=2, note="; ".join(notes))
