"""The example sets of PrSAT (Fitelson), beside Z3 on one real for each atom, with divisions kept.

They are not part of this project: $PCH_DATA_PRSAT names a clone of github.com/fitelson/PrSAT.
Times are CPU seconds, with those of Z3's process, but the cap is on the clock.
"""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import ABSENT, Row, Timing
from benchmarks.prover import CAP, _solve
from pchlogic.documents.loader import load
from pchlogic.kernel import budget
from pchlogic.models.question import Question
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from tests.support import all_types

FILE = "probability_table_generator_inputs.txt"
SLACK = 0.2  # seconds by which we may be slower than Z3
CONNECTIVES = {"<->": "=", "<>": "=", "\\/": "or", "&": "and", ">": "<="}  # on truth values


def _event(text: str) -> str:
    """`~` binds tightest, and PrSAT wants brackets between different connectives."""
    tokens = re.findall(r"<->|<>|\\/|\w+|\S", text)[::-1]

    def operand() -> str:
        token = tokens.pop()
        if token == "~":
            return f"(not {operand()})" if tokens[-1] in "(~" else f"(V{tokens.pop()}=0)"
        return chain() if token == "(" else f"(V{token}=1)"

    def chain() -> str:
        parts = [operand()]
        while tokens and (token := tokens.pop()) != ")":
            parts += [CONNECTIVES[token], operand()]
        return f"({' '.join(parts)})"

    return chain()


def _constraint(line: str) -> str:
    def probability(match: re.Match[str]) -> str:
        return f"P({' | '.join(map(_event, match[1].split('|')))})"

    return re.sub(r"Pr\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", probability, line)


def sets(text: str) -> Iterator[str]:
    """Each run of lines that are constraints, as a question."""
    for stated, lines in itertools.groupby(text.splitlines(), lambda line: "Pr(" in line and line[0] != "%"):
        if stated:
            formula = " and ".join(map(_constraint, lines))
            yield f"var {', '.join(sorted(set(re.findall(r'V[A-Z][0-9]*', formula))))}; find {formula}"


def _clock() -> float:
    me = psutil.Process()
    ended = me.cpu_times()
    running = sum(sum(child.cpu_times()[:2]) for child in me.children())
    return time.process_time() + ended.children_user + ended.children_system + running


def _timed(job: Callable[[], bool]) -> Timing:
    _solve("")  # starting Z3 is not counted
    start = _clock()
    with suppress(budget.GaveUp), budget.within(CAP):
        if job():
            return Timing(_clock() - start)
    return Timing(_clock() - start, capped=True)


def _on_atoms(question: Question) -> bool:
    """Without arrows, and with an arc between any two variables, the response types are the atoms."""
    names = list(question.theory.domains)
    clique = load(f"graph {', '.join([*names, *map(' <-> '.join, itertools.combinations(names, 2))])}").theory
    return all_types.satisfiable(clique, lambda types: types.claim(question.command.formula), _solve)


def _beside(name: str, question: Question) -> Row:
    answers, verdicts = [], []

    def ours() -> bool:
        answers.append(ask(question, Options(timeout=CAP)).answer)
        return answers[0].verdict != "unknown"

    def theirs() -> bool:
        verdicts.append(_on_atoms(question))
        return True

    mine, other = _timed(ours), _timed(theirs)
    note = f"{answers[0].verdict}, {answers[0].evidence}" if answers else ""
    if verdicts and not mine.capped and verdicts[0] != (answers[0].verdict == "sat"):
        mine = Timing(None, failure="disagrees")
    return Row(name, mine, "Z3", other, within=round((other.seconds or 0) + SLACK, 2), note=note)


def run() -> Iterator[Row]:
    if "PCH_DATA_PRSAT" not in os.environ:
        yield Row("PrSAT's examples", ABSENT)
        return
    for n, text in enumerate(sets(Path(os.environ["PCH_DATA_PRSAT"], FILE).read_text("utf-8")), 1):
        yield _beside(f"set {n}", *load(text).questions)
