"""The variables of a question that comes without a file, read off its text.

A single lower-case letter is a symbol of its capital, and a variable is binary unless a larger value appears.
A variable of a table has the values that occur there.
"""

import itertools
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from pchlogic import limits
from pchlogic.documents.distributions import clause_of, columns_of, is_plain, sheet_of
from pchlogic.documents.layout import Clause
from pchlogic.documents.noise import noise_names
from pchlogic.documents.numerals import rank
from pchlogic.documents.scope import Scope
from pchlogic.documents.sheets import Sheets
from pchlogic.documents.tables import occurring
from pchlogic.syntax import literals, spellings
from pchlogic.syntax.names import Names, marked
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import LAYERS, arguments
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import Measurements, Value

_NOT_VARIABLES = ("positive", "markovian", "true", "false")
# With arguments, these are functions that the language lacks, and no potential outcomes.
_OTHER_FUNCTIONS = re.compile(
    r"(?:[fgh]|Ind|ln|log[0-9]*|exp|logit|expit|sig?n|cos|floor|ceil|round|(?i:var|cov|do|see|set|obs))\s*\("
    r"|(?i:not|and|or|xor|min|max|abs|sum|int|pa(?:rents)?)[(\[]|(?i:pa|do)_\{?\w\b|∞|\\infty"
    r"|(?i:pa)[ijxyXY]\b|do[A-Zxz]\b|(?:I|\\\w+\{I\})[_(\[]"
)
_FACTORS = re.compile(r"(?:[ADTWXZ]Y|Y[ADTWXZ])(?![^\W_])|[A-Z][I1][(\[][^)\]]*[=<>]")  # XY, YI(A=1)
_LOST_BAR = re.compile("(?:[A-Za-z]|[Yy][a-z])[0-9]*j(?:do|[A-Za-z][0-9]*)|[XYxy][lI][XYZxyz]")
_ACCENTED = re.compile(".[\u0302-\u0305\u030c\u20d7]")  # a hat, a tilde, a bar, a check or an arrow
_AS_LATIN = str.maketrans("АВСЕНКМОРТХУасеорхуΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABCEHKMOPTXYaceopxyABEZHIKMNOPTYXo")


def infer_variables(statements: Sequence[Node], scope: Scope, given: Container[str], sheets: Sheets) -> None:
    """Declare what the statements name, and fit all but the `given` domains to the values that appear."""
    nodes = [node for statement in statements for part in _speaking(statement) for node in part.walk()]
    calls = (node for node in nodes if node.kind == "call" and node.children[0].text == "collapses")
    layers = {item for call in calls for item in call.children[1].children if item.text in LAYERS}
    laws = {part for node in nodes if node.kind == "noise" for part in node.children[-1].walk()}
    noise = {word for node in nodes for word in _fresh_noise(node) if word.text not in scope.names}
    nodes = [node for node in nodes if node not in layers and node not in laws and node not in noise]
    _refuse_nesting(nodes, scope.names)
    declared = set(scope.names.domains)
    equations = [node for node in nodes if node.kind == "comparison" and node.children[1].kind in ("=", "!=")]
    right_sides = {equation.children[2] for equation in equations}
    for statement in statements if not scope.names.treatment else ():
        if statement.kind == "data" and statement.children[2].kind == "STRING":
            for word in statement.children[1].walk():  # a title such as `wt82_71` is no potential outcome
                if word.kind == "NAME" and re.fullmatch(r"\w{2,}_[0-9]{2,}", word.text):
                    scope.declare(word)
    # The right sides come last, since they may be values that only a table names.
    _declare([node for node in nodes if node not in right_sides], right_sides, scope)
    tabled: dict[str, Collection[Value]] = {}
    spoken = {*(node.text for node in right_sides), *(each[:2] for each in _compared(equations, scope))}
    for variable, values in _tabled(statements, scope, given, sheets, spoken):
        if values:
            tabled[variable] = {*tabled[variable], *values} if variable in tabled else values
    # Values that the default has, or a lone whole number, say too little of what else there might be.
    coded = {
        variable: values
        for variable, values in tabled.items()
        if variable not in given
        and not all(value in scope.default for value in values)
        and (len(values) > 1 or not isinstance(min(values), int))
    }
    _redeclare(coded, scope)
    # A word that is compared with named values is one of them or a slip, and no new variable.
    named = {variable for variable, values in coded.items() if any(isinstance(v, str) for v in values)}
    slips = {each.children[2] for each in equations if _subject(each.children[0].bare(), scope) in named}
    _declare([node for node in nodes if node in right_sides and node not in slips], right_sides, scope)
    _check_guesses([name for name in scope.names.domains if name not in declared], nodes, scope)
    ranges: dict[str, tuple[int, int]] = {}
    listed = ((name, x, scope.places[name]) for name in tabled if name not in coded for x in tabled[name])
    for variable, value, place in itertools.chain(_compared(nodes, scope), listed):
        if variable in coded:
            # A 0 beside data that are coded 1 and 2, or -1 and 1, is a slip, which the resolver will refuse.
            first = scope.names.domains[variable][0]
            if (
                place in right_sides
                and isinstance(value, int)
                and isinstance(first, int)
                and 0 != value > first
            ):
                coded[variable] = {*coded[variable], value}
        elif variable not in given:
            if not isinstance(value, int):
                needed = f"var {name_text(variable)} in {{...}}"
                raise place.error(f"the value {value_text(value)} needs `{needed}` (or --var)")
            least, most = ranges.get(variable, (0, len(scope.default) - 1))
            ranges[variable] = min(least, value), max(most, value)
    grown = {name: values for name, values in coded.items() if len(values) > len(scope.names.domains[name])}
    _redeclare(
        grown | {variable: range(least, most + 1) for variable, (least, most) in ranges.items()}, scope
    )
    _note_thresholds(nodes, ranges.keys() - tabled, scope)


def _refuse_nesting(nodes: Sequence[Node], names: Names) -> None:
    """Inside an event the P of P(x | z) is parsed as a name, and E(X=1) may be a variable's."""
    words = {node.text for node in nodes if node.kind == "NAME"}
    for node in (node for node in nodes if node.kind == "call"):
        word, kinds = node.children[0].text, {item.kind for item in node.children[1].children}
        is_measure = word in spellings.PROBABILITY or (word in ("E", "p", "pr") and "|" in kinds)
        if is_measure and word not in names and word not in words:
            raise node.error(f"{node.quoted} {spellings.NESTED}")


def _note_thresholds(nodes: Sequence[Node], guessed: Container[str], scope: Scope) -> None:
    """An inferred domain ends at the largest value that appears, which leaves `Y > 5` empty."""
    for node in (node for node in nodes if node.kind == "comparison" and len(node.children) == 3):
        for variable, value, _ in _compared([node], scope):
            domain, sign = scope.names.domains[variable], node.children[1].kind
            above = (sign == ">") == (node.children[0].bare().kind not in ("NUMBER", "signed"))
            if variable in guessed and sign in ("<", ">") and value == domain[-1 if above else 0]:
                scope.names.remark(
                    node, f"never holds in the inferred domain of {variable}; --var gives more"
                )


def declare_from_file(statement: Node, scope: Scope, directory: Path, sheets: Sheets) -> None:
    """`var X, Y in "f.csv"`: each has the values that occur in its column."""
    _, names, _, file = statement.children
    found: dict[str, Collection[Value]] = {node.text: () for node in names.children}
    with blaming(file):
        sheet = sheet_of(file, list(found), directory, sheets)
        found.update(occurring(sheet, list(found), (), Clause()))
    for node in names.children:
        if not (values := found[node.text]):
            raise node.error(f"{sheet.name} has no value for {node.quoted}, or not one column for it")
        scope.declare(node, (0, 1) if all(value in (0, 1) for value in values) else _checked(node, values))


def _fresh_noise(settings: Node) -> list[Node]:
    """The words for R in `do(R ~ law, X := R)`: it has a law, and another setting reads it."""
    drawn = {word.text for item in settings.children if item.kind == "noise" for word in noise_names(item)}
    others = (item for item in settings.children if item.kind != "noise") if drawn else ()
    read = drawn & {word.text for item in others for word in item.walk()}
    return [word for word in settings.walk() if word.kind == "NAME" and word.text in read] if read else []


def _redeclare(domains: Mapping[str, Collection[Value]], scope: Scope) -> None:
    for variable, values in domains.items():
        # The values that occur in a table are there already, so only the limit on all domains holds for them.
        domain = list(itertools.islice(values, limits.DOMAIN_SIZE + 1)) if type(values) is range else values
        if type(values) is range and len(domain) > limits.DOMAIN_SIZE:
            raise scope.places[variable].error(f"this passes the limit of {limits.DOMAIN_SIZE:,} values")
        scope.provisional.add(variable)
        scope.declare(scope.places[variable], _checked(scope.places[variable], domain))


def _checked(variable: Node, values: Collection[Value]) -> tuple[Value, ...]:
    if isinstance(values, Measurements):
        return values
    folded: dict[str, str] = {}
    for word in sorted((value for value in values if isinstance(value, str)), key=lambda w: (len(w), w)):
        other = folded.setdefault(re.sub(r"(?<=[a-z])[ _-](?=[a-z])|[.*†‡?]+$", "", word.casefold()), word)
        if word.isalpha() and word[1:].islower() and len(initial := folded.get(word[0].lower(), "")) == 1:
            other = initial
        if other != word:
            raise variable.error(
                f"`{other}` and `{word}` may be one value of {variable.text} or two; "
                "list its values in a `var` (or --var)"
            )
    return in_order(values)


def in_order(values: Iterable[Value]) -> tuple[Value, ...]:
    """Numbers before words."""
    return tuple(sorted(values, key=lambda x: (True, 0, x) if isinstance(x, str) else (False, rank(x), x)))


def _declare(nodes: Sequence[Node], right_sides: Container[Node], scope: Scope) -> None:
    names = scope.names
    indices = {index for node in nodes if node.kind in ("subscript", "prob") for index in node.children}
    raised = (node.children[2] for node in nodes if node.kind == "power")
    indices |= {index for group in raised if group.kind == "braces" for index in group.children}
    indices -= {node.children[0] for node in nodes if node.kind == "subscript"}

    def doubt(word: Node) -> tuple[bool, bool]:
        """Sure variables go first, so that `dose` is the symbol of `Dose` wherever that stands."""
        return "_" in word.text, len(word.text) > 1 and word.text.islower()

    for word in sorted(filter(_is_name, nodes), key=doubt):
        spelling = word.text
        if (
            spelling in names
            or spelling in _NOT_VARIABLES
            or names.is_value(spelling)
            or names.symbol(spelling)
        ):
            continue
        letters = word in indices and spelling.isalpha() and spelling.islower()  # y_{xz} sets X and Z
        new = {letter for letter in spelling if letters and not names.symbol(letter)} - set("uvwxyz")
        if new and (len(spelling) > 2 or spelling == "do"):
            raise word.error(
                f"{word.quoted} may be a label; a subscript sets variables, as in Y_{{X=1}} or Y_{{a, m, c}}"
            )
        for name in spelling if letters else _pieces(word, names):
            stem = marked(name)[0]
            if names.symbol(stem):
                continue
            if len(stem) > 1 and stem.islower() and word in right_sides:
                raise word.error(
                    f"named values such as {word.quoted} need a `var` (or --var) that lists them all"
                )
            scope.declare(word.token("NAME", stem.upper() if len(stem) == 1 else stem))


def _check_guesses(guessed: Sequence[str], nodes: Sequence[Node], scope: Scope) -> None:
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
        if name == "R" and place.source.text.startswith("R_", place.start):
            scope.names.remark(place, "is R under an intervention, and no indicator of what is missing")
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
        elif place.span.text[0] not in '`"' and not _is_one_name(name):
            doubt = "a number or a formula, and no name"
        elif "number" in uses and uses <= {"number", "value"} and is_small:
            doubt = "a parameter, which needs a `param`"
        elif uses == {"value"} and (place.text in ("T", "F", "H") or (len(name) > 1 and name.isalpha())):
            doubt = "a named value, which needs a `var` that lists them all"
        elif uses == {"index"} and len(name) > 1 and name.islower():
            doubt = "a label, where only a setting can stand"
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
                places |= dict.fromkeys(parts[1].children, "index") | {parts[0]: "function" * whole}
            case "product" if [part.kind for part in parts] == ["NAME", "parens"] and parts[0].end == parts[
                1
            ].start:
                places[parts[0]] = "function" * (parts[1].bare().text in names.domains)
            case "addition" | "product" | "fraction" | "signed" if places.get(node) != "index":
                places |= dict.fromkeys(map(Node.bare, parts), "number")
            case "comparison":
                tests = parts[-2].kind in ("=", "!=") and parts[-3].kind not in ("prob", "mean", "addition")
                places[parts[-1].bare()] = "value" if tests else "number"
                places[parts[0]] = "number" * (parts[2].kind not in ("NAME", "NUMBER", "STRING", "signed"))
    found: dict[str, set[str]] = {}
    for word in filter(_is_name, nodes):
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


def _speaking(statement: Node) -> list[Node]:
    """The parts of a statement in which a word is a variable or a symbol."""
    if statement.kind != "question":
        return [part for part in statement.children[1:2] if (part.kind, part.text) != ("NAME", "faithful")]
    word, *parts = statement.children[0].children
    if word.kind == "discover":
        return []
    if word.kind == "collapse":
        return [part for part in (parts[0], *parts[2:]) if part.kind != "NAME"]
    return [part for part in parts if part.kind != "method"]


def _is_name(node: Node) -> bool:
    return node.kind == "NAME" or (node.kind == "FUNCTION" and node.text not in spellings.FUNCTIONS)


def _pieces(word: Node, names: Names) -> list[str]:
    """The two names in `y_x` or `Cured_x`, or the one in `heart_rate`."""
    base, _, index = word.text.partition("_")
    if not base or not index:
        return [word.text]
    if marked(index)[0].isdigit() and (names.treatment or (len(base) == 1 and base.islower())):  # Y_1 or x_1
        return [base]
    if (len(marked(index)[0]) == 1 and index[0].isalpha()) or (names.symbol(base) and names.symbol(index)):
        return [base, index]
    if len(base.rstrip("'")) > 1 and not index.isdigit():
        return [word.text]
    if re.match("[0-9][A-Z]", index):  # Y_1D
        raise word.error(f"{word.quoted} may be several variables, which need commas or `*`")
    raise word.error(
        f"{word.quoted} is ambiguous: write {base}_{{X=1}} for an intervention, "
        "give a treatment (--treatment), or use a name without `_`"
    )


def _compared(nodes: Sequence[Node], scope: Scope) -> Iterator[tuple[str, Value, Node]]:
    """The values with which variables are compared, or to which they are set."""
    for parts in (node.children for node in nodes if node.kind == "comparison"):
        for left, relation, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            for subject, other in ((left, right), (right, left)):
                variable = _subject(subject.bare(), scope)
                constant = other.bare().children[-1] if other.bare().kind == "signed" else other.bare()
                if variable is not None and constant.kind in ("NUMBER", "STRING"):
                    value = literals.value(other)
                    if isinstance(value, int) or relation.kind in ("=", "!="):
                        yield variable, value, other


def _subject(node: Node, scope: Scope) -> str | None:
    if (
        node.kind == "subscript"
        or node.kind == "call"
        or (node.kind == "power" and (node.children[2].kind == "braces" or scope.names.treatment))
    ):
        node = node.children[0]
    name = node.text if node.text in scope.names else node.text.partition("_")[0]
    return name if name in scope.names.domains else None


def _tabled(
    statements: Sequence[Node],
    scope: Scope,
    given: Container[str],
    sheets: Sheets,
    spoken: Container[object],
) -> Iterator[tuple[str, Collection[Value]]]:
    for statement in (statement for statement in statements if statement.kind == "data"):
        head, table = statement.children[1:3]
        columns = columns_of(head, scope.names)
        subjects, conditions, _ = arguments(head)
        ranging = [item for item in subjects + conditions if item.kind != "comparison"]
        if not is_plain(head, scope.names) and not all(scope.names.symbol(item.text) for item in ranging):
            continue  # a counterfactual's column is not titled by its variable
        fixed = [node.children[0].text for node in head.walk() if node.kind == "comparison"]
        if table.kind != "STRING":
            keys = [row.key for row in literals.rows(table, len(columns))]
            yield from ((name, {key[place] for key in keys}) for place, name in enumerate(columns))
        elif not all(name in given for name in (*columns, *fixed)):
            with blaming(table):
                sheet = sheet_of(table, columns, Path(), sheets)
                found = list(occurring(sheet, columns, fixed, clause_of(statement), spoken, given))
            yield from ((name, values) for name, values in found if name in scope.names.domains)
