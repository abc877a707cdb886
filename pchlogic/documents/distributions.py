"""`data` statements, and the distributions such as P(X, Y | Z, do(W)) that head them and follow `from`."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path

from pchlogic.documents.declarations import file_of
from pchlogic.documents.layout import Clause
from pchlogic.documents.numerals import rounding_error
from pchlogic.documents.sheets import Sheet, Sheets, open_sheet
from pchlogic.documents.tables import Table, read_table
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, Source, ranging, simplified
from pchlogic.models.records import Records
from pchlogic.models.sizes import needs_sizes
from pchlogic.models.theory import Data, Stratum, Tally
from pchlogic.syntax import literals
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.ground import event_of, fixed, free_symbols, strata
from pchlogic.syntax.names import Names
from pchlogic.syntax.regimes import model_variables
from pchlogic.syntax.surface import WORDS, Node, blaming
from pchlogic.syntax.terms import arguments, joint, resolve
from pchlogic.syntax.text import name_text, value_text
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Domains,
    Expr,
    Joint,
    Outcome,
    Prob,
    Symbol,
    Value,
    conjunction,
    fresh,
    number,
)

Weights = Mapping[tuple[Value, ...], int | Fraction]  # a count is an int, a probability a Fraction

_PART = "the numbers in a part of a table are probabilities, and are not rescaled"
_LISTED = 20_000  # records; of more, the exact law is worked out only when a question needs it
_LARGEST_MISS = Fraction(1, 20)  # in a long table, more is a lost row sooner than rounding


def distribution_of(node: Node, names: Names) -> Source:
    return simplified(joint(node, replace(names)))


def is_plain(node: Node, names: Names) -> bool:
    """Whether it is written as a whole table of variables, whose columns are then `columns_of` it."""
    subjects, conditions, settings = arguments(node)
    fixing = [item for item in conditions + settings if item.kind == "comparison"]
    words = [item.children[0] if item in fixing else item for item in subjects + conditions + settings]
    return all(word.kind in WORDS and names.symbol(word.text) for word in words) and not any(
        part.kind == "subscript"
        or (part.kind == "NAME" and names.symbol(part.text) and not names.is_value(part.text))
        for item in fixing
        for part in item.children[2].walk()
    )


def columns_of(node: Node, names: Names) -> tuple[str, ...]:
    """The variables of a distribution that have no fixed value, in the order in which they are written."""
    items = sorted((item for part in arguments(node) for item in part), key=lambda item: item.start)
    return tuple(symbol.variable for item in items if item.text and (symbol := names.symbol(item.text)))


def data_of(
    statement: Node, names: Names, directory: Path, sheets: Sheets
) -> tuple[Data | Tally, tuple[str, ...]]:
    """With the notes that say what was read. `sheets` stand in for the files of their names."""
    head, table = statement.children[1:3]
    source, clause = joint(head, reading := replace(names)), clause_of(statement)
    names.rests_on_graph |= reading.rests_on_graph
    needs_sizes({v: names.domains[v] for v in model_variables(source.carrier)}, "a table has one size")
    if real := real_variables({v: names.domains[v] for v in model_variables(source.carrier)}):
        raise head.error(
            f"{real[0]} is real, so it has no table: `assume` its means and covariances instead, "
            f'or give it the values in a file of records, as in `var {name_text(real[0])} in "f.csv"`'
        )
    plain = simplified(source) if is_plain(head, names) else source
    if isinstance(plain, Distribution):
        distribution, labels = plain, {}
        domains = {column: names.domains[column] for column in columns_of(head, names)}
    else:
        labels = _labels(head, source, names)
        distribution = _labelled(source, labels)
        domains = {label: names.domains[column.variable] for column, label in labels.items()}
    label, notes = " ".join(head.span.text.split()), []
    if table.kind == "STRING":
        entries = [(o.variable, x) for o, x in fixed(source.columns + source.given) if not o.settings]
        entries += ((variable, to.value) for variable, to in source.do if type(to) is Const)
        kept = [(variable, names.domains[variable], value) for variable, value in entries]
        with blaming(table):
            sheet = sheet_of(table, list(domains), directory, sheets)
            found = read_table(sheet, domains, kept, clause)
        _refuse_events(found, list(domains), distribution.outcomes, table)
        notes.append(f"Read {label} from {sheet.name}: {found.account}.")
        is_sample = found.kind == "weights" or (found.kind == "records" and found.records.count > _LISTED)
        weights: Weights = found.records if is_sample and not fixed(source.columns) else found.weights
    else:
        weights = _inline(table, domains, names)
        if any(isinstance(column, Symbol) for column in labels):
            notes.append(f"In the table of {label}, each key lists {', '.join(domains)}.")
    weighted, part = clause.word == "weights", bool(fixed(source.columns))
    if part and clause.word:
        raise statement.children[3].error(_PART)
    tables, miss = _strata(distribution, tuple(domains), weights, statement, weighted=weighted, part=part)
    if miss:
        notes.append(f"Rescaled {label}, which missed 1 by rounding (by at most {float(miss):.2g}).")
    data = Data(distribution, tables, weighted, span=statement.span)
    return _tally(source, data, labels, names) if labels or part else data, tuple(notes)


def _refuse_events(table: Table, columns: Sequence[str], outcomes: Sequence[str], place: Node) -> None:
    """Counts of one outcome beside their denominators would make that outcome certain."""
    for name in outcomes if table.kind == "counts" and table.figures else ():
        if len(values := set(table.records.columns[columns.index(name)].entries)) == 1:
            raise place.error(
                f"{name} is {value_text(values.pop())} in every row, and `{table.figures[-1]}` is not read: "
                f"give the other values of {name} their rows and counts, even if those are 0"
            )


def _labels(head: Node, source: Joint, names: Names) -> dict[Outcome | Symbol, str]:
    """Each column of its table, with its heading: what ranges as it is written, then the other symbols."""
    subjects, conditions, settings = arguments(head)
    written: dict[Node, Expr | None] = dict(
        zip(subjects + conditions, source.columns + source.given, strict=True)
    )
    written |= {item: names.symbol(item.text) for item in settings if item.text}
    labels: dict[Outcome | Symbol, str] = {}
    for item in sorted(written, key=lambda item: item.start):
        if isinstance(column := written[item], Outcome | Symbol):
            nested = isinstance(column, Outcome) and column.settings
            labels[column] = "".join(item.span.text.split()) if nested else column.variable
    for symbol in free_symbols(source.carrier):
        labels.setdefault(symbol, fresh(symbol.name, labels.values()))
    return labels


def _labelled(source: Joint, labels: Mapping[Outcome | Symbol, str]) -> Distribution:
    """A plain head over the headings, in the order in which the source is printed."""
    settings = [to for v, to in source.do if isinstance(to, Symbol) and to.variable == v]
    outcomes, given = ([o for o in side if isinstance(o, Outcome)] for side in (source.columns, source.given))
    rest: list[Outcome | Symbol] = [*settings, *given, *free_symbols(source.carrier)]
    return Distribution(
        tuple(labels[o] for o in outcomes), ranging([labels[column] for column in dict.fromkeys(rest)])
    )


def _tally(source: Joint, table: Data, labels: Mapping[Outcome | Symbol, str], names: Names) -> Tally:
    listed = {frozenset(stratum.given): stratum for stratum in table.strata}
    equations, found, whole = [], [], True
    for each in strata(source, names.domains):
        stratum = listed.pop(frozenset((labels[column], x) for column, x in each.at.items()), None)
        whole &= stratum is not None
        if stratum is None:
            continue
        found.append((each, stratum))
        given, width = event_of(each.given) if each.given else None, len(each.outcomes)
        # Where the graph makes a row a product, the margins give its factors.
        margins = [range(width), *([n] for n in range(width)), *(range(n) for n in range(2, width))]
        for places in dict.fromkeys(map(tuple, margins)):
            masses = defaultdict[tuple[Value, ...], Fraction](Fraction)
            for row, mass in stratum.masses.items():
                masses[tuple(row[n] for n in places)] += mass
            outcomes = [each.outcomes[n] for n in places]
            for row in itertools.product(*(names.domains[outcome.variable] for outcome in outcomes)):
                event = event_of((*zip(outcomes, row, strict=True), *each.part))
                equations.append(Compare("=", Prob(event, given), number(masses[row])))
    if listed:
        raise InputError("a row of this table gives one value to two symbols of a variable, which differ")
    return Tally(conjunction(equations), source, table, tuple(found), whole, span=table.span)


def clause_of(statement: Node) -> Clause:
    table, *words = statement.children[2:]
    texts = [word.text for word in words]
    complete = texts[-1:] == ["complete"] and texts[:-1] not in (["counts"], ["weights"])
    if len(texts) - complete > 2:
        raise words[2].error("only `complete` may follow here, which leaves out rows with a missing value")
    word, *column = texts[: len(texts) - complete] or [""]
    clause = Clause(word, column[0] if column else None, complete)
    if table.kind != "STRING" and clause not in (Clause(), Clause("weights")):
        raise words[0].error("only the word `weights` may follow a table that is written out")
    if word not in ("", "counts", "weights") and (word, column) != ("records", []):
        raise words[0].error(
            "a table may be followed by `counts COLUMN`, `weights COLUMN` or `records`, and then `complete`"
        )
    return clause


def sheet_of(name: Node, columns: Sequence[str], directory: Path, sheets: Sheets) -> Sheet:
    """A `dict` of sheets keeps those that it is asked for, so that a file is read once."""
    key = repr((name.text, list(columns)))
    found = sheets.get(key) or sheets.get(name.text) or partial(open_sheet, file_of(name, directory))
    sheet = found(columns) if callable(found) else found
    if isinstance(sheets, dict):
        sheets[key] = sheet
    return sheet


def _inline(table: Node, columns: Domains, names: Names) -> dict[tuple[Value, ...], int | Fraction]:
    domains = [set(values) for values in columns.values()]
    weights = {}
    for key, entry, place in literals.rows(table, len(columns)):
        for value, column, domain in zip(key, columns, domains, strict=True):
            if value not in domain:
                raise literals.outside(place, value, column, columns[column])
        weight = rational_of(resolve(entry, names, "term")) if isinstance(entry, Node) else entry
        if weight is None or weight < 0:
            raise place.error(
                "an entry of a data table is a count or a rational probability, and not negative"
            )
        weights[key] = weight
    return weights


def _strata(
    head: Distribution, columns: tuple[str, ...], weights: Weights, place: Node, *, weighted: bool, part: bool
) -> tuple[tuple[Stratum, ...], Fraction]:
    """Also the most by which the probabilities of a stratum missed 1."""
    inside = [columns.index(name) for name in head.outcomes]
    outside = [n for n in range(len(columns)) if n not in inside]
    listed: dict[tuple[Value, ...], dict[tuple[Value, ...], int | Fraction]] = {}
    for key, weight in () if isinstance(weights, Records) else weights.items():
        listed.setdefault(tuple(key[n] for n in outside), {})[tuple(key[n] for n in inside)] = weight
    tables: Mapping[tuple[Value, ...], Weights] = (
        dict(weights.strata(inside, outside)) if isinstance(weights, Records) else listed
    )
    if not tables:
        raise place.error("this table has no rows")
    if weighted and _lists_one_outcome(list(tables.values())):
        raise place.error(
            f"each stratum has one row, for the same value of {', '.join(head.outcomes)}, so its weight "
            "would become 1: list the other values too"
        )
    strata, miss = [], Fraction(0)
    for key, table in tables.items():
        values = {columns[n]: value for n, value in zip(outside, key, strict=True)}
        do, given = (
            tuple((name, values[name] if at is None else at) for name, at in side)
            for side in (head.do, head.given)
        )
        if isinstance(table, Records) and any(map(float, table.amounts or [1])):
            strata.append(Stratum(do, given, table, None if weighted else table.count))
            continue
        size: int | Fraction = sum(table.values())
        where = ", ".join(f"{name_text(name)}={value_text(value)}" for name, value in values.items())
        where = f" for {where}" if where else ""
        if part:
            if size > 1:
                raise place.error(f"{_PART}; those{where} sum to more than 1")
            strata.append(Stratum(do, given, {row: Fraction(mass) for row, mass in table.items()}))
            continue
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
                advice = (
                    "the head must name what they are shares of, as P(Y | X) does within each X. Else "
                    "`weights` after a table rescales any numbers, and `records` counts a file's rows"
                )
                if len(table) == 1:
                    advice = f"list the other values of {', '.join(head.outcomes)} too"
                raise place.error(f"the probabilities{where} sum to {total}, not 1; {advice}")
        masses = {row: Fraction(weight, size) for row, weight in table.items() if weight}
        strata.append(Stratum(do, given, masses, int(size) if counted else None))
    if any(stratum.size is None for stratum in strata):
        # Beside fractions, a lone 1 is a probability too, and no sample of one record.
        strata = [Stratum(s.do, s.given, s.masses, None if s.size == 1 else s.size) for s in strata]
    return tuple(strata), miss


def _lists_one_outcome(tables: Sequence[Weights]) -> bool:
    """As a table of risks does."""
    lone = all((table.count if isinstance(table, Records) else len(table)) == 1 for table in tables)
    return lone and len(tables) > 1 and len({row for table in tables for row in table}) == 1


def _rounding(entries: Sequence[int | Fraction]) -> Fraction:
    """What they may miss 1 by. A fraction that no decimal equals, such as 1/3, was not rounded."""
    denominator = math.lcm(*(entry.denominator for entry in entries))
    places = next((places for places in range(1_000) if 10**places % denominator == 0), None)
    return Fraction(0) if places is None else min(rounding_error(len(entries), places), _LARGEST_MISS)
