"""Questions that cross the constructs of the language. Prints each that ends in a fault of the program.

python -m tests.sweeps.crossings FIRST_SEED COUNT [SECONDS]

Many are rightly refused. Each answer is shown, and its certificate is written and verified.
"""

import random
import re
import sys
import traceback
from collections import Counter

from pchlogic.documents.loader import load
from pchlogic.errors import InputError
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of, verify
from pchlogic.views.presentation import present
from pchlogic.views.records import result_record

ROWS = "{(0,0): 4, (1,0): 1, (0,1): 2, (1,1): 3}"
WIDE = "{(0,0,0): 4, (0,0,1): 2, (0,1,0): 1, (0,1,1): 3, (1,0,0): 2, (1,0,1): 2, (1,1,0): 3, (1,1,1): 3}"

STRUCTURES = [
    "var X, Y, Z",
    "graph X -> Y, Z",
    "graph Z -> X -> Y, X <-> Y",
    "graph Z -> X -> Y, Z -> Y",
    "graph X -> Z -> Y, X <-> Y",
    "graph X -> Y, X <-> Z <-> Y",
    "graph X -> Y; latent U -> X, Y, Z",
    "graph X -> Y; latent U -> X, Z; latent V -> Y, Z",
    "graph like X -> Z -> Y; assume markovian",
    "graph X o-> Y <-o Z",
    "var X, Y, Z; order Z, X, Y; assume markovian",
    "var X, Y, Z; assume faithful",
    "graph X -> Z -> Y, X -> Y; semantics ffrcistg",
    "var Y in 0..2; graph Z -> X -> Y",
    "var Z in {5}; graph Z -> X -> Y, X <-> Y",
    "var Z in {low, high}; graph Z -> X -> Y, Z -> Y",
    "var Z in any; graph Z -> X -> Y, Z -> Y",
    "var X, Y, Z in real; graph Z -> X -> Y, X <-> Y",
    "graph dag { X -> Y; Y -> Z; Z [selected] }",
    "graph dag { Z -> X -> Y; Z -> Y; Z [adjusted] }",
]
ASSUMPTIONS = [
    *[""] * 3,
    "assume positive",
    f"data P(X, Y) {ROWS}",
    f"data P(Z, X, Y) {WIDE}",
    f"data P(X, Y | do(Z)) {WIDE}",
    "data P(X, Y) {(0,0): 4, (1,1): 3}",
    f"data P(Y | do(X)) {ROWS}",
    f"data P(X) {{0: 1, 1: 1}}; data P(Y | X) {ROWS}",
    "data P(Y | X=1) {0: 1/3, 1: 2/3}",
    f"data P(Y_{{X=0}}, X) {ROWS}",
    "data P(Y, X=1) {0: 1/4, 1: 1/4}",
    "assume P(Y_{X=1} >= Y_{X=0}) = 1",
    "assume Y_x _||_ X",
    "assume Y_x _||_ X | Z",
    "assume P(X=1) <= d",
    "assume E[Y] = d * E[X]",
    "assume P(X=1) = sqrt(2)/2",
    "assume P(X=1) = 0",
    "assume P(X=1) = 1/2 or P(Y=1) > 1/2",
    "assume markov(X -> Y, Z)",
]
TERMS = [
    *("1/2", "d", "P(X=1) / d", "P(X=1)^2 - P(X=1) * d", "P(X=1) - P(X=1)", "E[Y] / (E[X] - E[X])"),
    *("P(y | do(x))", "P(Y=1 | do(X=1)) - d", "d * E[Y_{X=1} - Y_{X=0}]", "sqrt(2) * P(Y_{X=1}=1)"),
    *("P(Y_{X=0}=0 | X=1, Y=1)", "P(Y=1) / P(Y_{X=0}=1)", "E[Y * Y_{X=1}]", "P(X=1 or Y_{X=1}=1)"),
    *("max(P(Y_{X=1}=1), d)", "abs(E[Y_{X=1}] - E[Y])", "if P(X=1) > 1/2 then E[Y_{X=1}] else E[Y]"),
    *("Var[Y_{X=1}]", "Cov[X, Y]", "sum_z P(z) E[Y | z, X=1]", "E[Y_{X=1, Z_{X=0}}]"),
    *("E[Y | do(X := 1 - X)]", "E[Y | do(R)]", "E[Y_{X ~ bernoulli(d)}]", "E[Y | do(vary X)]"),
    "E[Y | do(X -> Y := 1)]",
]
COMMANDS = [
    *("bound T", "bound T", "bound T confidence 0.9", "bound T for d in {1/4, 1/2}"),
    *("bound T from P(X, Y)", "bound T from P(X, Y | Z), P(Y | do(X))", "constraints from P(X, Y | Z)"),
    *("identify T", "identify T from P(Y | do(X)), P(X, Z)", "derive T", "explain T", "adjust X to Y"),
    *("collapse T to L1", "collapse T to L2", "collapse T to P(X, Y)", "collapse L3 to L2"),
    *("check T <= T", "find T = T", "check generic T != T", "when T = T"),
    *("when collapses(T, L1)", "check collapses(T, L2)"),
    *("estimate T", "estimate T by regression", "fit", "discover"),
    "models M, N; check agrees(M, N, L1) implies M.(T) = N.(T)",
    "models M, N; assume agrees(M, N, L2); bound M.(T) - N.(T)",
]
MODEL = "U ~ bernoulli(d); V ~ bernoulli(1/3); Z := V; X := U xor Z; Y := X or V"


def crossing(seed: int) -> str:
    rng = random.Random(seed)
    is_written = rng.random() < 0.1
    command = rng.choice(COMMANDS + ["eval T"] * 3 * is_written)
    command = re.sub(r"\bT\b", lambda _: f"({rng.choice(TERMS)})", command)
    start = MODEL if is_written else rng.choice(STRUCTURES)
    said = [] if is_written else rng.sample(ASSUMPTIONS, rng.choice([1, 1, 2]))
    body = "\n".join(
        [start, *["regime R { S ~ bernoulli(1/3); X := S }"] * ("(R)" in command), *said, command]
    )
    interval = rng.choice(["(0, 1)", "[0, 1]", "[1/4, 1/2]"])
    parameter = f"param d in {interval}\n" if re.search(r"\bd\b", body) else ""
    return f"model K {{\n{parameter}{body}\n}}" if is_written else parameter + body


def outcome(text: str, seconds: float) -> str:
    try:
        (question,) = load(text).questions
        result = ask(question, Options(timeout=seconds))
    except InputError:
        return "refused"
    present(result)
    if result_record(result)["verdict"] == "unknown":
        return "unknown"
    if (certificate := certificate_of(question, result.answer, seconds)) is None:
        return "answered"
    verify(certificate)
    return "certified"


def main(first, count, seconds="0.7"):
    counts = Counter()
    for seed in range(int(first), int(first) + int(count)):
        try:
            counts[outcome(text := crossing(seed), float(seconds))] += 1
        except Exception as fault:
            place = traceback.extract_tb(fault.__traceback__)[-1]
            counts["FAULT"] += 1
            print(f"# seed {seed}: {fault!r:.200} at {place.name}:{place.lineno}\n{text}\n", flush=True)
    print(f"# {dict(counts)}")
    return counts["FAULT"]


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
