"""All that an answer prints is true: pasted back as `.pch` text, each of its formulas and models holds."""

import itertools
import re
from collections import Counter

import pytest

from tests.support import claims
from tests.support.command import run

# The names of Z, X and Y, and the two values of each.
NAMINGS = {
    "plain": (["Z", "X", "Y"], ["0", "1"]),
    "declared elsewhere": (["D", "T", "Y"], ["0", "1"]),  # see DECLARED
    "named values": (["Coin", "Dose", "Cured"], ["no", "yes"]),
    "lower case": (["z", "dose", "y1"], ["1", "2"]),
    "quoted": (["`heart rate`", "`if`", "`a-b`"], ['"<5"', '"and"']),
    "the language's own": (["E", "P", "order"], ["e", "p"]),
    "two cases": (["A", "a", "Ab"], ["-1", "1/2"]),
    "subscripts": (["Y_1", "X_Y", "Y"], ['"Y"', "y"]),
}
DECLARED = "param d in (0, 1)\nlet t = 1/2\nlet U = 3"
# In these, «Z», «X» and «Y» stand for the names, and «0» and «1» for the values.
INSTRUMENT = "graph «Z» -> «X» -> «Y», «X» <-> «Y»"
BACK_DOOR = "graph «Z» -> «X» -> «Y», «Z» -> «Y»"
FRONT_DOOR = "graph «X» -> «Z» -> «Y», «X» <-> «Y»"
CHAIN = "graph «Z» -> «X» -> «Y»"
EFFECT = "P(«Y»=«1» | do(«X»=«1»))"
EXAMPLES = [
    (
        "",
        "check P(«Y»=«1» | do(«X»=«1», «Z»=«1»)) + P(«X»=«1», «Y»=«1», «Z»=«1»)"
        " >= P(«Y»=«1», «X»=«1» | do(«Z»=«1»)) + P(«Y»=«1», «Z»=«1» | do(«X»=«1»))",
    ),
    ("assume P(«X»=«1», «Y»=«1») >= 1/2 or P(«X»=«1», «Y»=«1») = 2/5", f"check {EFFECT} >= 1/3"),
    ("assume P(«Y»=«1» | «X»=«1») = 1/2", f"find P(«X»=«1») = 1/2 and {EFFECT} < 1/4"),
    ("", f"check P(«Y»=«1» | «X»=«1») = {EFFECT}"),
    (f"assume P(«X»=«1», «Y»=«1») = 3/5; assume P(«Z»=«1») > 0; assume {EFFECT} = 1/2", "bound P(«Y»=«1»)"),
    ("assume P(«X»=«1») = 0", "check P(«Y»=«1» | «X»=«1») <= 1"),
    (f"{INSTRUMENT}\ndata P(«X», «Y» | «Z») {{(«0»,«0»,«0»): 1, («0»,«1»,«1»): 1}}", f"bound {EFFECT}"),
    (f"{CHAIN}\ndata P(«Z», «X», «Y») {{(«0»,«0»,«0»): 1, («1»,«0»,«1»): 1}}", f"bound {EFFECT}"),
    (INSTRUMENT, "constraints from P(«X», «Y» | «Z»)"),
    (CHAIN, "constraints"),
    (CHAIN, "independences"),
    (CHAIN, "factorization"),
    (INSTRUMENT, f"bound {EFFECT} from P(«X», «Y» | «Z»)"),
    (INSTRUMENT, f"identify {EFFECT}"),
    (FRONT_DOOR, f"identify {EFFECT}"),
    (FRONT_DOOR, "frontdoor «X» to «Y»"),
    (BACK_DOOR, "identify P(«Y»_{«X»=«1»}=«1» | «X»=«0»)"),
    (BACK_DOOR, f"derive {EFFECT}"),
    (BACK_DOOR, "backdoor «X» to «Y»"),
    (f"{BACK_DOOR}; assume {EFFECT} = d", "identify d"),
    ("graph «X» -> «Y», «Z»", "collapse L3 to L2"),
    (
        "graph «X» -> «Y», «Z»\nassume P(«Y»_{«X»=«0»}=«1», «Y»_{«X»=«1»}=«0») = 0",
        f"check P(«Y»_{{«X»=«0»}}=«0» | «X»=«1», «Y»=«1») = 1 - P(«Y»=«1» | «X»=«0») / {EFFECT}",
    ),
]


def answer(theory, command):
    outcome = run(f"{theory}\n{command}", "--json", "--timeout", 30)
    assert not outcome.err and outcome.results, f"{theory}\n{command}\n{outcome.out}{outcome.err}"
    return outcome.results[-1]


def assumed(formulas):
    return "".join(f"\nassume {formula}" for formula in formulas)


def promises(theory, command, result):
    """What the answer says, as (kind, theory, command, the verdicts that bear it out)."""
    word, _, subject = result["question"].partition(" ")
    subject = subject.partition(" from ")[0]
    given = theory + assumed(result["provisos"])
    valid = ("valid",)
    if result["provisos"] and result["verdict"] not in ("inconsistent", "unsat"):
        yield "proviso", given, "find 1 = 1", ("sat",)
    yield from steps(theory, word, subject, result)
    if word in ("constraints", "independences", "factorization", "backdoor", "frontdoor"):
        for item in result.get("items", ()):
            yield word, given, f"check {item.rpartition('}: ')[2]}", valid
    if word == "derive":
        terms = [item.partition("  # ")[0].removeprefix("= ") for item in result["items"]]
        for before, after in itertools.pairwise(terms):
            yield word, given, f"check {before} = {after}", valid
        yield word, theory, f"derive {' = '.join(terms)}", ("holds",)
    if "estimand" in result:
        yield "estimand", given, f"check {subject} = {result['estimand']}", valid
    if isinstance(result.get("lower"), list):
        ends = f"max({', '.join(result['lower'])}, -9)", f"min({', '.join(result['upper'])}, 9)"
        yield "bound", given, f"check {ends[0]} <= {subject} and {subject} <= {ends[1]}", valid
    if "conflict" in result:
        said = [line for line in theory.splitlines() if not re.match("graph|latent|assume|data|order", line)]
        tables = (line for line in theory.splitlines() if line.startswith("data"))
        said += [line for line in tables if line.partition(" {")[0] in result["conflict"]]
        said += [re.sub("^proviso", "assume", c) for c in result["conflict"] if not c.startswith("data")]
        yield "conflict", "\n".join(said), "find 1 = 1", ("unsat",)
    shown = {"invalid": ("invalid",), "sat": valid}.get(result["verdict"])
    for model, value in zip(result["models"], result.get("values", [None, None]), strict=False):
        inside = model["source"].removesuffix("}")
        if value is not None:
            yield "witness", theory, f"{inside}\ncheck {result['term']} = {value} }}", valid
        elif shown:
            yield "witness", theory, f"{inside}\ncheck {subject} }}", shown


def steps(theory, word, subject, result):
    """The lines of a proof. Under an order that no model of the theory has, they are true of nothing."""
    true = ("valid", "inconsistent")
    structure = "\n".join(line for line in theory.splitlines() if not re.match("data|assume agrees", line))
    bare = "\n".join(s for s in structure.splitlines() if not re.match("assume (?!markovian)", s))
    supposed = {"check": f"\nassume not ({subject})", "find": f"\nassume {subject}"}.get(word, "")
    orders, chain = "", []
    for line in result["explanation"]:
        if heading := re.fullmatch(r"(?:Case \d+|Case \d+, with (.*?`)|With (.*?`)):(?: (.*))?", line):
            listed = re.findall(r"`(order .*?)`(?= and|$)", heading[1] or heading[2] or "")
            orders, line = "".join(f"\n{order}" for order in listed), heading[3] or ""
        if line.startswith("Every model has "):
            yield "violation", structure, f"check {line.removeprefix('Every model has ')}", true
        if brief := re.fullmatch(r"(?:this|(?!a formula)(.*)) leads to a contradiction.*", line):
            yield "step", theory + orders + supposed, f"find {brief[1] or '1 = 1'}", ("unsat",)
        if short := re.fullmatch(r"(.*) (?:cannot hold|fails unit by unit, .* left by (.*))", line):
            yield "step", bare + orders, f"find {short[1]}", ("unsat",)
            if short[2]:
                left, right = re.split(r" > (?![^(\[]*[)\]])", short[1])
                yield "step", bare + orders, f"check {right} - ({left}) = {short[2]}", ("valid",)
        if premise := re.fullmatch(r"\([a-z]\) the question supposes (?!a formula)(.*)", line):
            yield "step", theory + supposed, f"check {premise[1]}", true
        if line.startswith("Added up"):
            yield "chain", structure + orders, f"find {' and '.join(chain)}", ("unsat",)
            chain = []
        grounds = r".*? (?:gives?|supposes|so)|unit by unit,|by response types,"
        if not (step := re.fullmatch(rf"\(\d+\) ({grounds}) (.*)", line)):
            continue
        formula, _, gap = step[2].partition(", for the sides differ by ")
        chain.append(formula)
        if step[1].startswith(("unit by unit", "no unit", "by response")):
            yield "step", bare + orders, f"check {formula}", ("valid",)
        elif step[1] in ("the data give", "the assumptions give"):
            yield "step", theory + orders, f"check {formula}", true
        elif step[1] != "this case supposes":
            yield "step", theory + orders + supposed, f"check {formula}", true
        if gap:
            left, right = formula.split(" >= ")
            yield "step", bare + orders, f"check {left} - ({right}) = {gap}", ("valid",)


def pasted_back(theory, command):
    """The kinds of thing that the answer printed, each of which held."""
    result, kinds = answer(theory, command), Counter()
    for kind, setting, claim, verdicts in promises(theory, command, result):
        assert answer(setting, claim)["verdict"] in verdicts, f"{theory}\n{command}\ngave\n{setting}\n{claim}"
        kinds[kind] += 1
    return kinds


@pytest.mark.parametrize("namings", [["declared elsewhere"], list(NAMINGS)], ids=["declared", "in turn"])
def test_each_kind_of_answer_under_awkward_names(namings):
    kinds = Counter()
    for (theory, command), (names, values) in zip(EXAMPLES, itertools.cycle(map(NAMINGS.get, namings))):
        words = str.maketrans(dict(zip("ZXY01", names + values, strict=True)))
        texts = f"var «Z», «X», «Y» in {{«0», «1»}}\n{DECLARED}\n{theory.replace('; ', chr(10))}", command
        found = pasted_back(*(re.sub("«(.)»", lambda m, w=words: m[1].translate(w), text) for text in texts))
        assert found, command
        kinds += found
    assert len(kinds) == 14


def test_the_steps_of_a_case_hold_only_under_its_order():
    theory, command = "var X, Y, Z", "check P(y_{x,z}) - P(y_z, x_z) - P(y_x, z_x) + P(x, y, z) >= 0"
    assert pasted_back(theory, command)["step"]
    unordered = (
        answer(theory, claim) for _, _, claim, _ in promises(theory, command, answer(theory, command))
    )
    assert "invalid" in [result["verdict"] for result in unordered]


def test_random_theories():
    kinds = Counter()
    for case in map(claims.case, range(3)):
        for command in case.commands:
            kinds += pasted_back(case.theory, command)
    assert kinds["step"] and kinds["witness"]


@pytest.mark.parametrize("rest", ["", "/ d for d in {1/2, 1}"])
def test_a_bound_lists_the_provisos_of_its_term(rest):
    (result,) = run(f"var X, Y; param d in (0, 1]; bound P(Y=1 | X=1) {rest}", "--json").results
    assert result["provisos"] == ["P(X=1) != 0"]
