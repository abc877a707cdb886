"""`regime NAME { ... }`, and a question with regimes as a plain one that has the same answer.

Fresh noise is summed out (`syntax/mixtures.py`), and `vary` becomes a root (`models/populations.py`). Noise
becomes a root too where that is shorter, as in a written model, or where a sum will not do: in a distribution
after `from` or `to`, and in a diagram.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pchlogic.documents.scope import Scope
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, Source, simplified
from pchlogic.kernel.diagram import reach
from pchlogic.models import question as q
from pchlogic.models.fresh_noise import NoiseRoots
from pchlogic.models.populations import Populations
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Positive, Tally, Theory
from pchlogic.syntax import policies
from pchlogic.syntax.events import EventResolver
from pchlogic.syntax.interventions import is_regime, regime_of
from pchlogic.syntax.mixtures import mixed
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.regimes import Drawn, Regime, Varied, draws, is_atomic, leaves
from pchlogic.syntax.stages import LONG
from pchlogic.syntax.surface import WORDS, Node, blaming
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Expr,
    Independent,
    InModel,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    children,
    rebuild,
    walk,
)

_STATEMENTS = ("noise", "mechanism", "vary", "edge")
_EXACT = (
    q.SymbolicBound,
    q.Constraints,
    q.Check,
    q.Find,
    q.Generic,
    q.When,
    q.Bound,
    q.Sensitivity,
    q.Collapse,
    q.Identify,
    q.Eval,
    q.Discover,
)
_WITHOUT_TERMS = (q.Draw, q.Describe, q.Fits, q.Equivalent, q.Adjust, q.CompareModels)
_OF_THE_GRAPH = (q.Separated, q.Derive)
_NOT_REAL = "`vary` needs variables with finitely many values, and some here are real"
_NOT_IN_A_CLASS = "with a class or `assume faithful`, a regime can neither `vary` nor be a random source"


def declare_regime(statement: Node, scope: Scope, *, in_model: bool = False) -> None:
    """A model gives the mechanisms of a `vary`, and for that may declare its theory's regime again."""
    _, name, *body = statement.children
    names, known = scope.names, scope.names.regimes.get(name.text)
    for part in body:
        if part.kind not in _STATEMENTS:
            raise part.children[0].error(
                f"{part.children[0].quoted} cannot stand in a regime, which has `:=`, `~` and `vary` alone"
            )
        if given_by(part) and not in_model:
            raise part.error("only a model can say what the other mechanism is; a policy needs no `vary`")
    again = in_model and known is not None and any(map(given_by, body))
    if again:
        del names.regimes[name.text]
    scope.claim(name)
    with blaming(statement):
        regime = regime_of(body, body, EventResolver(names), name.text)
        if policies.nested_size(regime, names) <= LONG:
            policies.nested(regime, names)
    check_acyclic(regime, names, name, "this regime")
    for variable in sorted(_varies(regime.settings.get(name.text)) & regime.settings.keys()):
        if Outcome(variable) not in outcomes_in(regime.settings[variable]):
            raise name.error(f"contradictory intervention: this regime both varies {variable} and sets it")
    if again and known:
        own, theirs = (each.settings.get(name.text) for each in (regime, known))
        if len(regime.settings) > 1 or regime.paths or _varies(own) != _varies(theirs):
            raise name.error(f"here {name.quoted} can only give a mechanism to each variable that it varies")
        regime = known
    names.regimes[name.text] = regime
    scope.provisional.clear()


def as_varied(statement: Node, names: Names) -> Node:
    """In a model, the mechanisms of a regime that its theory leaves open need no `vary` before them."""
    word, name, *body = statement.children
    if name.text not in names.regimes or not _varies(names.regimes[name.text].settings.get(name.text)):
        return statement

    def varied(part: Node) -> Node:
        target, *rest = part.children
        return replace(
            part, kind="vary", children=[word, replace(target, kind="names", children=[target]), *rest]
        )

    return replace(
        statement, children=[word, name, *(varied(p) if p.kind == "mechanism" else p for p in body)]
    )


def given_by(statement: Node) -> list[Node]:
    """The variable, the sign and the mechanism in `vary X := ...`; nothing for any other statement."""
    if statement.kind != "vary" or len(statement.children) < 4:
        return []
    _, listed, sign, body = statement.children
    if len(listed.children) != 1:
        raise listed.error("one mechanism is for one variable")
    return [listed.children[0], sign, body]


def _varies(setting: Expr | None) -> set[str]:
    return set(setting.variables) if isinstance(setting, Varied) else set()


def check_acyclic(regime: Regime, names: Names, place: Node, subject: str) -> None:
    """The new mechanism of a variable may read its natural value, but none of its effects."""

    def parents(variable: str) -> Iterable[str]:
        if variable not in regime.settings:
            return (names.parents or {}).get(variable, ())
        read = outcomes_in(regime.settings[variable])
        return [each.variable for each in read if not each.settings and each.variable != variable]

    for variable in regime.settings:
        for read in parents(variable):
            if variable in reach([read], parents):
                cause, effect = name_text(variable), name_text(read)
                raise place.error(
                    f"{subject} has a cycle: {cause} reads {effect}, which {cause} affects; "
                    f"the subscript _{{{cause}={effect}}} would read the natural {effect}"
                )


def with_selection_nodes(claim: Node, names: Names) -> tuple[Node, Names]:
    """For `separated`, where the name of a regime that only varies may stand for its selection node."""
    groups = [
        part
        for side in claim.children
        for part in (side.children[1:] if side.kind == "condition" else [side])
    ]
    bare = [
        word
        for group in groups
        for word in group.members()
        if word.kind in WORDS and word.text in names.regimes
    ]
    for word in bare:
        if list(names.regimes[word.text].settings) != [word.text] or names.regimes[word.text].paths:
            raise word.error(f"{word.quoted} does more than `vary`, so no selection node stands for it")
    nodes = dict.fromkeys((word.text for word in bare), (0, 1))
    return claim, replace(names, domains=names.domains | nodes) if bare else names


def as_member(model: Model, theory: Theory) -> tuple[Model, Theory]:
    """Both without regimes, to see whether the model belongs to the theory."""
    theory = _mixed_theory(theory)
    nodes = _selection_nodes(_said(theory))
    _require_mechanisms(model, nodes, _said(theory))
    nodes |= {name: Varied(1, name, tuple(given)) for name, given in model.regimes.items()}
    populations = Populations(nodes, theory.domains)
    return populations.model(model), populations.theory(theory)


def without_regimes(question: q.Question, written: Node, names: Names) -> q.Question:
    """The same question if neither its command nor its theory speaks of a regime."""
    command = question.command
    word = written.children[0]  # which is not in the text of a question from the command line or the API
    rest = written.span.text.removeprefix(word.kind * (word.span.text == word.kind))
    note, spoken = q.Written(" ".join([word.kind, *rest.split()]), command), _spoken(command, written, names)
    if question.over_union and isinstance(command, (*_WITHOUT_TERMS, *_OF_THE_GRAPH)):
        # The assumptions decide which members have a model.
        question = replace(question, theory=_mixed_theory(question.theory))
        if _selection_nodes(_said(question.theory)):
            raise InputError(_NOT_IN_A_CLASS)
    if isinstance(command, _WITHOUT_TERMS):
        world = command.world if isinstance(command, q.Draw) else ()
        for drawn in (each for each in draws(*(value for _, value in world)) if each.law is None):
            raise InputError(f"the noise {drawn.name} is one model's own, so no picture shows it in a regime")
        return replace(question, written=note) if spoken or world else question
    theory = question.theory
    if isinstance(command, (*_OF_THE_GRAPH, q.Explain)) or _in_one_model(question):
        theory = _without_assumptions(theory)
    asked = _expressions([*vars(command).values(), question.expectation])
    if not (spoken or any(map(_has_leaves, (*asked, *_said(theory))))):
        return question if theory is question.theory else replace(question, theory=theory)
    return _elaborated(replace(question, theory=_mixed_theory(_suited(theory, question))), note, names)


def _spoken(command: q.Command, written: Node, names: Names) -> bool:
    """Whether the command names a regime, or sets a path by way of a `let`."""
    if any(is_regime(node, names.regimes) for node in written.walk()):
        return True
    has_let = bool(names.definitions) and any(node.text in names.definitions for node in written.walk())
    return has_let and any(policies.direct(expr) != expr for expr in _expressions(vars(command).values()))


def _in_one_model(question: q.Question) -> bool:
    """Whether it is put to a model, and asks nothing about that model's rivals."""
    if question.model is None:
        return False
    return not (isinstance(question.command, q.Collapse) or question.has_collapses)


def _suited(theory: Theory, question: q.Question) -> Theory:
    """Without what would mislead the command once the random regimes are mixed."""
    command = question.command
    random = [each for each in _tallies(theory) if draws(each.head.carrier)]
    if random and not isinstance(command, _EXACT):
        raise InputError("data under a random regime are taken as exact, so this command cannot use them")
    if _in_one_model(question) and not isinstance(command, _OF_THE_GRAPH):
        theory = replace(theory, like=None, faithful=False)  # the model is a member, but not with its roots
    if isinstance(command, q.SymbolicBound | q.Constraints):  # once mixed, these are no longer seen as tables
        given = [each for each in random if each.head in command.sources]
        theory = replace(theory, assumptions=tuple(a for a in theory.assumptions if a not in given))
    return theory


def _elaborated(question: q.Question, note: q.Written, names: Names) -> q.Question:
    """Paths become subscripts, draws become mixtures or roots, and each `vary` gets its root."""
    command, theory = question.command, question.theory
    question = _changed(question, policies.direct)
    note = note if isinstance(command, q.Explain) else replace(note, command=question.command)
    alone = isinstance(command, _OF_THE_GRAPH) or _in_one_model(question)
    rooted = isinstance(command, q.Separated) or (alone and not isinstance(command, q.Explain | q.Derive))
    if not rooted:
        shared = [each.name for each in theory.parameters]
        question = _changed(question, lambda expr: mixed(expr, theory.domains, shared))
    if isinstance(command, q.Explain):
        return replace(question, written=note)
    question, populations = _among_several(question) if theory.members else _with_populations(question, names)
    question, experiments = _with_experiments(question)
    question, noise = _with_noise(question, rooted)
    note = replace(note, populations=populations, noise=noise, experiments=experiments)
    if note.roots:
        _check_one_diagram(question)
    return replace(question, written=note)


def _check_one_diagram(question: q.Question) -> None:
    """A search for diagrams, or through a class of them, would take a root for one more node."""
    if isinstance(question.command, q.Discover | q.DiscoverBy):
        raise InputError("`discover` is about one population, so no statement above it can speak of `vary`")
    if question.over_union or (question.theory.is_union and isinstance(question.command, q.Estimate | q.Fit)):
        raise InputError(_NOT_IN_A_CLASS)


def _has_leaves(expr: Expr) -> bool:
    return any(leaves(expr))


def _without_assumptions(theory: Theory) -> Theory:
    """Without those that name a regime, for a command that does not turn on them."""
    kept = tuple(a for a in theory.assumptions if not (isinstance(a, Holds) and _has_leaves(a.formula)))
    return theory if kept == theory.assumptions else replace(theory, assumptions=kept)


def _with_populations(question: q.Question, names: Names) -> tuple[q.Question, dict[str, Populations]]:
    command, theory, model = question.command, question.theory, question.model
    exprs = [*_expressions([*vars(command).values(), question.expectation]), *_said(theory)]
    free = [o.variable for o in outcomes_in(*exprs[:1]) if o.variable in names.regimes]
    if not (nodes := _selection_nodes([*exprs, *(names.regimes[name].settings[name] for name in free)])):
        return question, {}
    if question.is_real and not isinstance(command, _OF_THE_GRAPH):
        raise InputError(_NOT_REAL)
    populations = Populations(nodes, theory.domains, free=free)
    if model is not None and not isinstance(command, _OF_THE_GRAPH):
        _require_mechanisms(model, nodes, exprs)
    tabled = any(map(theory.says, (Data, Tally, Agrees)))  # a table may have zeros, which `identify` allows
    if (
        isinstance(command, q.Identify)
        and Distribution(tuple(theory.domains)) in command.sources
        and not tabled
    ):
        theory = replace(theory, assumptions=tuple(a for a in theory.assumptions if type(a) is not Positive))
    question = _changed(question, populations.term, populations.source)
    if isinstance(command, q.Collapse):
        command = q.Collapse(populations.higher(command.higher), populations.lower(command.lower))
        question = replace(question, command=command)
    lifted = replace(question, theory=populations.theory(theory), model=model and populations.model(model))
    return lifted, {OWN: populations}


def _among_several(question: q.Question) -> tuple[q.Question, dict[str, Populations]]:
    """Each model has roots of its own, which `agrees` then passes over."""
    theory = question.theory
    own = [each.formula for each in theory.assumptions if isinstance(each, Holds)]
    exprs = [*_expressions([*vars(question.command).values(), question.expectation]), *own]
    pinned = any(isinstance(node, Agreement) for expr in exprs for node in walk(expr))
    found, members = {}, dict[str, Theory | Model]()
    for name, member in theory.members.items():
        about = [part for expr in exprs for part in _parts_about(expr, name)]
        nodes = _selection_nodes([*about, *(_said(member) if isinstance(member, Theory) else ())])
        if nodes and question.is_real:
            raise InputError(_NOT_REAL)
        found[name] = populations = Populations(nodes, member.domains, f"{name} " if name != OWN else "")
        if isinstance(member, Theory):
            members[name] = populations.theory(member, pinned=pinned)
        else:
            _require_mechanisms(member, nodes, about)
            members[name] = populations.model(member)

    def lifted(expr: Expr) -> Expr:
        if isinstance(expr, InModel):
            return InModel(expr.model, found[expr.model].term(expr.body))
        return found[OWN].term(expr) if isinstance(expr, Prob | Mean | Independent) else rebuild(expr, lifted)

    roots = {root: (0, 1) for each in found.values() for root in each.roots}
    said = tuple(
        replace(a, formula=lifted(a.formula)) if isinstance(a, Holds) else a for a in theory.assumptions
    )
    theory = replace(theory, domains={**roots, **theory.domains}, members=members, assumptions=said)
    return replace(_changed(question, lifted), theory=theory), found if roots else {}


def _parts_about(expr: Expr, model: str) -> list[Expr]:
    if isinstance(expr, InModel):
        return [expr.body] * (expr.model == model)
    if isinstance(expr, Prob | Mean | Independent):
        return [expr] * (model == OWN)
    return [part for child in children(expr) for part in _parts_about(child, model)]


def _with_experiments(question: q.Question) -> tuple[q.Question, dict[Distribution, Joint]]:
    """For `identify` and `derive`, a distribution under a regime is a plain one if it amounts to that."""
    command, theory, found = question.command, question.theory, dict[Distribution, Joint]()
    if not isinstance(command, q.Identify | q.Derive):
        return question, found
    from pchlogic.graphs.identification.random_sources import experiment

    def plain(source: Source) -> Source:
        if isinstance(source, Distribution):
            return source
        # A column that is set to a value says nothing.
        fixed = [Outcome(variable) for variable, value in source.do if is_atomic(value)]
        source = replace(source, columns=tuple(c for c in source.columns if c not in fixed) or source.columns)
        if same := experiment(source, theory.domains, theory.diagram.parents if theory.diagram else None):
            found[same] = source
        return same or simplified(source)

    return replace(question, command=replace(command, sources=tuple(map(plain, command.sources)))), found


def _with_noise(question: q.Question, everywhere: bool) -> tuple[q.Question, dict[str, Drawn]]:
    exprs = list(_expressions([*vars(question.command).values(), question.expectation]))
    if not (found := draws(*exprs)):
        return question, {}
    theory, model = question.theory, question.model
    roots = NoiseRoots.of(found, theory, model)
    sources = [part for part in _parts(vars(question.command).values()) if isinstance(part, Joint)]
    if question.is_real and not everywhere:
        raise InputError("a distribution under a random regime needs variables with finitely many values")
    for drawn in (each for each in found if each.law is None and not everywhere):
        raise InputError(f"the noise {drawn.name} is one model's own, so a regime cannot read it here")
    # A layer would take in the roots, which only a graph parts from all of it.
    layer = question.command.higher if isinstance(question.command, q.Collapse) else None
    if isinstance(layer, int) and (theory.diagram is None or (layer == 3 and theory.single_world)):
        raise InputError(
            "to a distribution under a random regime, a term can collapse; "
            "a whole layer needs a graph, and L3 `semantics npsem` too"
        )
    masses = (mass for drawn in found if drawn.law for mass in drawn.law.masses.values())
    if isinstance(layer, int) and any(isinstance(node, Param) for mass in masses for node in walk(mass)):
        raise InputError(
            "to a distribution under a law with parameters, a term can collapse, but no whole layer"
        )
    theory = roots.beside(theory) if everywhere else roots.theory(theory, sources)
    changed = _changed(question, roots.term, lambda source: source, roots.joint)
    noise = {name: drawn for drawn, name in roots.names.items()}
    return replace(changed, theory=theory, model=model and roots.model(model)), noise


def _changed(
    question: q.Question,
    term: Callable[[Expr], Expr],
    source: Callable[[Any], Any] = lambda source: source,
    joint: Callable[[Joint], Joint] | None = None,
) -> q.Question:
    def change(part: Any) -> Any:
        if type(part) is tuple:
            return tuple(map(change, part))
        if isinstance(part, Joint) and joint:
            return joint(part)
        if isinstance(part, Joint | Distribution):
            return source(part)
        return term(part) if isinstance(part, Expr) else part

    command: Any = question.command
    command = replace(command, **{name: change(part) for name, part in vars(command).items()})
    return replace(question, command=command, expectation=change(question.expectation))


def _parts(parts: Iterable[object]) -> Iterator[object]:
    for part in parts:
        yield from _parts(part) if type(part) is tuple else [part]


def _expressions(parts: Iterable[object]) -> Iterator[Expr]:
    for part in _parts(parts):
        if isinstance(part, Joint | Expr):
            yield part.carrier if isinstance(part, Joint) else part


def _said(theory: Theory) -> list[Expr]:
    theories = (theory, *theory.declared.values())
    return [each.formula for part in theories for each in part.assumptions if isinstance(each, Holds)]


def _tallies(theory: Theory) -> list[Tally]:
    return [each for each in theory.assumptions if isinstance(each, Tally)]


def _mixed_theory(theory: Theory) -> Theory:
    shared = [each.name for each in theory.parameters]

    def assumption(said: Assumption) -> Assumption:
        if (
            not isinstance(said, Holds)
            or (formula := mixed(said.formula, theory.domains, shared)) == said.formula
        ):
            return said
        return Holds(formula, span=said.span)

    parts = {each: _mixed_theory(each) for each in theory.declared.values()}
    members = {
        name: parts[each] if isinstance(each, Theory) else each for name, each in theory.members.items()
    }
    return replace(theory, assumptions=tuple(map(assumption, theory.assumptions)), members=members)


def _selection_nodes(exprs: Iterable[Expr]) -> dict[str, Varied]:
    found: dict[str, Varied] = {}
    for leaf in (leaf for expr in exprs for leaf in leaves(expr) if isinstance(leaf, Varied)):
        if _varies(found.setdefault(leaf.name, leaf)) != _varies(leaf):
            raise InputError(f"two regimes named {name_text(leaf.name)} meet in one model here; rename one")
    return found


def _require_mechanisms(model: Model, nodes: Mapping[str, Varied], exprs: Iterable[Expr]) -> None:
    """For each varied variable that can bear on what is read."""
    mechanisms = [model.mechanisms, *model.regimes.values()]
    read = (node.variable for expr in exprs for node in walk(expr) if isinstance(node, Outcome))
    causes = reach(read, lambda v: [o.variable for f in mechanisms if v in f for o in outcomes_in(f[v])])
    for name, node in nodes.items():
        for variable in node.variables:
            if variable in causes and variable not in model.regimes.get(name, ()):
                raise InputError(
                    f"`vary {name_text(variable)}` leaves a mechanism open, and the model {model.name} must "
                    f"give it: `regime {name_text(name)} {{ vary {name_text(variable)} := ... }}`"
                )
