"""`var X in any`: which variables are open, how small they can be, and a question at given sizes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.models import question as commands
from pchlogic.models.question import Command, Question
from pchlogic.models.theory import Agrees, Data
from pchlogic.syntax.any_values import ANY, AnyValues
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import (
    Apply,
    Collapses,
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Table,
    Value,
    children,
    walk,
)

ABOUT_MODELS = (commands.Check, commands.Find, commands.Collapse, commands.Identify)
_ABOUT_THE_GRAPH = (
    commands.Discover,
    commands.Draw,
    commands.Describe,
    commands.Separated,
    commands.Equivalent,
    commands.Adjust,
    commands.Derive,
)
_CAUSES: Mapping[type, str] = {
    commands.Explain: "`explain` writes out every value",
    commands.Constraints: "the constraints differ from one size to the next",
    **dict.fromkeys(
        (commands.Bound, commands.SymbolicBound, commands.ConfidenceBound, commands.Sensitivity),
        "sharp bounds differ from one size to the next (`check` proves an inequality for all of them)",
    ),
}


def open_variables(domains: Domains) -> tuple[str, ...]:
    return tuple(variable for variable, values in domains.items() if isinstance(values, AnyValues))


def needs_sizes(domains: Domains, cause: str) -> None:
    """Refuse what has no meaning for every size at once."""
    if found := open_variables(domains):
        name = name_text(found[0])
        raise InputError(f"{name} has `any` domain, but {cause}; give it values, as in `var {name} in 0..2`")


def admit(question: Question) -> None:
    """Refuse a question that has no meaning, or not one meaning, at every size."""
    domains, command = question.theory.domains, question.command
    if not open_variables(domains) or isinstance(command, commands.CompareModels):
        return
    theorem = isinstance(command, commands.Generic) and question.has_collapses
    if not (theorem or isinstance(command, ABOUT_MODELS + _ABOUT_THE_GRAPH)):
        needs_sizes(domains, _CAUSES.get(type(command), "this command needs one domain for each variable"))
    if isinstance(command, commands.Identify) and not command.by_diagram(question.theory):
        needs_sizes(domains, "for every size `identify` needs a graph, and tables of one world")
    if isinstance(command, commands.Collapse) and not isinstance(command.lower, int):
        needs_sizes(domains, "a collapse to distributions is decided at one size")
    for node in (node for expr in expressions(question) for node in walk(expr)):
        for variable, value in _settings(node):
            if not _stays_within(value, variable, domains):
                raise InputError(
                    f"with `any` domain, `{text(value)}` is not sure to be a value of {name_text(variable)}"
                )
        if isinstance(node, Prob | Mean):
            for inner in (inner for inner in walk(node) if isinstance(inner, Apply)):
                if inner.operator in ("/", "^") and _unbounded(inner.operands[1], domains):
                    raise InputError(f"with `any` domain, `{text(inner)}` is not sure to have a value")
        if isinstance(node, Table) and any(_unbounded(each, domains) for each in node.inputs):
            raise InputError(f"with `any` domain, `{text(node)}` is not sure to have a value")
    least_sizes(question)


def expressions(question: Question) -> list[Expr]:
    """Those of the command, then of the distributions in its `collapses( )`, and then of the assumptions."""
    parts = (
        p for value in vars(question.command).values() for p in (value if type(value) is tuple else [value])
    )
    asked = [part for part in parts if isinstance(part, Expr)]
    lowers = (node.lower for expr in asked for node in walk(expr) if isinstance(node, Collapses))
    tables = (joint.carrier for lower in lowers if not isinstance(lower, int) for joint in lower)
    return [*asked, *tables, *question.theory.formulas]


def named_values(question: Question, *more: Expr) -> dict[str, list[int]]:
    """For each open variable, the values that it is set to, or tested for by `=` or `!=`."""
    found: dict[str, set[Value]] = {variable: set() for variable in open_variables(question.theory.domains)}
    pairs = [pair for expr in (*expressions(question), *more) for node in walk(expr) for pair in _tests(node)]
    for variable, value in [*pairs, *_strata(question.command)]:
        for leaf in _choices(value):
            if variable in found and isinstance(leaf, Const):
                found[variable].add(leaf.value)
    return {v: sorted(x for x in values if isinstance(x, int) and x >= 0) for v, values in found.items()}


def least_sizes(question: Question) -> dict[str, int]:
    """With room for each named value, and for the free symbols of each statement to differ."""
    sizes = {variable: max([1, *values]) + 1 for variable, values in named_values(question).items()}
    for expr in expressions(question):
        free = [symbol.variable for symbol in free_symbols(expr)]
        sizes = {variable: max(size, free.count(variable)) for variable, size in sizes.items()}
    if max(sizes.values(), default=0) > limits.DOMAIN_SIZE:
        raise InputError(f"a domain with the values named here passes the limit of {limits.DOMAIN_SIZE:,}")
    return sizes


def stated_domains(question: Question) -> Domains:
    """Each open domain with the values that it has at every size."""
    if not open_variables(question.theory.domains):
        return question.theory.domains
    least = {variable: AnyValues(range(size)) for variable, size in least_sizes(question).items()}
    return {**question.theory.domains, **least}


def sized(question: Question, sizes: Mapping[str, int]) -> Question:
    """`sizes` has one for each open variable."""
    domains = {**question.theory.domains, **{v: tuple(range(size)) for v, size in sizes.items()}}
    return replace(question, theory=replace(question.theory, domains=domains))


def generalised(question: Question) -> Question | None:
    """A `check` with each domain 0..k-1 opened, if the question is then one of its instances."""
    theory = question.theory
    if not isinstance(question.command, commands.Check) or question.model or question.has_collapses:
        return None
    if theory.members or theory.parameters or theory.is_union or theory.says(Data) or theory.says(Agrees):
        return None
    opened = {v: ANY for v, own in theory.domains.items() if own[1:] and own == tuple(range(len(own)))}
    general = replace(question, theory=replace(theory, domains={**theory.domains, **opened}))
    try:
        admit(general)
    except InputError:
        return None
    fits = all(least <= len(theory.domains[v]) for v, least in least_sizes(general).items())
    return general if opened and fits and not open_variables(theory.domains) else None


def _settings(node: Expr) -> tuple[tuple[str, Expr], ...]:
    return node.settings if isinstance(node, Outcome) else node.do if isinstance(node, Prob | Mean) else ()


def _tests(node: Expr) -> Iterator[tuple[str, Expr]]:
    yield from _settings(node)
    if isinstance(node, Compare) and node.relation in ("=", "!="):
        for subject, other in ((node.left, node.right), (node.right, node.left)):
            if isinstance(subject, Outcome | Symbol):
                yield subject.variable, other


def _strata(command: Command) -> Iterator[tuple[str, Expr]]:
    parts = (part for value in vars(command).values() if type(value) is tuple for part in value)
    for source in (part for part in parts if isinstance(part, Distribution)):
        yield from ((name, Const(value)) for name, value in source.given + source.do if value is not None)


def _choices(value: Expr) -> list[Expr]:
    return [*_choices(value.then), *_choices(value.otherwise)] if isinstance(value, If) else [value]


def _stays_within(value: Expr, variable: str, domains: Domains) -> bool:
    """The resolver has tried two values of each open variable, which is enough where none is involved."""
    involved = {variable, *(node.variable for node in walk(value) if isinstance(node, Outcome | Symbol))}
    if involved.isdisjoint(open_variables(domains)):
        return True

    def within(leaf: Expr) -> bool:
        match leaf:
            case Const(constant):
                return constant in domains[variable]
            case Outcome(other) | Symbol(other) if isinstance(domains[other], AnyValues):
                return other == variable
            case Outcome(other) | Symbol(other):
                return all(each in tuple(domains[variable]) for each in domains[other])
        return isinstance(leaf, Compare | Connective) and 0 in domains[variable] and 1 in domains[variable]

    return all(map(within, _choices(value)))


def _unbounded(value: Expr, domains: Domains) -> bool:
    """Whether it calculates with the value of an open variable, beyond testing it."""
    if isinstance(value, Outcome | Symbol):
        return isinstance(domains.get(value.variable), AnyValues)
    inner = (
        () if isinstance(value, Compare) else _choices(value) if isinstance(value, If) else children(value)
    )
    return any(_unbounded(part, domains) for part in inner)
