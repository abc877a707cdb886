"""Bad input is refused with its span and its cause, and never with any other exception."""

import random
import re
from pathlib import Path

import pytest

from pchlogic import limits
from pchlogic.documents.loader import load
from pchlogic.errors import InputError

# The span that the error must have stands between « and ».
IN_A_THEORY = [
    ("check P«(»X=1", "never closed"),
    ("check P(X=1)«)» > 0", "closes nothing"),
    ("check P(X=1) >«»", "the statement ends"),
    ("«chek» P(X=1) > 0", "did you mean `check`?"),
    ("check P(x) «y» > 0", "an operator, such as `*`"),
    ("check P(X=1) «@» 2", "has no meaning"),
    (r"check «\foo» > 0", "LaTeX command"),
    ('check P(D=«"»low) > 0', "not closed"),
    ("var «to»", "reserved word"),
    ("check P(«Xx»=1) > 0", "did you mean `X`?"),
    ('check P(«"Xx"»=1) > 0', "did you mean `X`?"),
    ("check P(D=«hihg») > 0", "did you mean `high`?"),
    ("check P(X=«2») > 0", "2 is not a value of X, whose domain is {0, 1}"),
    ("check P(y | do(X=«2»)) > 0", "2 is not a value of X"),
    ("check P(Y_{X=0, «X=1»}=1) > 0", "contradictory intervention: X is set to both 0 and 1"),
    ("check P(y | do(x), do(«x'»)) > 0", "contradictory intervention"),
    ("check P(Y_{X=«2*Y»}=1) > 0", "can be 2 (at Y=1), but the domain of X is {0, 1}"),
    ("check P(y | do(X=«d»)) > 0", "can be low"),
    ("check «P(x, x', x'') > 0»", "must all differ"),
    ("find «P(x) > 0»", "say `forall x:` or `exists x:`"),
    ("check «P(X=1)»", "is a term, but a formula"),
    ("bound «P(X=1) > 0»", "is a formula, but a term"),
    ("check «X» = 1", "must stand inside P( )"),
    ("check P(«X + Y») > 0", "is not an event"),
    ("check P(X = («Y» xor X)) > 0", "needs a value, as in Y=1"),
    ("check P(«P(X=1)» > 0) > 0", "cannot stand inside an event"),
    ("check P(X=1 «(Y)») > 0", "inside an event, `*` or a comma"),
    ("check P(«x=1») > 0", "the variable is written X"),
    ("check P(«Y=1 or not x=1») > 0", "the variable is written X"),
    ("check P(«y_x»=1) > 0", "is already an event"),
    ("check P(«Y_1»=1) > 0", "which variable is set"),
    ("check «1/2 P(x)» > 0", "ambiguous"),
    ("check P(«D» > low) > 0", "no order or arithmetic"),
    ("check sum_d «d» * P(d) > 0", "no number"),
    ("check «E[Y / X]» > 0", "divides by zero for some values of its variables (at Y=0, X=0)"),
    ("let R = Y / X; check «P(R > 0)» > 0", "divides by zero"),
    ("var N in {0, na}; check «E[N]» > 0", "named value"),
    ("check «P(x)^P(y)» > 0", "exponent must be a rational number"),
    ("check «P(x)^(1/2)» > 0", "of numbers only"),
    ("check «P(x) > root(1, 1, 0, 1)»", "no root number 1"),
    ("param a; check «sqrt(a)» > 0", "of numbers only"),
    ("check E[X * «sqrt(2)»] > 0", "only rational arithmetic"),
    ("check P(x) > 0 expect «sat»", "cannot answer `sat`"),
    ("check P(x) > 0 expect «1»", "cannot answer `1`"),
    ("«eval» P(x)", "needs one model"),
    ("«derive» P(y | do(x))", "needs a graph"),
    ("collapse «L1» to L2", "from a higher layer"),
    ("compare «A», B", "unknown model"),
    ("graph X -> Y; «graph Y -> D -> X»; graph W", "the graph has a cycle: X -> Y -> D -> X"),
    ("var «Z»; graph X, Y, D; check P(x) > 0", "Z is not in the graph"),
    ("graph dag { X -> «}»", "expected"),
    ("graph X, Y, D; backdoor X to Y given {«X»}", "overlap"),
    ("graph X, Y, D; separated «X _||_ Y | X»", "overlap: X"),
    ("graph X, Y, D; equivalent X -> «W»", "unknown variable `W`"),
    ("latent U -> X, Y; graph «U» -> X", "already a latent"),
    ("var «X» in 0..2", "already has the domain"),
    ("graph W; assume P(w) > 0; var «W» in 0..2", "already has the domain"),
    ("«data P(X) {0: 0.5, 1: 0.4}»", "sum to 9/10, not 1"),
    ("«data P(Y | X) {(0,0): 0, (1,1): 3}»", "for X=0 are all 0"),
    ("data P(X, Y) {(0,0): 1, «(0,2): 1»}", "2 is not a value of Y"),
    ("data P(X) {0: 1, «0: 2»}", "listed twice"),
    ("data P(X) {«0: -1», 1: 2}", "not negative"),
    ('data P(X) «"absent.csv"»', "cannot read"),
    ("assume «postive»", "did you mean `positive`?"),
    ("param d in «[1, 0]»", "empty"),
    ("param d in [0, 1); bound P(X=1) «for d in {0, 1}»", "1 lies outside the range of d"),
    ("var Z in «0..1000000000000000000000000»", "limit of 100,000 values"),
    (r"check «\sqrt»[3]{8} = 2", "write a higher root as a power"),
    ("check «sqrt(2)^(1/3) > 1»", "only square roots"),
    ("bound P(X=1) expect [«inf», 1]", "unknown name `inf`"),
    ("check «1e99999» > 0", "limit of 4,000 digits"),
    ("check «(9^999)^999» > 0", "limit of 4,000 digits"),
    ("check «(P(x)^999)^999 > 0»", "limit of 1,000 on exponents"),
    ("check «1" + " / P(x)" * 2000 + " > 0»", "levels of nesting"),
    ("var Z in 1..1000; check «sum_{z, z'} P(z) > 0»", "limit of 500,000 terms"),
    ("var Z in 1..1000; check «P(exists z, z': Z = z) > 0»", "limit of 500,000 terms"),
]
IN_A_MODEL = [
    ("«Y := Z»; Z := Y", "the mechanisms form a cycle: Y -> Z -> Y"),
    ("var Y; Y := «X + U»", "gives 2 at X=1, U=1, outside its domain {0, 1}"),
    ("var Y; Y := «2 * X - U * 2»", "outside its domain"),  # only under intervention
    ("Y := «X / U»", "divides by zero"),
    ("Y := «table(X) {0: 1}»", "no row for (1)"),
    ("Y := table(X) {0: «U», 1: 0}", "a table's entries are values"),
    ("V ~ «{0: 0.5, 1: 0.6}»", "sum to 11/10, not 1"),
    ("V ~ «{0: sqrt(2)/2, 1: 0.29}»", "not 1"),
    ("V ~ bernoulli(«2»)", "not between 0 and 1"),
    ("param a in (0, 1); V ~ bernoulli(«1.01 * a»)", "not between 0 and 1 at a ="),
    ("V ~ «bernouli(0.5)»", "did you mean `bernoulli`?"),
    ("«X» := 1", "already has a mechanism"),
    ("var «Y»", "no mechanism for Y"),
    ("eval P(«U»=1)", "exogenous"),
    ("let S = X + 1; Y := «S»", "a number only"),
    ("«graph» X", "belongs in a theory"),
    ("«find» P(X=1) > 0", "cannot stand in a model"),
]
WHOLE_FILES = [
    ("«graph X, Y»; model M { U ~ bernoulli(1/2); X := U; Y := X }", "the model M breaks `graph X, Y`"),
    ("var X; «assume P(X=1) = 1»; model M { X := 0 }", "the model M breaks `assume P(X=1) = 1`"),
    ("var X, Y; model «M» { X := 0 }", "no mechanism for Y"),
    ("model M { X := 0 }; model «M» { X := 1 }", "already a model"),
]


@pytest.mark.parametrize(
    ("marked", "cause"),
    [(f"var X, Y; var D in {{low, high}}\n{text}", cause) for text, cause in IN_A_THEORY]
    + [(f"model M {{ U ~ bernoulli(1/2); X := U\n{text} }}", cause) for text, cause in IN_A_MODEL]
    + WHOLE_FILES,
    ids=lambda text: text.rpartition("\n")[2][:40],
)
def test_the_span_and_the_cause(marked, cause):
    with pytest.raises(InputError) as caught:
        load(marked.replace("«", "").replace("»", ""))
    assert cause in caught.value.cause
    assert (caught.value.span.start, caught.value.span.end) == (marked.index("«"), marked.index("»") - 1)


def test_the_whole_message():
    with pytest.raises(InputError) as caught:
        load("var Treated, Y\ncheck P(Y=1 | Traeted=1) > 0", "claims.pch")
    assert str(caught.value) == (
        "claims.pch:2:15: unknown name `Traeted`; did you mean `Treated`?\n"
        "  check P(Y=1 | Traeted=1) > 0\n"
        "                ^^^^^^^"
    )


def test_definitions_cannot_double_without_end():
    source = "var X; let a0 = P(X=1)\n" + "".join(f"let a{i + 1} = a{i} + a{i}\n" for i in range(60))
    with pytest.raises(InputError, match="limit of 500,000 terms"):
        load(source)


def mutants(seed, count):
    """Blocks of the case files, with a few tokens dropped, doubled, swapped or replaced."""
    files = [
        path for path in sorted((Path(__file__).parents[1] / "cases").glob("*.pch")) if path.stem != "race"
    ]
    blocks = [block for path in files for block in path.read_text(encoding="utf-8").split("\n\n")]
    blocks += [f"var X, Y; var D in {{low, high}}\n{text}" for text, _ in IN_A_THEORY if len(text) < 80]
    blocks += [f"model M {{ U ~ bernoulli(1/2); X := U\n{text} }}" for text, _ in IN_A_MODEL]
    pieces = [re.findall(r" *(?:\w+|_\|\|_|<?->|[:<>!]=|\.\.|[^ «»])", block) for block in blocks]
    strays = [
        *"\\'\"`$^_←∑²⊥\0%",
        "\\frac",
        "\\text{}",
        " table",
        " do",
        " root",
        " cut",
        " 0",
        "()",
        "{}",
        "[X←1]",
    ]
    words = [*strays, *dict.fromkeys(word for piece in pieces for word in piece)]
    generator = random.Random(seed)
    for _ in range(count):
        tokens = list(generator.choice(pieces))
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(tokens) + 1)
            pool = generator.choice([tokens or words, tokens or words, words])
            tokens[start : start + generator.randint(0, 2)] = generator.choices(
                pool, k=generator.randint(0, 2)
            )
        yield "".join(tokens)


def test_mutated_files_load_or_are_refused_with_a_span():
    loaded = 0
    for source in mutants(seed=0, count=1500):
        try:
            load(source)
            loaded += 1
        except InputError as error:
            assert error.span.source == source
            assert 0 <= error.span.start <= error.span.end <= len(source)
    assert 0 < loaded < 1500


def test_the_manual_states_the_limits_that_hold():
    page = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    stated = re.findall(r"\| ([\d,]+) \|$", page.partition("| Limit |")[2], re.MULTILINE)
    names = """TEXT_LENGTH FILE_LENGTH NESTING DOMAIN_SIZE ALL_VALUES DIGITS EXPONENT EXPANSION PROPERTY_STEPS
        EVENT_CASES SWEEP_VALUES"""
    assert stated == [f"{getattr(limits, name):,}" for name in names.split()]


def test_mechanisms_cannot_square_without_end():
    squares = "".join(f"X{n + 1} := X{n} * X{n}; " for n in range(60))
    with pytest.raises(InputError, match="4,000 digits") as caught:
        load(f"model M {{ X0 := 3; {squares} }}")
    assert caught.value.span.text == "X13 * X13"


@pytest.mark.parametrize(
    "source", ["var A, B, C in 1..%d", "model M { var X in 1..20; U ~ uniform(1..%d); X := 1 }"]
)
def test_domains_are_limited_together(source, monkeypatch):
    monkeypatch.setattr(limits, "ALL_VALUES", 30)
    load(source % 10)
    with pytest.raises(InputError, match="limit of 30 values in all domains"):
        load(source % 11)
