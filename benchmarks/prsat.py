"""The example sets of PrSAT (Fitelson), beside Z3 on one real for each atom, with divisions kept.

They are not part of this project: $PCH_DATA_PRSAT names a clone of github.com/fitelson/PrSAT.
Sets in their style are also drawn from a seed. Times are CPU seconds, with those of Z3's process, but the cap
is on the clock.
"""

import itertools
import math
import os
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import ABSENT, ROOT, Row, Timing
from benchmarks.prover import CAP, _solve
from pchlogic.documents.loader import load, load_file
from pchlogic.kernel import budget
from pchlogic.models.question import Question
from pchlogic.models.theory import Positive
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from tests.support import all_types

FILE = "probability_table_generator_inputs.txt"
SLACK = 0.2  # seconds by which we may be slower than Z3
SPEEDUP = 2
CONNECTIVES = {"<->": "=", "<>": "=", "\\/": "or", "&": "and", ">": "<="}  # on truth values
PROBABILITY = r"Pr\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"
OR = "\\/"

COUNT, LAWS, CHOICES, MOST_LINES = 50, 200, 4, 6
# How far e confirms h, given k: two differences, the ratio, the likelihood ratio, and Kemeny and Oppenheim's.
MEASURES = (
    "Pr(h | e&k) - Pr(h|k)",
    "Pr(h | e&k) - Pr(h | ~e&k)",
    "Pr(h | e&k) / Pr(h|k)",
    "Pr(e | h&k) / Pr(e | ~h&k)",
    "(Pr(e | h&k) - Pr(e | ~h&k)) / (Pr(e | h&k) + Pr(e | ~h&k))",
)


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

    return re.sub(PROBABILITY, probability, line)


def _question(lines: Sequence[str], regular: bool = False) -> str:
    """In a regular model every atom has mass."""
    formula = " and ".join(map(_constraint, lines))
    names = ", ".join(sorted(set(re.findall(r"V[A-Z][0-9]*", formula))))
    return f"var {names}; {'assume positive; ' * regular}find {formula}"


def sets(text: str) -> Iterator[tuple[str, str]]:
    """Each run of lines that are constraints, and again as regular if the comment before it speaks of that.

    A run that only gives some numbers adds them to the set before it.
    """
    runs = itertools.groupby(text.splitlines(), lambda line: "Pr(" in line and line[0] != "%")
    numbers, comment, lines = itertools.count(1), "", list[str]()
    for stated, run in runs:
        if not stated:
            comment = " ".join(run).lower()
            continue
        new, name = list(run), f"set {next(numbers)}"
        lines = [*lines, *new] if all(re.fullmatch(r"Pr\(\w+\) *= *[\d/ ]+", each) for each in new) else new
        yield name, _question(lines)
        if "regular" in comment:
            yield f"{name}, regular", _question(lines, regular=True)


def drawn(rng: random.Random) -> str:
    """Comparisons of confirmation, until none of many random laws meets them all, and perhaps an equation.

    So a set has no model, or few, as with the premises and the denied conclusion of a conjecture.
    """
    names = "ABCD"[: rng.choice((3, 3, 4))]
    worlds = np.array(list(itertools.product((False, True), repeat=len(names))))
    laws = np.array([[rng.expovariate(1) for _ in worlds] for _ in range(LAWS)])
    laws /= laws.sum(axis=1, keepdims=True)

    def measured(measure: str, h: str, e: str, k: str) -> str:
        text = measure.replace("&k", f" & {k}" * bool(k)).replace("|k", f" | {k}" * bool(k))
        return text.replace("h", h).replace("e", e)

    def values(term: str) -> Any:
        def chance(event: str) -> Any:
            return laws @ eval(event.replace("\\/", "|"), dict(zip(names, worlds.T, strict=True)))

        def conditional(event: str, given: str = "A \\/ ~A") -> Any:
            return chance(f"({event}) & ({given})") / chance(given)

        calls = re.sub(PROBABILITY, lambda match: f"Pr(*{match[1].split('|')})", term)
        return eval(calls, {"Pr": conditional})

    lines, alive = list[str](), np.ones(LAWS, bool)
    while alive.any() and len(lines) < MOST_LINES:
        options = []
        for _ in range(CHOICES):
            h, e, k = rng.sample(names, 3)
            measure, both = rng.choice(MEASURES), f"({e} {rng.choice(('&', OR))} {k})"
            others = (h, e, k), (h, e, f"~{k}"), (h, k, ""), (e, h, ""), (h, both, "")
            left, right = rng.choice(
                [
                    (f"Pr({h} | {e})", f"Pr({h})"),
                    (f"Pr({h} | {e} & {k})", f"Pr({h} | {k})"),
                    (f"Pr({both} | {h})", f"Pr({both})"),
                    (measured(measure, h, e, ""), measured(measure, *rng.choice(others))),
                ]
            )
            if not any(left in line and right in line for line in lines):
                for a, b in ((left, right), (right, left)):
                    options.append((f"{a} {rng.choice(('>', '>='))} {b}", alive & (values(a) > values(b))))
        if options:
            line, alive = min(options, key=lambda option: option[1].sum())
            lines.append(line)
    if rng.random() < 0.5:
        h, e, k = rng.sample(names, 3)
        independences = f"Pr({h} & {e}) = Pr({h}) * Pr({e})", f"Pr({h} | {e} & {k}) = Pr({h} | {k})"
        lines[0] = rng.choice([re.sub(">=?", "=", lines[0]), *independences])
    return _question(lines, regular=rng.random() < 0.5)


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
    edges = ", ".join([*names, *map(" <-> ".join, itertools.combinations(names, 2))])
    clique = load(f"graph {edges}{'; assume positive' * question.theory.says(Positive)}").theory
    return all_types.satisfiable(clique, lambda types: types.claim(question.command.formula), _solve)


def _beside(name: str, text: str) -> Row:
    (question,) = load(text).questions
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


def _sums(name: str, rows: Sequence[Row]) -> Iterator[Row]:
    """Of all the sets, where a stopped run counts with what it had used, and of those that Z3 decides."""
    for which, chosen in (("", rows), (" that Z3 decides", [row for row in rows if not row.theirs.capped])):
        ours = sum(row.ours.seconds or 0 for row in chosen)
        theirs = sum(row.theirs.seconds for row in chosen)
        counts = Counter(row.ours.failure or row.note for row in chosen)
        slower = sum((row.ours.seconds or 0) > row.within for row in chosen)
        note = "; ".join([*(f"{n} {words}" for words, n in counts.most_common()), f"{slower} too slow"])
        yield Row(f"{len(chosen)} {name}{which}, in sum", ours, "Z3", theirs, speedup=SPEEDUP, note=note)


def run(seed: int) -> Iterator[Row]:
    # The engines are imported when they are first needed, which is no part of a set's time.
    for question in load_file(ROOT / "tests" / "cases" / "inequalities.pch").questions:
        ask(question)
    if "PCH_DATA_PRSAT" in os.environ:
        text = Path(os.environ["PCH_DATA_PRSAT"], FILE).read_text("utf-8")
        yield from (rows := list(itertools.starmap(_beside, sets(text))))
        yield from _sums("examples", rows)
    else:
        yield Row("PrSAT's examples", ABSENT)
    rng = random.Random(seed)
    rows = [_beside(f"random set {n + 1}", drawn(rng)) for n in range(COUNT)]
    yield from (row for row in rows if row.ours.capped or (row.ours.seconds or math.inf) > row.within)
    yield from _sums(f"random sets of seed {seed}", rows)
