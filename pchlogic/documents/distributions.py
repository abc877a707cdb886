"""`data` statements, and the distributions such as P(X, Y | Z, do(W)) that head them and follow `from`."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from pchlogic.documents.declarations import file_of
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.theory import Data, Stratum
from pchlogic.syntax import literals
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import arguments, resolve
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import Value

Weights = Mapping[tuple[Value, ...], int | Fraction]  # a count is an int, a probability a Fraction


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


def data_of(statement: Node, names: Names, directory: Path) -> Data:
    _, head, table = statement.children
    distribution, columns = distribution_of(head, names), columns_of(head, names)
    if table.kind == "STRING":
        from pchlogic.documents.tables import read_counts

        entries = distribution.given + distribution.do
        fixed = [(name, names.domains[name], value) for name, value in entries if value is not None]
        with blaming(table):
            domains = {column: names.domains[column] for column in columns}
            weights: Weights = read_counts(file_of(table, directory), domains, fixed)
    else:
        weights = _inline(table, columns, names)
    return Data(distribution, _strata(distribution, columns, weights, statement), span=statement.span)


def _inline(table: Node, columns: tuple[str, ...], names: Names) -> Weights:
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
    head: Distribution, columns: tuple[str, ...], weights: Weights, place: Node
) -> tuple[Stratum, ...]:
    width = len(head.outcomes)
    tables: dict[tuple[Value, ...], dict[tuple[Value, ...], int | Fraction]] = {}
    for key, weight in weights.items():
        tables.setdefault(key[width:], {})[key[:width]] = weight
    if not tables:
        raise place.error("this table has no rows")
    strata = []
    for key, table in tables.items():
        values = dict(zip(columns[width:], key, strict=True))
        do, given = (
            tuple((name, values[name] if fixed is None else fixed) for name, fixed in part)
            for part in (head.do, head.given)
        )
        size = sum(table.values())
        where = ", ".join(f"{name_text(name)}={value_text(value)}" for name, value in values.items())
        where = f" for {where}" if where else ""
        if size == 0:
            raise place.error(f"the entries{where} are all 0; leave out a stratum of which nothing is known")
        if not isinstance(size, int) and size != 1:
            raise place.error(
                f"the probabilities{where} sum to {value_text(size)}, not 1; only counts are rescaled"
            )
        masses = {row: Fraction(weight, size) for row, weight in table.items() if weight}
        strata.append(Stratum(do, given, masses, size if isinstance(size, int) else None))
    if any(stratum.size is None for stratum in strata):
        # Beside fractions, a lone 1 is a probability too, and no sample of one record.
        strata = [Stratum(s.do, s.given, s.masses, None if s.size == 1 else s.size) for s in strata]
    return tuple(strata)
