"""The spellings that people paste, each with the plain one that it stands for."""

import re
import unicodedata

RESERVED = frozenset(
    {"not", "and", "or", "xor", "implies", "iff", "if", "then", "else", "sum", "prod", "forall", "exists"}
    | {"do", "expect", "from", "to", "in"}
)
INDICATOR = "𝟙"
FUNCTIONS = frozenset(
    {"min", "max", "abs", "sqrt", "root", "table", "do", "cut", "agrees", "collapses", "bernoulli", "uniform"}
    | {INDICATOR}
)
PROPERTIES = ("markov", "minimal", "faithful", "cbn")
TAKE_GRAPHS = ("graph", "equivalent", *PROPERTIES)
OPEN_EDGES = ("--", "o->", "<-o", "o-o")  # those that leave a direction open; read only in a graph
GML_OPENING = r"""(?:(?:Creator|Version)\s+(?:"[^"]*"|[0-9.]+)\s*)*(?:graph\s*)?(?=\[\s*\w++\s*[\["0-9])"""
BINDERS = {"sum": "sum", "prod": "prod", "Σ": "sum", "Π": "prod"}
MOMENTS = {"Var": 1, "var": 1, "Cov": 2, "cov": 2}  # each with the number of its quantities
PROBABILITY = frozenset({"P", "Pr", "Prob"})
IN_BRACES = "several variables beside `_||_` go in braces, as in {Y, W} _||_ X, and claims need `and`"
DENIAL = "this stroke is read only on `=`, `in` and `_||_`; write `not` before the whole relation"
PROVISOS = frozenset({"if", "only if", "where", "when", "whenever", "provided", "provided that", "given"})
PROVISO = "a condition on a claim is written with `implies`, as in `P(x) > 0 implies ...`"
AT_LEAST = "`=>` is `implies`; at least is `>=`"
STAR = "a starred value is written a^*, as in Y_{a^*, m}"
NESTED = (
    "cannot stand inside an event, which speaks of one unit's variables: P( ) and E[ ] do not nest, "
    "so write a sum, as in `sum_z E[Y | z] P(z)`"
)
DOUBLE_BAR = "a double bar may be an intervention, a condition or a norm: write `| do( )`, `|` or `abs( )`"
TILDE = (
    "`~` is a space in LaTeX, a law's sign, or `not` among propositions: leave it out, or write `not` or `!=`"
)
DEPTHS = dict.fromkeys(("(", "[", "{", "_{"), 1) | dict.fromkeys((")", "]", "}"), -1)

_SIGNS = {
    "=": r"== &= {=}",
    "!=": r"≠ <> \ne \neq \not=" + " =\u0338 \u0338=",
    "<=": r"≤ ⩽ ≦ \le \leq \leqslant",
    ">=": r"≥ ⩾ ≧ \ge \geq \geqslant",
    "<": r"\lt",
    ">": r"\gt",
    "*": r"× · ⋅ ∗ ∙ \cdot \times \ast",
    "/": r"÷ ∕ ⁄ \div",
    "^": r"**",
    "|": r"∣ │ \mid \vert \lvert \rvert",
    "_||_": r"⊥ ⟂ ⫫ ╨ ∐ \amalg \perp \bot \indep \independent \Perp \upmodels",
    "and": r"& && ∧ ∩ /\ \land \wedge \cap \&",
    "or": r"|| ∨ ∪ \/ \lor \vee \cup",
    "xor": r"⊕ ⊻ \oplus \veebar",
    "not": r"! ¬ \neg \lnot",
    "implies": r"=> ==> ⇒ ⟹ \implies \Rightarrow \Longrightarrow",
    "iff": r"<=> ⇔ ⟺ \iff \Leftrightarrow \Longleftrightarrow",
    "forall": r"∀ \forall",
    "exists": r"∃ \exists",
    "sum": r"∑ \sum",
    "prod": r"∏ \prod",
    "in": r"∈ \in",
    "∉": r"\notin",
    "\\not": r"\centernot" + " \u0338",
    "->": r"--> → ⟶ \to \rightarrow \longrightarrow",
    "<-": r"",
    "←": r"⟵ \gets \leftarrow \longleftarrow",
    "<->": r"<--> ↔ ⟷ \leftrightarrow \longleftrightarrow",
    ":=": r"≔ \coloneqq",
    "~": r"∼ \sim",
    "..": r"... … \dots \ldots",
    ":": r"\colon",
    "{": r"\{ \lbrace",
    "}": r"\} \rbrace",
    "[": r"\lbrack",
    "]": r"\rbrack",
    "\\frac": r"\dfrac \tfrac",
    **dict.fromkeys(["+", "-", "(", ")", ",", ";", "_{"], ""),
}
SIGNS = {spelling: plain for plain, others in _SIGNS.items() for spelling in (plain, *others.split())}

# Signs and commands that stand for a word.
WORDS = {"√": "sqrt", "∞": "inf", "\\infty": "inf", "ℙ": "P", INDICATOR: INDICATOR} | {
    f"\\{word}": word for word in ("Pr", "P", "E", "min", "max", "do")
}
PHRASES = {"1": INDICATOR, "for all": "forall", "for every": "forall", "for each": "forall"}  # in a font

# LaTeX that only sets type.
FONTS = "operatorname|math(?:rm|it|bbm?|ds|bf|sf|tt|cal)|text(?:rm|it|bf|sf|tt)?|mbox|boldsymbol|bm"
DISPLAY = (
    r"\$\$|\\[][]|\\(?:begin|end)"
    r"\{(?:equation|(?:fl)?align|aligned|gather(?:ed)?|split|multlined?|eqnarray|(?:d|display)?math)\*?\}"
)
LINE = r"\\\\(?:\[[0-9.]+[a-z]{2}\])?"
_LAST = r"(?=[^\S\n]*+(?:\n|\Z|[$#.,]|expect\b|\\[\]\\]|\\(?:end|label)\b))"
_EQUATION_NUMBER = (
    r"(?:\\(?:q?quad|hfill|eqno)\s*+)++\([A-Z]?\.?[1-9][0-9.]*+[a-z']?\)"
    + _LAST
    + r"|\\(?:tag\*?|label)\{[^{}]*\}"
)
LAYOUT = (
    rf"(?:[,.]\s*+)?(?:{_EQUATION_NUMBER})"
    r"|\$|\\[,;:! ()]|\\notag\b|\\(?:left|right)\."
    r"|\.(?=\s*+(?:\$\$|\\[\]\\]|\\(?:end|nonumber|notag)\b))"  # the full stop of a display
    r"|\.(?=[^\S\n]*+(?:\$|\\\))[^\S\n]*+(?:\n|\Z|expect\b))"
    r"|(?<=[=+-])\{\}|\{\}(?=&(?!&)|[ ]*+(?:[=+]|-(?![->])|\\(?:times|cdot|[lg]eq?)\b))"  # as in ={}&
    r"|\\[hv]space\*?\{[^{}]*\}"
    r"|(?<=[\w$)\]},;])\.(?=[^\S\n]*+(?:\n|\Z|expect\b))"
    r"|\\(?:math(?:rm|bb|it)|rm|it|bf)(?=\s+\w)"
    r"|\\(?:left|right|middle|[bB]igg?[lrm]?|q?quad|(?:no)?limits|(?:display|text)style|nonumber)(?![A-Za-z])"
)

SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

SUBSCRIPTS = re.compile("[₀-₉ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ]+")

# One character for one, so that offsets into the user's text stay right.
LOOKALIKES = {
    **dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u200e\u200f\u2061\ufe00\ufe01\ufe0e\ufe0f"), " "),
    **dict.fromkeys(map(ord, "−–—‐‑"), "-"),
    **dict.fromkeys(map(ord, "𝟏𝟭"), INDICATOR),
    **dict.fromkeys(map(ord, "′’‘ʹ´"), "'"),
    **{
        code: unicodedata.normalize("NFKC", chr(code))
        # Full-width signs, and mathematical letters.
        for code in (*range(0xFF01, 0xFF5F), *range(0x1D400, 0x1D6A4))
    },
}


def greek(command: str) -> str | None:
    """The letter that a command such as \\alpha sets."""
    name = command.removeprefix("\\").removeprefix("var")
    case = "CAPITAL" if name[:1].isupper() else "SMALL"
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    except KeyError:
        return None
