"""Python values as statements of the language. Names and values are quoted, so they stay names and values."""

import graphlib
import inspect
import itertools
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from pchlogic import limits
from pchlogic.api import frames
from pchlogic.documents.drawing import marks_in
from pchlogic.documents.loader import load
from pchlogic.documents.sheets import Sheet, Sheets
from pchlogic.documents.writer import node_text
from pchlogic.errors import InputError
from pchlogic.models.scm import Model
from pchlogic.syntax.any_values import REAL, real_variables
from pchlogic.syntax.equations import mentions
from pchlogic.syntax.parser import only_statement
from pchlogic.syntax.text import name_text, quoted, value_text
from pchlogic.syntax.tree import Domains, Value

Texts: TypeAlias = str | Iterable[str]
Variables: TypeAlias = Texts | Mapping[str, Iterable[Any]]
Edges: TypeAlias = str | os.PathLike[str] | Iterable[str | tuple[str, ...]]
Tables: TypeAlias = Texts | Mapping[str, Any]
Laws: TypeAlias = Mapping[Any, Any]
Mechanisms: TypeAlias = Mapping[str, str | int | Callable[..., Any]]


def texts(given: Texts) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def has_block(text: str) -> bool:
    return re.search(r"^\s*model\s[^\n:~]*\s*\{", text, re.MULTILINE) is not None


def value_of(given: Any) -> Value:
    """A float stands for the decimal that it prints as, so 0.1 is exactly 1/10."""
    plain = given.item() if hasattr(given, "dtype") else given
    if isinstance(plain, str):
        return plain
    if not isinstance(plain, int | Fraction) and not (
        isinstance(plain, float | Decimal) and math.isfinite(plain)
    ):
        raise InputError(f"{given!r} is neither a finite number nor a string")
    number = Fraction(str(plain) if isinstance(plain, float) else plain)
    return number.numerator if number.denominator == 1 else number


def var_statements(variables: Variables) -> tuple[list[str], dict[str, Sheet]]:
    """Also the frame, if it is one, whose columns the statements name in place of a file."""
    if (titles := getattr(variables, "columns", None)) is None:
        return _declarations(variables), {}
    names = list(map(str, titles))
    sheet = frames.sheet_of(variables, names, "records")
    return [f'var {", ".join(map(name_text, names))} in "<variables>"'], {"<variables>": sheet}


def _declarations(variables: Variables) -> list[str]:
    if isinstance(variables, Mapping):
        return [f"var {name_text(name)} in {_set(values)}" for name, values in variables.items()]
    return [f"var {variables}"] if isinstance(variables, str) else [f"var {name_text(v)}" for v in variables]


def treatment_statements(treatment: str | None) -> list[str]:
    return [] if treatment is None else [f"treatment {name_text(treatment)}"]


def graph_texts(graph: Edges) -> list[str]:
    if isinstance(graph, os.PathLike) or (isinstance(graph, str) and "." in graph and os.path.isfile(graph)):
        return [quoted(os.fspath(graph))]
    if isinstance(graph, str):
        return [graph.strip()]
    if isinstance(graph, Mapping) and not isinstance(graph, Set):  # the `edges` of networkx are both
        raise InputError("a mapping could list parents or children: give the graph as (parent, child) pairs")
    if hasattr(graph, "add_subgraph") or hasattr(graph, "pipe"):
        return [str(graph).strip()]  # pydot, pygraphviz and graphviz print as DOT
    if hasattr(graph, "edges"):  # of networkx, which would iterate over its nodes alone
        if not hasattr(graph, "successors"):
            raise InputError("the graph must be directed")
        return [_dot(graph)]
    if not isinstance(graph, Iterable) or hasattr(graph, "columns"):
        raise InputError(f"a `{type(graph).__name__}` is not read: give its edges by name, or save it as GML")
    if re.fullmatch("(Multi)?Edge(Data)?View", type(graph).__name__):
        raise InputError("these edges are of an undirected graph; the graph must be directed")
    if isinstance(graph, Mapping):
        nodes = getattr(getattr(graph, "_graph", None), "nodes", {})  # networkx has no public way back
        if any("dir" in said for said in graph.values()) or any(map(marks_in, nodes.values())):
            raise InputError("the edges alone lose `dir` and the marks of the nodes: give the graph itself")
    parts = [part if isinstance(part, str) else _arrow(part) for part in graph]
    are_letters = all(len(part) == 2 and part.isalpha() for part in parts)  # as graphviz takes ['AB', 'BC']
    is_pair = isinstance(graph, tuple) and len(parts) == 2 and all(map(str.isidentifier, parts))
    if parts and (are_letters or is_pair):
        raise InputError(f"{parts} may be edges or lone nodes: list (parent, child) pairs, or write 'X, Y'")
    return parts


def _arrow(pair: Any) -> str:
    """A third item may be a weight or a kind of edge, and a set has no direction."""
    if not isinstance(pair, Iterable) or isinstance(pair, Set | Mapping) or len(ends := list(pair)) != 2:
        raise InputError(f"{pair!r} is no (parent, child) pair; give any other edge as text, such as X <-> Y")
    if any(isinstance(end, None | float | list | tuple | Set | Mapping) for end in ends):
        raise InputError(f"each end of {pair!r} must be one name; give a (parent, child) pair for each arrow")
    return " -> ".join(name_text(str(node)) for node in ends)


def _dot(network: Any) -> str:
    """Attributes such as observed="no" are part of the graph, so a graph of networkx is read as DOT."""

    def statement(ends: Sequence[Any], view: Any, key: Any, **more: Any) -> str:
        shared = getattr(network, "graph", {}).get("edge" if ends[1:] else "node")  # as DOT's defaults
        said = [*(shared.items() if isinstance(shared, Mapping) else ())]
        said += [*(view[key].items() if isinstance(view, Mapping) else ()), *more.items()]
        kept = (pair for pair in said if pair[1] is not None)
        pairs = ([str(part).replace("\\", "").strip('"') for part in pair] for pair in kept)  # pydot's quotes
        listed = " ".join("=".join(map(node_text, pair)) for pair in pairs)
        return " -> ".join(node_text(str(end)) for end in ends) + f" [{listed}]"

    if len({str(node).strip() for node in network}) < len(list(network)):
        raise InputError("two nodes of this graph print alike; give each a name of its own")
    nodes, edges = getattr(network, "nodes", None), network.edges
    latents = getattr(network, "latents", None) or getattr(network, "graph", {}).get(
        "latents", ()
    )  # of pgmpy
    latents = {latents} if isinstance(latents, str) else set(latents)
    if strangers := sorted(map(repr, latents.difference(network))):
        raise InputError(f"the latent {strangers[0]} is no node of this graph")
    for key, value in getattr(network, "graph", {}).items():
        if key != "latents" and re.search("latent|unobserved|hidden|bi.?directed", str(key), re.I) and value:
            raise InputError(f"the graph's `{key}` is not read: mark nodes latent=True, and edges dir='both'")
    lines = [statement([node], nodes, node, latent=node in latents or None) for node in network]
    lines += [statement(edge[:2], edges, edge, name=edge[2] if edge[2:] else None) for edge in edges]
    return "\n".join(["digraph {", *lines, "}"])


def data_texts(data: Tables) -> tuple[list[str], Sheets]:
    """`data` statements less their first word, and the tables that they name in place of files."""
    if hasattr(data, "shape"):
        raise InputError('say which distribution the table holds, as in data={"P(X, Y)": table}')
    if not isinstance(data, Mapping):
        return texts(data), {}
    lines, sheets = list[str](), dict[str, Callable[[Sequence[str]], Sheet]]()
    for key, rows in data.items():
        head, *clause = re.split(
            r"(?<=[)\]}])\s*(?=(?:counts|weights|records|complete)\b)", str(key), maxsplit=1
        )
        name = os.fspath(rows) if isinstance(rows, str | os.PathLike) else f"<table {len(lines) + 1}>"
        if not isinstance(rows, str | os.PathLike):
            sheets[name] = partial(frames.sheet_of, rows, clause="".join(clause).strip())
        lines.append(" ".join([head, quoted(name), *clause]))
    return lines, sheets


def model_statements(
    variables: Variables, parameters: Texts, noise: Laws, mechanisms: Mechanisms
) -> list[str]:
    declared = _declarations(variables)
    laws = [*(f"param {each}" for each in texts(parameters)), *itertools.starmap(_noise, noise.items())]
    bodies = {
        name: rule if isinstance(rule, str) else _value(rule)
        for name, rule in mechanisms.items()
        if not callable(rule)
    }
    if len(bodies) < len(mechanisms):
        bodies |= _tabulated(mechanisms, bodies, load("\n".join(declared)).theory.domains, laws)
    return [*declared, *laws, *(f"{name_text(name)} := {bodies[name]}" for name in mechanisms)]


def _tabulated(
    mechanisms: Mechanisms, written: Mapping[str, str], declared: Domains, laws: Sequence[str]
) -> dict[str, str]:
    """A table for each function. The values of its inputs are those that the loader finds."""

    def loaded(names: Sequence[str]) -> Model:
        lines = [f"var {name_text(name)} in {_set(declared[name])}" for name in names if name in declared]
        lines += [f"{name_text(name)} := {bodies[name]}" for name in names] or ["`a mechanism` := 0"]
        return load("\n".join(["model M {", *laws, *lines, "}"]), "<model>").models["M"]

    inputs = {name: _inputs(written.get(name) or rule, mechanisms) for name, rule in mechanisms.items()}
    try:
        order = [name for name in graphlib.TopologicalSorter(inputs).static_order() if name in mechanisms]
    except graphlib.CycleError as error:
        raise InputError(f"the mechanisms form a cycle: {' -> '.join(error.args[1])}") from None
    bodies, ranges = dict(written), dict(declared)
    for block in loaded([]).noise:
        ranges |= {name: block.values(name) for name in block.names}
    for place, name in enumerate(order):
        if callable(function := mechanisms[name]):
            if any(each in written and each not in ranges for each in inputs[name]):
                ranges |= loaded(order[:place]).domains
            if real := real_variables({each: ranges.get(each) for each in inputs[name]}):
                raise InputError(
                    f"{real[0]} is real, so the mechanism of {name} must be text, such as '2*X + U'"
                )
            rows = _rows(name, function, inputs[name], ranges)
            image = tuple(dict.fromkeys(rows.values()))
            ranges.setdefault(name, (0, 1) if set(image) <= {0, 1} else image)
            table = _table({key: _value(entry) for key, entry in rows.items()})
            heads = ", ".join(map(name_text, inputs[name]))
            bodies[name] = f"table({heads}) {table}" if heads else _value(rows[()])
    return bodies


def _inputs(rule: Any, variables: Container[str]) -> list[str]:
    """The arguments of a function that have no default, or the variables that a text names."""
    if callable(rule):
        return [
            each.name for each in inspect.signature(rule).parameters.values() if each.default is each.empty
        ]
    words = mentions(only_statement(rule, "<mechanism>", "assume").children[1])
    return [word.text for word in words if word.text in variables]


def _rows(
    name: str, function: Callable[..., Any], inputs: Sequence[str], ranges: Domains
) -> dict[tuple[Value, ...], Value]:
    if strangers := [each for each in inputs if each not in ranges]:
        raise InputError(f"the function for {name} takes `{strangers[0]}`, which is no variable and no noise")
    if math.prod(len(ranges[each]) for each in inputs) > limits.FUNCTION_ROWS:
        raise InputError(
            f"the function for {name} passes the limit of {limits.FUNCTION_ROWS:,} inputs: use text"
        )
    keys = itertools.product(*(ranges[each] for each in inputs))
    return {key: value_of(function(**dict(zip(inputs, key, strict=True)))) for key in keys}


def _noise(names: str | Sequence[str], law: Any) -> str:
    left = name_text(names) if isinstance(names, str) else f"({', '.join(map(name_text, names))})"
    if isinstance(law, Mapping):
        return f"{left} ~ {_table(law)}"
    if isinstance(law, str):
        return f"{left} ~ {law}"
    if not isinstance(law, Iterable):
        return f"{left} ~ bernoulli({_value(law)})"
    values = _listed(law)
    if all(not isinstance(v, str) and 0 <= v <= 1 for v in values) and not set(values) <= {0, 1}:
        raise InputError(
            f"is this list for {left} of values or of probabilities? Map each value to its probability"
        )
    return f"{left} ~ uniform({_set(values)})"


def _table(rows: Mapping[Any, Any]) -> str:
    """An entry that is a string is text of the language, such as `1 - a`."""
    keys = (", ".join(map(_value, frames.cells_of(key))) for key in rows)
    lines = (
        f"({key}): {entry if isinstance(entry, str) else _value(entry)}"
        for key, entry in zip(keys, rows.values(), strict=True)
    )
    return "{" + ",\n".join(lines) + "}"


def _listed(values: Iterable[Any]) -> list[Value]:
    # One value past the limit is enough for the loader to refuse.
    listed = list(map(value_of, itertools.islice(values, limits.DOMAIN_SIZE + 1)))
    return sorted(listed, key=lambda v: (isinstance(v, str), v)) if isinstance(values, Set) else listed


def _set(values: Iterable[Any]) -> str:
    values = "real" if values is REAL else values
    return values if isinstance(values, str) else "{" + ", ".join(map(_value, _listed(values))) + "}"


def _value(given: Any) -> str:
    value = value_of(given)
    return quoted(value) if isinstance(value, str) else value_text(value)
