"""Models, theories and questions as .pch text that loads back to the same thing."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, assert_never

from pchlogic.graphs.chain_graphs import paths_of
from pchlogic.graphs.distribution import Source
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models import theory as t
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Noise, Normal, Parameter, Real
from pchlogic.syntax.legible import legible
from pchlogic.syntax.mixtures import mixed
from pchlogic.syntax.names import Names
from pchlogic.syntax.regimes import Varied, draws, leaves
from pchlogic.syntax.text import domain_text, graph_text, joint_text, name_text, text, value_text
from pchlogic.syntax.tree import (
    OWN,
    Const,
    Domains,
    Expr,
    If,
    Joint,
    Property,
    Quantity,
    Table,
    Value,
    children,
    conjunction,
    fresh,
    rebuild,
    walk,
)

_WIDTH = 96


def model_text(model: Model, name: str | None = None) -> str:
    return _block(f"model {name_text(name or model.name)}", _model_lines(model))


def question_text(question: q.Question) -> str:
    """A whole file that asks this question and no other, with its data inline."""
    theory, command = question.theory, question.command
    # Terms hold the names of the written members, so those come first and keep them.
    cited = [each for each in theory.members.values() if isinstance(each, Model)]
    parts = (theory, *theory.declared.values())
    cited += [a.model for part in parts for a in part.assumptions if isinstance(a, t.Agrees)]
    cited += [command.first, command.second] if isinstance(command, q.CompareModels) else []
    labels = _labels([*cited, question.model] if question.model else cited)
    written = (_unabridged(part, theory.domains) for part in (question.expectation, *vars(command).values()))
    expected, *respelled = legible(tuple(written), _scope(theory, question.model))
    fields = dict(zip(vars(command), respelled, strict=True))
    asked = command_text(replace(command, **fields), labels) + _expectation_text(expected)
    lines = theory_lines(theory, labels)
    if question.model is None:
        lines.append(asked)
    else:
        own = _model_lines(question.model, inherited=theory.parameters)
        lines.append(_block(f"model {_label(question.model, labels)}", [*own, asked]))
    # The cited models stand first, where no theory is around them.
    before = (model_text(model, label) for model, label in labels.items() if model is not question.model)
    return "\n".join([*before, *lines]) + "\n"


def theory_lines(theory: t.Theory, labels: Mapping[Model, str] | None = None) -> list[str]:
    lines = _members(theory, labels) if theory.members else _variables(theory.domains)
    lines += map(_parameter, theory.parameters)
    lines += structure_lines(theory)
    marks = [f"{node_text(name)} [selected]" for name in theory.selected]
    if marks := marks + [f"{node_text(name)} [adjusted]" for name in theory.adjusted]:
        lines.append(f"graph dag {{ {'; '.join(marks)} }}")
    if theory.single_world:
        lines.append("semantics ffrcistg")
    said = (leaf for each in theory.assumptions if isinstance(each, t.Holds) for leaf in leaves(each.formula))
    names = _scope(theory)
    for node in dict.fromkeys(leaf for leaf in said if isinstance(leaf, Varied) and not leaf.inline):
        names.parameters.add(node.name)
        lines.append(f"regime {name_text(node.name)} {{ vary {_names(node.variables)} }}")
    # A name that was declared after an assumption stands before it here.
    for each in theory.assumptions:
        if isinstance(each, t.Holds) and draws(each.formula):
            each = t.Holds(mixed(each.formula, theory.domains))
        if type(each) is t.Holds:
            each = t.Holds(*legible((_unabridged(each.formula, theory.domains),), names))
        elif isinstance(each, t.Tally):
            each = replace(each, head=legible((each.head,), names)[0])
        lines.append(statement_text(each, labels))
    return lines


def _scope(theory: t.Theory, model: Model | None = None) -> Names:
    """The variables, and as if they were parameters all else that the text declares."""
    owners = [theory, *theory.members.values(), *([model] if model else [])]
    others = {parameter.name for owner in owners for parameter in owner.parameters}
    for each in (owner for owner in owners if isinstance(owner, Model)):
        others.update(each.values, each.regimes, *(block.names for block in each.noise))
    return Names({**theory.domains, **(model.domains if model else {})}, others)


def structure_lines(theory: t.Theory) -> list[str]:
    graph = theory.diagram or theory.like
    return [*([diagram_text(graph)] if graph else []), *["assume faithful"] * theory.faithful]


def _unabridged(part: Any, domains: Domains) -> Any:
    """With `markov(G)` written out where G would be read over other variables than it was."""

    def stale(node: Expr) -> bool:
        return isinstance(node, Property) and not node.covers(domains)

    if not isinstance(part, Expr) or not any(map(stale, walk(part))):
        return part
    return conjunction(children(part)) if stale(part) else rebuild(part, lambda e: _unabridged(e, domains))


def _members(theory: t.Theory, labels: Mapping[Model, str] | None) -> list[str]:
    """The theories of the models that range, and the `models` statement."""
    declared = theory.declared
    theories = list(dict.fromkeys(declared.values()))
    if len(theories) == 1:
        return [*theory_lines(theories[0], labels), *[f"models {_names(declared)}"] * (OWN not in declared)]
    blocks = [_block(f"theory T{n}", theory_lines(each, labels)) for n, each in enumerate(theories, 1)]
    ranges = [f"{name_text(name)} in T{theories.index(each) + 1}" for name, each in declared.items()]
    return [*blocks, f"models {', '.join(ranges)}"] if ranges else []


def diagram_text(diagram: Diagram) -> str:
    """A `graph` statement, and a `latent` statement for each latent."""
    if isinstance(diagram, Pattern):
        return f"graph {_pattern(diagram)}"
    edges = _edges(diagram)
    latents = [f"latent {name_text(name)} -> {_names(children)}" for name, children in diagram.latents]
    return "\n".join([f"graph {edges}", *latents] if edges else latents)


def statement_text(assumption: t.Assumption, labels: Mapping[Model, str] | None = None) -> str:
    match assumption:
        case t.Tally():
            return _data(assumption.table, assumption.head)
        case t.Holds(formula):
            return f"assume {text(formula)}"
        case t.Data():
            return _data(assumption, assumption.distribution)
        case t.Positive():
            return "assume positive"
        case t.Markovian():
            return "assume markovian"
        case t.Agrees(model, layer):
            return f"assume agrees({_label(model, labels)}, L{layer})"
        case t.Order(variables):
            return f"order {_names(variables)}"
    assert_never(assumption)


def asked_text(question: q.Question) -> str:
    """Its command, with regimes as the user wrote them."""
    return question.written.text if question.written else command_text(question.command)


def command_text(command: q.Command, labels: Mapping[Model, str] | None = None) -> str:
    match command:
        case (
            q.Eval(expr) | q.Check(expr) | q.Find(expr) | q.Explain(expr) | q.Bound(expr) | q.Separated(expr)
        ):
            return f"{type(command).__name__.lower()} {text(expr)}"
        case q.Generic(formula):
            return f"check generic {text(formula)}"
        case q.When(formula):
            return f"when {text(formula)}"
        case q.SymbolicBound(term, sources):
            return f"bound {text(term)} {_sources(sources)}"
        case q.ConfidenceBound(term, level):
            return f"bound {text(term)} confidence {value_text(level)}"
        case q.Sensitivity(term, parameter, values):
            return (
                f"bound {text(term)} for {name_text(parameter)} in {{{', '.join(map(value_text, values))}}}"
            )
        case q.Estimate(term, level, method):
            confidence = f" confidence {value_text(level)}" * (level != q.Estimate.level)
            return f"estimate {text(term)}{confidence}" + (f" by {method}" if method else "")
        case q.Fit():
            return "fit"
        case q.Constraints(sources):
            return f"constraints {_sources(sources)}"
        case q.Collapse(higher, lower):
            end = f"L{lower}" if isinstance(lower, int) else ", ".join(map(distribution_text, lower))
            start = f"L{higher}" if isinstance(higher, int) else re.sub("^L[123]$", r"(\g<0>)", text(higher))
            return f"collapse {start} to {end}"
        case q.CompareModels(first, second):
            return f"compare {_label(first, labels)}, {_label(second, labels)}"
        case q.Identify(term, sources):
            return f"identify {text(term)} {_sources(sources)}"
        case q.Draw(kind, do, cut):
            return kind + "".join(
                f" {word}({_names(names)})" for word, names in (("do", do), ("cut", cut)) if names
            )
        case q.DiscoverBy(method):
            return f"discover by {method}"
        case q.Discover():
            return "discover"
        case q.Describe(kind):
            return kind
        case q.Fits(kind, diagram):
            return f"{kind} {_rival(diagram)}"
        case q.Equivalent(diagram):
            return f"equivalent {_rival(diagram)}"
        case q.Adjust(kind, treatments, outcomes, given):
            tested = "" if given is None else f" given {{{_names(given)}}}"
            return f"{kind} {_set(treatments)} to {_set(outcomes)}{tested}"
        case q.Derive([term], sources) if sources:
            return f"derive {text(term)} {_sources(sources)}"
        case q.Derive(steps):
            return "derive " + " = ".join(f"({text(s)})" if isinstance(s, If) else text(s) for s in steps)
    assert_never(command)


def distribution_text(distribution: Source) -> str:
    if isinstance(distribution, Joint):
        return joint_text(distribution)

    def entries(part: Iterable[tuple[str, Value | None]]) -> list[str]:
        return [name_text(name) + ("" if value is None else f"={value_text(value)}") for name, value in part]

    do = [f"do({', '.join(entries(distribution.do))})"] if distribution.do else []
    conditions = ", ".join([*do, *entries(distribution.given)])
    return f"P({_names(distribution.outcomes)}{f' | {conditions}' if conditions else ''})"


def _expectation_text(expectation: q.Expectation | None) -> str:
    match expectation:
        case None:
            return ""
        case str():
            return f" expect {expectation}"
        case (lower, upper):
            return f" expect [{text(lower) if lower else '-inf'}, {text(upper) if upper else 'inf'}]"
        case _:
            return f" expect {text(expectation)}"


def _labels(models: Iterable[Model]) -> dict[Model, str]:
    """A name for each model, changed only where two have the same."""
    labels: dict[Model, str] = {}
    for model in dict.fromkeys(models):
        labels[model] = fresh(model.name, labels.values())
    return labels


def _label(model: Model, labels: Mapping[Model, str] | None) -> str:
    return name_text((labels or {}).get(model, model.name))


def _model_lines(model: Model, inherited: Sequence[Parameter] = ()) -> list[str]:
    declared = {*model.domains, *(name for block in model.noise for name in block.names)}
    declared |= {parameter.name for parameter in model.parameters}
    return [
        *_variables(model.domains),
        *(_parameter(parameter) for parameter in model.parameters if parameter not in inherited),
        *(f"let {name_text(name)} = {text(real_term(value))}" for name, value in model.values.items()),
        *map(_noise, model.noise),
        *(
            f"{name_text(v)} := {_mechanism(mechanism, declared)}"
            for v, mechanism in model.mechanisms.items()
        ),
        *(
            _block(
                f"regime {name_text(name)}",
                (f"vary {name_text(v)} := {_mechanism(other, declared)}" for v, other in given.items()),
            )
            for name, given in model.regimes.items()
        ),
    ]


def _variables(domains: Domains) -> list[str]:
    runs = itertools.groupby(domains, key=domains.__getitem__)
    return [f"var {_names(names)} in {domain_text(domain)}" for domain, names in runs]


def _parameter(parameter: Parameter) -> str:
    lower = "-inf" if parameter.lower is None else value_text(parameter.lower)
    upper = "inf" if parameter.upper is None else value_text(parameter.upper)
    opening, closing = "(["[parameter.closed[0]], ")]"[parameter.closed[1]]
    return f"param {name_text(parameter.name)} in {opening}{lower}, {upper}{closing}"


def _noise(noise: Noise) -> str:
    def mass(real: Real) -> str:
        return text(real_term(real))

    if isinstance(noise, Normal):
        names = _names(noise.names)
        inside = ", ".join(noise.arguments(mass, lambda parts: f"({', '.join(parts)})"))
        return f"{f'({names})' if noise.names[1:] else names} ~ normal({inside})"
    if len(noise.names) > 1:
        return f"({_names(noise.names)}) ~ {_table({key: mass(m) for key, m in noise.masses.items()})}"
    values = [value for (value,) in noise.masses]
    if values == [0, 1]:
        law = f"bernoulli({mass(noise.masses[(1,)])})"
    elif len(values) > 1 and all(m == Fraction(1, len(values)) for m in noise.masses.values()):
        law = f"uniform({domain_text(values)})"
    else:
        law = _table({key: mass(m) for key, m in noise.masses.items()})
    return f"{name_text(noise.names[0])} ~ {law}"


def _mechanism(mechanism: Quantity, declared: set[str]) -> str:
    if not isinstance(mechanism, Table):
        return text(mechanism, declared)
    inputs = ", ".join(text(entry, declared) for entry in mechanism.inputs)
    rows = {key: text(Const(value), declared) for key, value in mechanism.rows.items()}
    return f"table({inputs}) {_table(rows)}"


def _data(data: t.Data, source: Source) -> str:
    head = data.distribution
    free = [name for name, value in (*head.do, *head.given) if value is None]
    rows = {}
    for stratum in data.strata:
        at = dict(stratum.do + stratum.given)
        for key, mass in stratum.masses.items():
            rows[(*key, *(at[name] for name in free))] = value_text(mass * (stratum.size or 1))
    return f"data {distribution_text(source)} {_table(rows)}{' weights' * data.weighted}"


def _table(rows: Mapping[tuple[Value, ...], str]) -> str:
    """On one line if it fits, and else filled into indented lines."""
    entries = []
    for key, entry in rows.items():
        values = ", ".join(map(value_text, key))
        entries.append(f"{values if len(key) == 1 else f'({values})'}: {entry}")
    if sum(len(entry) + 2 for entry in entries) <= _WIDTH - 24:
        return "{" + ", ".join(entries) + "}"
    count = max(1, _WIDTH // (max(map(len, entries)) + 2))
    lines = (", ".join(entries[start : start + count]) for start in range(0, len(entries), count))
    return "{\n  " + ",\n  ".join(lines) + "}"


def _edges(diagram: Diagram) -> str:
    return graph_text(paths_of(diagram))


def _pattern(pattern: Pattern) -> str:
    """Without an open edge, only dagitty text can say that the edges are marks."""
    if pattern.kind == "like":
        return f"like {_rival(pattern)}"
    joined = {node for a, _, b in pattern.edges for node in (a, b)}
    paths = [*pattern.edges, *((node,) for node in pattern.nodes if node not in joined)]
    if pattern.is_open:
        return graph_text(paths)

    def word(part: str) -> str:
        return part if re.fullmatch(r"[A-Z][0-9]*", part) else node_text(part)

    edges = (" ".join(part if n == 1 else word(part) for n, part in enumerate(path)) for path in paths)
    return f"{pattern.kind} {{ {'; '.join(edges)} }}"


def _rival(diagram: Diagram) -> str:
    """A graph inside a command, where only dagitty text can hold latents."""
    if not diagram.latents:
        return _edges(diagram)
    parts = [*map(node_text, diagram.nodes), *(f"{node_text(name)} [latent]" for name, _ in diagram.latents)]
    hidden = [(name, child) for name, children in diagram.latents for child in children]
    parts += [f"{node_text(a)} -> {node_text(b)}" for a, b in (*diagram.arrows, *hidden)]
    parts += [f"{node_text(a)} <-> {node_text(b)}" for a, b in diagram.arcs]
    return "dag { " + "; ".join(parts) + " }"


def node_text(name: str) -> str:
    """In the quotes of dagitty and DOT."""
    return '"' + name.replace('"', '\\"') + '"'


def _sources(sources: Iterable[Source]) -> str:
    return "from " + ", ".join(map(distribution_text, sources))


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(name_text, names))


def _set(names: Sequence[str]) -> str:
    return _names(names) if len(names) == 1 else f"{{{_names(names)}}}"


def _block(head: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{head} {{", *lines]).replace("\n", "\n  ") + "\n}"
