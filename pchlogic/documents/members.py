"""`models M, N`, and terms that name a model: which models a question ranges over."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pchlogic.documents.scope import Scope
from pchlogic.errors import InputError
from pchlogic.kernel.product import translated
from pchlogic.models import question as q
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.models.sizes import needs_sizes
from pchlogic.models.theory import Assumption, Holds, Theory
from pchlogic.models.tuples import core_scope, elaborator
from pchlogic.syntax.ground import closure
from pchlogic.syntax.mixtures import mixed
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.regimes import Regime, Varied, leaves
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Expr,
    Independent,
    InModel,
    Mean,
    Param,
    Prob,
    children,
    has_collapses,
    in_model,
    named_models,
)

COMMANDS = ("check", "find", "bound", "explain", "eval")  # that may speak of several models
STATEMENTS = ("assume", "let", "param", "treatment", "models", "model", "theory", "question")
_ONE_SIZE = "several models need one domain for each variable"


def exported(scope: Scope) -> Names:
    """What `M.NAME` sees of the block that M comes from."""
    return replace(scope.names, local=frozenset(scope.names.definitions.keys() - scope.inherited))


def names_of(model: Model) -> Names:
    """Those of a model that no text declared, such as a witness."""
    regimes = {name: Regime({name: Varied(1, name, tuple(given))}) for name, given in model.regimes.items()}
    return Scope((), Names(dict(model.domains), {p.name for p in model.parameters}, regimes=regimes)).names


def declare_models(statement: Node, scope: Scope, theories: Mapping[str, Scope]) -> None:
    """From here on the scope is about the tuple. The theory so far stays as its `base`."""
    if scope.base is None:
        scope.base = scope.copy()
        scope.provisional.clear()
        scope.graphs = []
        scope.names.domains, scope.names.parameters = {}, set()
        scope.say(Theory({}))
    base, entries = scope.base, [entry.children for entry in statement.children[1:]]
    for n, (name, *_) in enumerate(entries):
        origin = next((entry[2] for entry in entries[n:] if entry[1:]), None)
        if origin is not None and not entries[n][1:] and base.names.domains:
            raise name.error(
                f"{name.quoted} may range over this theory or over {origin.quoted}: "
                f"give it `in {name_text(origin.text)}` too, or list it last"
            )
        _add(name, base if origin is None else _theory_named(origin, theories), scope)


def _theory_named(name: Node, theories: Mapping[str, Scope]) -> Scope:
    if name.text not in theories:
        hint = suggestion(name.text, theories) or "; its block must end before it is named"
        raise name.error(f"unknown theory {name.quoted}{hint}")
    if theories[name.text].base is not None:
        raise name.error(f"{name.quoted} declares `models` itself, so it is no theory of one model")
    return theories[name.text]


def _add(name: Node, origin: Scope, scope: Scope) -> None:
    theory, said = origin.theory(), scope.said
    if not name.text or name.text in said.members or name.text in scope.names.cited:
        raise name.error(f"{name.quoted} already names a model here" if name.text else "a name is missing")
    if not theory.domains:
        raise name.error(f"the theory of {name.quoted} has no variables: `var` or `graph` must come first")
    needs_sizes(theory.domains, _ONE_SIZE)
    if clash := origin.names.parameters & {each.name for each in said.parameters}:
        raise name.error(f"{name_text(min(clash))} is a parameter of {name.quoted}, and of the tuple as well")
    scope.names.widen(name, theory.domains)
    scope.names.parameters |= origin.names.parameters
    if origin is not scope.base:  # no one graph settles what a `do` in a later `let` reads
        scope.names.parents, scope.names.orders = None, ()
    scope.members[name.text] = exported(origin)
    notes = tuple(dict.fromkeys(said.notes + theory.notes))
    scope.say(replace(said, members={**said.members, name.text: theory}, notes=notes))


def around_a_model(scope: Scope, written: Mapping[str, Names]) -> Scope:
    """A model block after `models` belongs to the theory before it."""
    if scope.base is None:
        return scope
    base = scope.base.copy()
    base.names.models = written
    return base


def assume(assumption: Assumption, scope: Scope, models: Mapping[str, Model]) -> None:
    """After `models` a formula is about the tuple, and `positive` or `markovian` about each model."""
    if isinstance(assumption, Holds):
        scope.assume(_assumed(assumption, scope, models))
    elif scope.base is None:
        scope.assume(assumption)
    else:
        _assume_of_each(assumption, scope)


def assume_faithful(scope: Scope) -> None:
    scope.provisional.clear()
    changed = {each: replace(each, faithful=True) for each in scope.said.declared.values()}
    members = {name: changed[each] for name, each in scope.said.declared.items()}
    scope.say(replace(scope.said, members=members, faithful=scope.base is None))


def _assume_of_each(assumption: Assumption, scope: Scope) -> None:
    said = scope.said
    changed = {
        each: replace(each, assumptions=(*each.assumptions, assumption)) for each in said.declared.values()
    }
    scope.say(replace(said, members={name: changed[each] for name, each in said.declared.items()}))


def _assumed(claim: Holds, scope: Scope, models: Mapping[str, Model]) -> Holds:
    """In a theory of one model, a written model's terms are numbers."""
    if scope.base is not None:
        _require_named([claim.formula], scope.theory())
        scope.names.cited |= set(named_models(claim.formula))
    elif named_models(claim.formula):
        # Without the graph, which may still grow.
        own = Theory(dict(scope.names.domains), parameters=scope.said.parameters)
        whole = _joined(Theory({}, members={OWN: own}), [claim.formula], models)
        if core_scope(whole).constants:
            raise InputError("a model with parameters can be named in an assumption only after `models`")
        plain = mixed(claim.formula, whole.domains)
        if any(leaves(plain)):
            raise InputError("an assumption that speaks of `vary` can name a model only after `models`")
        formula = elaborator(whole).formula(closure(plain, whole.domains))
        return replace(claim, formula=quoted(translated(core_scope(whole), formula)))
    return claim


def posed(question: q.Question, word: str, models: Mapping[str, Model]) -> q.Question:
    """With a member for each model that the question ranges over or names."""
    theory, own = question.theory, question.model
    command: Any = question.command
    exprs = list(expressions([*vars(command).values(), question.expectation]))
    if not theory.members and not any(map(named_models, exprs)):
        return question
    if isinstance(command, q.SymbolicBound | q.ConfidenceBound):
        clause = "from" if isinstance(command, q.SymbolicBound) else "confidence"
        raise InputError(f"`bound ... {clause}` speaks of one model of a theory, so it can name no model")
    if isinstance(command, q.Generic) or any(map(has_collapses, exprs)):
        raise InputError(
            "`generic` and `collapses( )` speak of one model at a time, so they can name no model"
        )
    if word not in COMMANDS:
        raise InputError(f"`{word}` speaks of one model or theory, so its term can name no model")
    if own is not None:
        field, subject = next(iter(vars(command).items()))
        command = replace(command, **{field: in_model(own.name, subject)})
        expected = question.expectation
        expected = in_model(own.name, expected) if isinstance(expected, Expr) else expected
        exprs = list(expressions([getattr(command, field), expected]))
        whole = _joined(Theory({}, notes=theory.notes), exprs, {**models, own.name: own})
        return replace(question, command=command, theory=whole, model=None, expectation=expected)
    if theory.members:
        _require_named(exprs, theory)
    elif any(_unnamed(expr, ()) for expr in exprs):
        theory = Theory({}, members={OWN: theory}, notes=theory.notes)
    else:
        theory = Theory({}, notes=theory.notes)
    if word == "eval":
        if any(name in theory.members for expr in exprs for name in (*named_models(expr), OWN)):
            raise InputError("`eval` needs written models; over a theory, `bound` gives the range of a term")
        theory = Theory({}, parameters=theory.parameters, notes=theory.notes)
    elif word in ("find", "bound") and not theory.members:
        raise InputError(f"`{word}` ranges over a theory, and this names only written models: use `check`")
    said = [each.formula for each in theory.assumptions if isinstance(each, Holds)]
    return replace(question, theory=_joined(theory, [*said, *exprs], models))


def expressions(parts: Iterable[object]) -> Iterator[Expr]:
    for part in parts:
        if isinstance(part, tuple):
            yield from expressions(part)
        elif isinstance(part, Expr):
            yield part


def _joined(theory: Theory, exprs: Iterable[Expr], models: Mapping[str, Model]) -> Theory:
    """With the written models that the expressions name, after those that range over theories."""
    members, constants = dict(theory.members), {each.name: each for each in theory.parameters}
    for member in members.values():
        needs_sizes(member.domains, _ONE_SIZE)
    for name in (name for expr in exprs for name in named_models(expr) if name not in members):
        members[name] = models[name]
        for each in (shared for shared in theory.parameters if shared.name in models[name].values):
            raise InputError(f"there are two parameters {name_text(each.name)} here; rename one of them")
        for each in models[name].parameters:
            if each in theory.parameters or constants.setdefault(each.name, each) != each:
                raise InputError(f"there are two parameters {name_text(each.name)} here; rename one of them")
    domains = {v: d for member in reversed(members.values()) for v, d in member.domains.items()}
    ordered = {v: domains[v] for member in members.values() for v in member.domains}
    return replace(theory, domains=ordered, members=members)


def _require_named(exprs: Iterable[Expr], theory: Theory) -> None:
    constants, first = [each.name for each in theory.parameters], next(iter(theory.members))
    for expr in exprs:
        if (bare := _unnamed(expr, constants)) is not None:
            hint = text(in_model(first, bare))
            raise InputError(f"after `models`, each term names its model, as in `{hint}`")


def _unnamed(expr: Expr, constants: Iterable[str]) -> Expr | None:
    """The first part that speaks of a model without naming it."""
    match expr:
        case InModel():
            return None
        case Prob() | Mean() | Independent():
            return expr
        case Param(name):
            return None if name in constants else expr
        case Agreement(first):
            return expr if first == OWN else None
    return next(filter(None, (_unnamed(child, constants) for child in children(expr))), None)
