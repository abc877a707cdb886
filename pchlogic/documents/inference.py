"""The variables of a question that comes without a file, read off its text.

A single lower-case letter is a symbol of its capital, and a variable is binary unless a larger value appears.
A variable of a table has the values that occur there.
"""

import itertools
import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pchlogic import limits
from pchlogic.documents.distributions import clause_of, columns_of, is_plain, sheet_of
from pchlogic.documents.guesses import check_guesses, is_name, refuse_nesting
from pchlogic.documents.layout import Clause
from pchlogic.documents.noise import noise_names
from pchlogic.documents.numerals import rank
from pchlogic.documents.scope import Scope
from pchlogic.documents.sheets import Sheets
from pchlogic.documents.tables import occurring
from pchlogic.syntax import literals
from pchlogic.syntax.names import Names, marked
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import LAYERS, arguments
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import Measurements, Value

_NOT_VARIABLES = ("positive", "markovian", "true", "false")


def infer_variables(statements: Sequence[Node], scope: Scope, given: Container[str], sheets: Sheets) -> None:
    """Declare what the statements name, and fit all but the `given` domains to the values that appear."""
    nodes = [node for statement in statements for part in _speaking(statement) for node in part.walk()]
    calls = (node for node in nodes if node.kind == "call" and node.children[0].text == "collapses")
    layers = {item for call in calls for item in call.children[1].children if item.text in LAYERS}
    laws = {part for node in nodes if node.kind == "noise" for part in node.children[-1].walk()}
    noise = {word for node in nodes for word in _fresh_noise(node) if word.text not in scope.names}
    nodes = [node for node in nodes if node not in layers and node not in laws and node not in noise]
    refuse_nesting(nodes, scope.names)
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
    check_guesses([name for name in scope.names.domains if name not in declared], nodes, scope)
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

    for word in sorted(filter(is_name, nodes), key=doubt):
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


def _pieces(word: Node, names: Names) -> list[str]:
    """The two names in `y_x` or `Cured_x`, or the one in `heart_rate`."""
    base, _, index = word.text.partition("_")
    if not base or not index:
        return [word.text]
    if marked(index)[0].isdigit() and not names.symbol(base) and names.symbol(base + index):  # a_0 for a0
        raise names.unknown(word)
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
