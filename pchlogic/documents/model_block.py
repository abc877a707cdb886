"""`model NAME { ... }`: statements in any order, for a model that must belong to the theory around it."""

import graphlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.documents import declarations, regimes
from pchlogic.documents.noise import noise_names, noise_of
from pchlogic.documents.scope import Scope, cycle_error
from pchlogic.errors import InputError
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.mechanisms import escape, infer_domain
from pchlogic.models.membership import Breach, breach
from pchlogic.models.reals import real_of
from pchlogic.models.scm import Model, Noise, Real
from pchlogic.models.theory import Theory
from pchlogic.syntax import equations
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.arithmetic import is_constant
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.text import domain_text, name_text, value_text
from pchlogic.syntax.tree import Quantity, Value, variables

_KINDS = ("var", "treatment", "param", "let", "noise", "mechanism", "regime", "question")


def model_of(name: Node, body: Sequence[Node], outer: Scope) -> tuple[Model, Theory, Scope]:
    """The model, the theory around it extended to its variables, and the scope of its commands."""
    statements: dict[str, list[Node]] = {kind: [] for kind in _KINDS}
    for statement in body:
        if statement.kind not in statements:
            word = statement.children[0]
            if statement.kind in ("vary", "edge"):
                raise statement.error("this belongs inside a block `regime NAME { ... }`, or in `do( )`")
            raise word.error(f"{word.quoted} belongs in a theory, not in a model; put it around the model")
        statements[statement.kind].append(statement)

    scope = outer.copy()
    scope.provisional.clear()
    for statement in statements["param"]:
        declarations.declare_parameters(statement, scope)
    for statement in statements["var"]:
        declarations.declare_variables(statement, scope)
    equations_of = _index(statements["mechanism"], "already has a mechanism", 0)
    for variable, place in scope.places.items():
        if variable not in equations_of:
            cause = f"the model {name.text} has no mechanism for {name_text(variable)}"
            raise (name if variable in outer.places else place).error(cause)
    if not equations_of:
        raise name.error("a model needs at least one mechanism, such as `X := U`")

    # A `let` of numbers and parameters may serve in a law or a mechanism; the others need the variables.
    # Regimes go as early as they can, since a word such as Y_Treat hides that it needs one.
    defined = _index(statements["regime"] + statements["let"], "is already a definition", 1)
    definitions = _in_order(defined, "these definitions form a cycle")
    lets = [statement for statement in definitions if statement.kind == "let"]
    # One that bears the name of a parameter of the theory gives that parameter its value.
    pinned = {let.children[1].text: let for let in lets if let.children[1].text in outer.names.parameters}
    scope.names.parameters -= pinned.keys()
    scope.names.pinned = frozenset(pinned)
    for let in lets:
        scope.names.definitions.pop(let.children[1].text, None)
    waiting = []
    for statement in lets:
        words = [word.text for word in equations.mentions(statement.children[-1])]
        if all(word in scope.names.parameters or word in scope.names.definitions for word in words):
            declarations.declare_definition(statement, scope)
        else:
            waiting.append(statement)
    late = {let.children[1].text for let in waiting}
    for statement in equations_of.values() if late else ():
        for word in equations.mentions(statement.children[-1]):
            if word.text in late:
                raise equations.not_a_number(word)
    noise = tuple(_noise(statement, scope) for statement in statements["noise"])
    ordered = _in_order(equations_of, "the mechanisms form a cycle")
    if real_variables({**scope.names.domains, **scope.names.noise}):
        from pchlogic.documents.gaussian import guarded, real_mechanism

        mechanisms = {s.children[0].text: real_mechanism(s, scope) or _mechanism(s, scope) for s in ordered}
        noise = guarded(noise, [mechanisms[v] for v in real_variables(scope.names.domains)])
    else:
        mechanisms = {statement.children[0].text: _mechanism(statement, scope) for statement in ordered}
    scope.names.add_arrows(
        (cause, v) for v, mechanism in mechanisms.items() for cause in variables(mechanism)
    )
    for statement in statements["treatment"]:
        scope.names.treatment = scope.names.variable(statement.children[1])
    others: dict[str, dict[str, Quantity]] = {}  # the mechanisms of each `vary`
    for statement in definitions:
        if statement.kind == "regime":
            others |= _regime(statement, scope)
        elif statement in waiting:
            declarations.declare_definition(statement, scope)

    # Variables keep the order in which they were written, whatever their causal order.
    written = dict.fromkeys([*outer.places, *_declared(body)])
    scope.names.domains = {variable: scope.names.domains[variable] for variable in written}
    free = tuple(parameter for parameter in scope.said.parameters if parameter.name not in pinned)
    values = {parameter: _pinned_value(let, scope) for parameter, let in pinned.items()}
    model = Model(name.text, dict(scope.names.domains), noise, mechanisms, free, values, others)
    around = scope.copy()
    around.say(outer.said)
    theory = outer.theory() if len(written) == len(outer.places) else around.theory()
    broken = breach(*regimes.as_member(model, theory))
    if theory.is_union and not broken:
        from pchlogic.models.unions import misfit

        broken = misfit(model, theory)
    if not broken and (real := real_variables(outer.names.domains)):
        from pchlogic.models.gaussian.membership import degenerate

        broken = Breach("its noise is not normal and of full rank") if degenerate(model, real) else None
    if broken:
        statement_text = f"`{broken.span.text.splitlines()[0]}`" if broken.span else "its theory"
        raise InputError(
            f"the model {name.text} breaks {statement_text}: {broken.cause}", broken.span or name.span
        )
    scope.among_rivals = _among_rivals(scope, outer, pinned, lets)
    return model, theory, scope


def _among_rivals(scope: Scope, outer: Scope, pinned: Mapping[str, Node], lets: Sequence[Node]) -> Scope:
    """For `collapse`: a rival may value the theory's parameters differently, and have other arrows."""
    scope = scope.copy()
    scope.names.own_parents, scope.names.parents = scope.names.parents, outer.names.parents
    scope.names.parameters.update(pinned)
    for let in lets if pinned or scope.names.rests_on_graph else ():
        del scope.names.definitions[let.children[1].text]
        if let.children[1].text not in pinned:
            with suppress(InputError):  # such as an event that needs the number; it is then an unknown name
                declarations.declare_definition(let, scope)
    return scope


def _pinned_value(let: Node, scope: Scope) -> Real:
    _, name, _, body = let.children
    term = scope.names.definitions[name.text]
    if not is_constant(term):
        raise body.error(f"{name.quoted} is a parameter of the theory, so a model can only give it a number")
    with blaming(body):
        return real_of(term)


def _declared(body: Sequence[Node]) -> list[str]:
    targets = (s.children[0 if s.kind == "mechanism" else 1] for s in body if s.kind in ("mechanism", "var"))
    return [word.text for target in targets for word in declarations.words_of(target)]


def _index(statements: Sequence[Node], repeated: str, position: int) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for statement in statements:
        name = statement.children[position]
        if found.setdefault(name.text, statement) is not statement:
            raise name.error(f"{name.quoted} {repeated}")
    return found


def _in_order(statements: Mapping[str, Node], cyclic: str) -> list[Node]:
    """Each after those that it names, and otherwise as written."""
    arrows = (
        (word.text, name)
        for name, statement in statements.items()
        for part in (statement.children[2:] if statement.kind == "regime" else statement.children[-1:])
        for word in equations.mentions(part)
        if word.text in statements
    )
    try:
        return [statements[name] for name in Diagram(tuple(statements), tuple(arrows)).order]
    except graphlib.CycleError as error:
        raise cycle_error(cyclic, error, statements[error.args[1][0]].span) from None


def _noise(statement: Node, scope: Scope) -> Noise:
    law = statement.children[2]
    if law.kind == "call" and law.children[0].text in ("normal", "Normal"):
        from pchlogic.documents.gaussian import normal_of

        noise: Noise = normal_of(statement, scope)
    else:
        noise = noise_of(statement, scope.names, scope.said.parameters)
    scope.count_values(statement, len(noise.masses))
    for node in noise_names(statement):
        if node.text in scope.inherited:  # a witness knows nothing of the definitions around it
            scope.names.definitions.pop(node.text, None)
        scope.names.noise[scope.names.claim(node)] = noise.values(node.text)
    return noise


def _regime(statement: Node, scope: Scope) -> dict[str, dict[str, Quantity]]:
    statement = regimes.as_varied(statement, scope.names)
    regimes.declare_regime(statement, scope, in_model=True)
    _, name, *body = statement.children
    given = [replace(part, children=parts) for part in body if (parts := regimes.given_by(part))]
    found = {v: _mechanism(each, scope) for v, each in _index(given, "already has a mechanism", 0).items()}
    scope.names.add_arrows((cause, v) for v, mechanism in found.items() for cause in variables(mechanism))
    return {name.text: found} if found else {}


def _mechanism(statement: Node, scope: Scope) -> Quantity:
    target, _, body = statement.children
    names = scope.names
    declared = names.domains.get(target.text)
    mechanism = equations.mechanism(body, names, declared or ())
    inputs = {name: names.domains.get(name) or names.noise[name] for name in variables(mechanism)}
    with blaming(body):
        if declared is None:
            scope.declare(target, infer_domain(mechanism, inputs))
        elif (stray := escape(mechanism, inputs, declared)) is not None:
            at: dict[str, Value] = dict(stray)
            where = ", ".join(f"{name_text(name)}={value_text(value)}" for name, value in stray)
            raise body.error(
                f"the mechanism of {name_text(target.text)} gives "
                f"{value_text(value_of(mechanism, lambda read: at[read.variable]))}"
                f"{f' at {where}' if where else ''}, outside its domain {domain_text(declared)}"
            )
    return mechanism
