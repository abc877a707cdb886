"""Words from which no variable is inferred, or only with a note, since they may mean something else."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from pchlogic.documents.scope import Scope
from pchlogic.syntax import doubts, spellings
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import name_text

# With arguments, these are functions that the language lacks, and no potential outcomes.
_OTHER_FUNCTIONS = re.compile(
    r"(?:[fgh]|Ind|ln|log[0-9]*|exp|logit|expit|sig?n|cos|floor|ceil|round|(?i:var|cov|do|see|set|obs))\s*\("
    r"|(?i:not|and|or|xor|min|max|abs|sum|int|pa(?:rents)?)[(\[]|(?i:pa|do)_\{?\w\b|∞|\\infty"
    r"|(?i:pa)[ijxyXY]\b|do[A-Zxz]\b|(?:I|\\\w+\{I\})[_(\[]"
)
_FACTORS = re.compile(r"(?:[ADTWXZ]Y|Y[ADTWXZ])(?![^\W_])|[A-Z][I1][(\[][^)\]]*[=<>]")  # XY, YI(A=1)
_LOST_BAR = re.compile("(?:[A-Za-z]|[Yy][a-z])[0-9]*j(?:do|[A-Za-z][0-9]*)|[XYxy][lI][XYZxyz]")
_INDEXED = {"R": "indicator of what is missing", "U": "noise", "N": "noise"}  # as R_X and u_y often are
_OUTCOMES = ("Y", "D", "M", "S")  # the usual names of what has potential values
_ACCENTED = re.compile(".[\u0302-\u0305\u030c\u20d7]")  # a hat, a tilde, a bar, a check or an arrow
_AS_LATIN = str.maketrans("АВСЕНКМОРТХУасеорхуΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABCEHKMOPTXYaceopxyABEZHIKMNOPTYXo")


def refuse_nesting(nodes: Sequence[Node], names: Names) -> None:
    """Inside an event the P of P(x | z) is parsed as a name, and E(X=1) may be a variable's."""
    words = {node.text for node in nodes if node.kind == "NAME"}
    for node in nodes:
        doubts.indexed_measure(node, names)
    for node in (node for node in nodes if node.kind == "call"):
        word, kinds = node.children[0].text, {item.kind for item in node.children[1].children}
        is_measure = word in spellings.PROBABILITY or (word in ("E", "p", "pr") and "|" in kinds)
        if is_measure and word not in names and word not in words:
            raise node.error(f"{node.quoted} {spellings.NESTED}")


def check_guesses(guessed: Sequence[str], nodes: Sequence[Node], scope: Scope) -> None:
    """Refuse a new variable whose word more likely means something else."""
    complements = {node.children[2].bare().text for node in nodes if node.kind == "power"} & {"c", "C"}
    listed = [{item.text for item in node.children[-1].children} for node in nodes if node.kind == "prob"]
    roles = _roles(nodes, scope.names) if guessed else {}
    averaged = (part for node in nodes if node.kind == "mean" for part in node.walk())
    factors = {w.text.partition("_")[0] for w in averaged if _FACTORS.match(w.source.text, w.start)}
    for name in guessed:
        uses = roles.get(name, set())
        place, latin = scope.places[name], name.translate(_AS_LATIN)
        indexed = re.compile(f"{re.escape(name.lower())}_[0-9]+").fullmatch
        pair = {re.sub("^([A-Za-z])[01]", rf"\g<1>{digit}", name) for digit in "01"}
        is_usual = name in ((scope.names.treatment,) if scope.names.treatment else (*"ADWXZ",))
        if uses - {"value"} == {"index"} and len(name) == 1 and not is_usual:
            scope.names.remark(place, f"stands for setting a variable {name}, and is no label, time or unit")
        if name in _INDEXED and place.source.text.startswith("_", place.start + 1):
            scope.names.remark(place, f"is {name} under an intervention, and no {_INDEXED[name]}")
        if scope.names.treatment and name not in _OUTCOMES and _is_numbered(name, nodes):
            scope.names.remark(place, f"is {name} under a treatment; a covariate is written as in {name}1")
        if name.isupper() and name.isalpha() and (len(name) == 2 or (len(name) == 3 and name[0] in "UVWXYZ")):
            scope.names.remark(place, f"is one variable, and not the set {{{', '.join(name)}}}")
        is_paired = len(pair) > 1 and pair <= set(guessed) and "column" not in uses
        is_contrast = is_paired and bool(uses & {"number", "value"})  # D1 >= D0
        if is_contrast or ("column" not in uses and _is_flat(name, scope.names)):
            scope.names.remark(place, f"is a variable of its own, and not {name[0]} with an index or a mark")
        is_small = place.span.text.lstrip("\\").islower()
        if uses == {"value"} and (is_small or name in ("M", "N")):
            scope.names.remark(place, f"speaks of a variable {name}, and is no named value")
        if _OTHER_FUNCTIONS.match(place.source.text, place.start) or uses == {"function"}:
            doubt = "a function or a word that the language lacks"
        elif place.span.text.endswith("_"):
            doubt = "a variable with a subscript, which goes in braces"
        elif place.span.text[0] not in '`"' and not _is_one_name(name):
            doubt = "a number or a formula, and no name"
        elif "number" in uses and scope.names.treatment and indexed(place.span.text):
            doubt = f"a potential outcome, which is written {place.span.text.upper()}"
        elif "number" in uses and uses <= {"number", "value"} and is_small:
            doubt = "a parameter, which needs a `param`"
        elif uses == {"value"} and (place.text in (*"TFHOl",) or (len(name) > 1 and name.isalpha())):
            doubt = "a named value, which needs a `var` that lists them all"
        elif uses == {"index"} and len(name) > 1 and name.islower():
            doubt = "a label, where only a setting can stand"
        elif uses == {"index"} and re.fullmatch("[a-z]+[A-Z][a-z0-9]*", name) and len(name) <= 4:
            doubt = "several settings, which need commas, as in Y_{x, M_{x'}}"
        elif _LOST_BAR.fullmatch(name) and "column" not in uses:
            doubt = f"a conditional, whose `|` a PDF gives as {'j' if 'j' in name else name[1]}"
        elif is_paired and (name[0] == "Y" or name.islower() or (is_contrast and scope.names.treatment)):
            doubt = "a potential outcome or a value, which are written Y_{X=1} and Y=1"
        elif _ACCENTED.fullmatch(normalize("NFD", name)) or normalize("NFKC", name) != name:
            doubt = "a name with a mark, for which there are `do( )`, `not`, primes and subscripts"
        elif latin != name and scope.names.symbol(latin):
            doubt = f"the Latin {latin}, which it looks like"
        elif len(name) > 1 and (
            all(map(scope.names.symbol, name)) or (name in factors and "column" not in uses)
        ):
            doubt = "several variables, which need commas or `*`"
        elif any(len(list(filter(indexed, items))) > 1 for items in listed):
            doubt = f"a value of one of several variables, such as {name}1 and {name}2"
        elif re.fullmatch("[ADTXYZ][01]?i", name) or (name == "I" and re.search("_i|^i", place.span.text)):
            doubt = "the index of a unit, which is left out"
        elif place.span.text in complements or name.lower() in ("true", "false"):
            doubt = "a complement or a truth value, which are written `not`, 1 and 0"
        else:
            continue
        raise place.error(
            f"{place.quoted} may be {doubt}. If {name_text(name)} is a variable, declare it (--var)"
        )


def _is_numbered(name: str, nodes: Sequence[Node]) -> bool:
    """Whether it has a number for its subscript, as the covariates L_0 and X_1 do."""
    numbered = re.compile(rf"{re.escape(name)}(_\{{?[0-9]+\b(?!,)|[₀-₉])")
    return any(node.kind == "NAME" and numbered.match(node.source.text, node.start) for node in nodes)


def _is_flat(name: str, names: Names) -> bool:
    """Whether it is a letter and then only what could be its indices, as a PDF gives Y_{am} or y_x."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]{1,5}", name) or (name.isalpha() and name.isupper()):
        return False
    head, tail = name[0], name[1:]
    is_known = head == "Y" or names.symbol(head) is not None
    if tail.isdigit():  # X1 and X2 are common names, but a PDF gives x' as x0
        is_set = len(names.treatment or "") == 1 and head in "DM" and tail in "01"
        return is_known or is_set or (head.islower() and not int(tail))
    usual = "acdijkmntwxyz" if len(tail) == 1 else "admtwxyzM" if head in "Yy" else "xyz"
    return (is_known and bool(re.fullmatch("[0-9]*[a-z]|obs|miss?", tail))) or all(
        each.isdigit() or each in usual or names.symbol(each) for each in tail
    )


def _is_one_name(name: str) -> bool:
    """A font may hold anything, and a prime inside a word is what is left of a subscript."""
    return not re.search(r"^\d|['=(),|<>+*/^]", name) and spellings.RESERVED.isdisjoint(name.split())


def _roles(nodes: Sequence[Node], names: Names) -> dict[str, set[str]]:
    """For each variable, the kinds of place in which its name or a symbol of it stands."""
    places: dict[Node, str] = {}
    for node in nodes:
        parts = node.children
        match node.kind:
            case "prob":
                places |= dict.fromkeys(parts[1:-1], "index")
            case "subscript":
                places |= dict.fromkeys(parts[1:], "index")
            case "power":
                places[parts[2].bare()] = "index"
            case "call" if parts[0].text not in spellings.FUNCTIONS:
                whole = any(item.text in names.domains for item in parts[1].children)
                whole = whole and not (names.treatment and parts[1].children[0].kind == "NUMBER")  # Y(1, M)
                places |= dict.fromkeys(parts[1].children, "index") | {parts[0]: "function" * whole}
            case "product" if [part.kind for part in parts] == ["NAME", "parens"] and _touch(*parts):
                places[parts[0]] = "function" * (parts[1].bare().text in names.domains)
                places |= dict.fromkeys(parts[1].children, "index")
            case "addition" | "product" | "fraction" | "signed" if places.get(node) != "index":
                places |= dict.fromkeys(map(Node.bare, parts), "number")
            case "comparison":
                tests = parts[-2].kind in ("=", "!=") and parts[-3].kind not in ("prob", "mean", "addition")
                places[parts[-1].bare()] = "value" if tests else "number"
                places[parts[0]] = "number" * (parts[2].kind not in ("NAME", "NUMBER", "STRING", "signed"))
    found: dict[str, set[str]] = {}
    for word in filter(is_name, nodes):
        base, _, index = (word.text, "", "") if names.symbol(word.text) else word.text.partition("_")
        role = "column" if word.source.file == "<data>" else places.get(word, "")
        is_run = role == "index" and not names.symbol(base)  # the xz of y_{xz}
        for piece, use in (
            *((part, role * (not index)) for part in (base if is_run else [base])),
            (index, "index"),
        ):
            if symbol := names.symbol(piece):
                found.setdefault(symbol.variable, set()).add(use)
    return found


def _touch(left: Node, right: Node) -> bool:
    return left.end == right.start


def is_name(node: Node) -> bool:
    return node.kind == "NAME" or (node.kind == "FUNCTION" and node.text not in spellings.FUNCTIONS)
