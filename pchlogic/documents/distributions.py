"""`data` statements, and the distributions such as P(X, Y | Z, do(W)) that head them and follow `from`."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from pchlogic.documents.declarations import file_of
from pchlogic.documents.numerals import rounding_error
from pchlogic.documents.sheets import Sheet, Sheets, open_sheet
from pchlogic.documents.tables import Clause, read_table
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.sizes import needs_sizes
from pchlogic.models.theory import Data, Stratum
from pchlogic.syntax import literals
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import arguments, resolve
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import Value

Weights = Mapping[tuple[Value, ...], int | Fraction]  # a count is an int, a probability a Fraction

_LARGEST_MISS = Fraction(1, 20)  # in a long table, more is a lost row sooner than rounding


def distribution_of(node: Node, names: Names) -> Distribution:
    parts = arguments(node)
    entries: dict[Node, tuple[str, Value | None]] = {}
    seen = set()
    for item in (item for part in parts for item in part):
        entries[item] = variable, value = _entry(item, names)
        if variable in seen:
            raise item.error(f"{name_text(variable)} stands twice in {node.quoted}")
        if value is not None and item in parts.subjects:
            raise item.error(
                "before the `|` a distribution lists variables without values; `assume` fixes one event"
            )
        seen.add(variable)
    outcomes, given, do = (tuple(entries[item] for item in part) for part in parts)
    return Distribution(tuple(variable for variable, _ in outcomes), given, do)


def columns_of(node: Node, names: Names) -> tuple[str, ...]:
    """The variables of a distribution that have no fixed value, in the order in which they are written."""
    items = sorted((item for part in arguments(node) for item in part), key=lambda item: item.start)
    return tuple(_entry(item, names)[0] for item in items if item.kind != "comparison")


def _entry(item: Node, names: Names) -> tuple[str, Value | None]:
    match item:
        case Node("NAME" | "STRING"):
            symbol = names.symbol(item.text)
            return symbol.variable if symbol else names.variable(item), None
        case Node("comparison", [Node("NAME" | "STRING") as name, Node("="), fixed]):
            variable, value = names.variable(name), literals.value(fixed)
            if value not in names.domains[variable]:
                raise literals.outside(fixed, value, variable, names.domains[variable])
            return variable, value
    raise item.error(f"a distribution lists variables, as in P(X, Y | S=1, do(Z)); {item.quoted} is none")


def data_of(statement: Node, names: Names, directory: Path, sheets: Sheets) -> tuple[Data, tuple[str, ...]]:
    """With the notes that say what was read. `sheets` stand in for the files of their names."""
    head, table = statement.children[1:3]
    distribution, columns, clause = (
        distribution_of(head, names),
        columns_of(head, names),
        clause_of(statement),
    )
    needs_sizes({v: names.domains[v] for v in distribution.variables}, "a table has one size")
    label, notes = " ".join(head.span.text.split()), []
    if table.kind == "STRING":
        entries = distribution.given + distribution.do
        fixed = [(name, names.domains[name], value) for name, value in entries if value is not None]
        with blaming(table):
            sheet = sheet_of(table, columns, directory, sheets)
            domains = {column: names.domains[column] for column in columns}
            weights, account = read_table(sheet, domains, fixed, clause)
        notes.append(f"Read {label} from {sheet.name}: {account}.")
    else:
        weights = _inline(table, columns, names)
    weighted = clause.word == "weights"
    strata, miss = _strata(distribution, columns, weights, weighted, statement)
    if miss:
        notes.append(f"Rescaled {label}, which missed 1 by rounding (by at most {float(miss):.2g}).")
    return Data(distribution, strata, weighted, span=statement.span), tuple(notes)


def clause_of(statement: Node) -> Clause:
    table, *words = statement.children[2:]
    clause = Clause(*(word.text for word in words))
    if table.kind != "STRING" and clause not in (Clause(), Clause("weights")):
        raise words[0].error("only the word `weights` may follow a table that is written out")
    if words and clause.word not in ("counts", "weights") and clause != Clause("records"):
        raise words[0].error("a table may be followed by `counts COLUMN`, `weights COLUMN` or `records`")
    return clause


def sheet_of(name: Node, columns: Sequence[str], directory: Path, sheets: Sheets) -> Sheet:
    return sheets.get(name.text) or open_sheet(file_of(name, directory), columns)


def _inline(table: Node, columns: tuple[str, ...], names: Names) -> dict[tuple[Value, ...], int | Fraction]:
    domains = [set(names.domains[column]) for column in columns]
    weights = {}
    for key, entry, place in literals.rows(table, len(columns)):
        for value, column, domain in zip(key, columns, domains, strict=True):
            if value not in domain:
                raise literals.outside(place, value, column, names.domains[column])
        weight = rational_of(resolve(entry, names, "term")) if isinstance(entry, Node) else entry
        if weight is None or weight < 0:
            raise place.error(
                "an entry of a data table is a count or a rational probability, and not negative"
            )
        weights[key] = weight
    return weights


def _strata(
    head: Distribution, columns: tuple[str, ...], weights: Weights, weighted: bool, place: Node
) -> tuple[tuple[Stratum, ...], Fraction]:
    """Also the most by which the probabilities of a stratum missed 1."""
    width = len(head.outcomes)
    tables: dict[tuple[Value, ...], dict[tuple[Value, ...], int | Fraction]] = {}
    for key, weight in weights.items():
        tables.setdefault(key[width:], {})[key[:width]] = weight
    if not tables:
        raise place.error("this table has no rows")
    strata, miss = [], Fraction(0)
    for key, table in tables.items():
        values = dict(zip(columns[width:], key, strict=True))
        do, given = (
            tuple((name, values[name] if fixed is None else fixed) for name, fixed in part)
            for part in (head.do, head.given)
        )
        size: int | Fraction = sum(table.values())
        where = ", ".join(f"{name_text(name)}={value_text(value)}" for name, value in values.items())
        where = f" for {where}" if where else ""
        if size == 0:
            raise place.error(f"the entries{where} are all 0; leave out a stratum of which nothing is known")
        counted = isinstance(size, int) and not weighted
        if not counted and not weighted and size != 1:
            miss = max(miss, gap := abs(Fraction(size - 1)))
            if gap >= _rounding(list(table.values())):
                total = (
                    value_text(size)
                    if size.denominator < 10**6
                    else f"about {Decimal(size.numerator) / size.denominator:.9}"
                )
                raise place.error(
                    f"the probabilities{where} sum to {total}, not 1; "
                    "`weights` after a table rescales any numbers, and `records` counts a file's rows"
                )
        masses = {row: Fraction(weight, size) for row, weight in table.items() if weight}
        strata.append(Stratum(do, given, masses, int(size) if counted else None))
    if any(stratum.size is None for stratum in strata):
        # Beside fractions, a lone 1 is a probability too, and no sample of one record.
        strata = [Stratum(s.do, s.given, s.masses, None if s.size == 1 else s.size) for s in strata]
    return tuple(strata), miss


def _rounding(entries: Sequence[int | Fraction]) -> Fraction:
    """What they may miss 1 by. A fraction that no decimal equals, such as 1/3, was not rounded."""
    denominator = math.lcm(*(entry.denominator for entry in entries))
    places = next((places for places in range(1_000) if 10**places % denominator == 0), None)
    return Fraction(0) if places is None else min(rounding_error(len(entries), places), _LARGEST_MISS)
