"""From a command as it is written to a `Question`, checked against the place where it stands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from pchlogic import limits
from pchlogic.documents import declarations, members, selection
from pchlogic.documents.distributions import distribution_of
from pchlogic.documents.regimes import with_selection_nodes, without_regimes
from pchlogic.documents.scope import Scope
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Source
from pchlogic.models import question as q
from pchlogic.models.implied_diagram import suited
from pchlogic.models.parameters import in_range
from pchlogic.models.reals import real_of
from pchlogic.models.scm import Model
from pchlogic.models.sizes import admit
from pchlogic.models.theory import Theory
from pchlogic.syntax import literals
from pchlogic.syntax.arithmetic import is_radical
from pchlogic.syntax.events import EventResolver
from pchlogic.syntax.ground import check_expansion, free_symbols
from pchlogic.syntax.legible import legible
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.phrases import alternatives
from pchlogic.syntax.regimes import is_atomic
from pchlogic.syntax.surface import Node, blaming
from pchlogic.syntax.terms import Sort, joint, resolve
from pchlogic.syntax.text import name_text, text, value_text
from pchlogic.syntax.tree import Expr, Independent, Term, has_collapses, walk

_LAYERS = {"L1": 1, "L2": 2, "L3": 3}
_TESTS = ("holds", "fails")
_SEARCHES = ("pc", "fci", "ges", "lingam")
_METHODS = ("regression", "weighting", "doubly robust")
_MODEL_ONLY = ("eval", "markov", "minimal", "faithful", "cbn")
_THEORY_ONLY = ("find", "bound", "identify", "constraints", "discover", "estimate", "fit")
_ANYWHERE = ("check", "when", "explain", "collapse", "compare")
# Beside `unknown`, which any command may answer.
_VERDICTS: Mapping[str, tuple[str, ...]] = {
    "eval": ("value", "undefined"),
    "check": ("valid", "invalid", "undefined", "inconsistent"),
    "find": ("sat", "unsat"),
    "when": ("condition", "undefined", "inconsistent"),
    "explain": tuple(_LAYERS),
    "bound": ("sharp", "outer", "inconsistent"),
    "constraints": ("value", "sharp", "outer", "inconsistent"),
    "estimate": ("estimate", "inconsistent"),
    "fit": _TESTS,
    "collapse": ("collapses", "separates", "undefined", "inconsistent"),
    "discover": ("value", "inconsistent"),
    "compare": ("none", *_LAYERS),
    "identify": ("identifiable", "unidentifiable", "inconsistent"),
    **dict.fromkeys(("markov", "minimal", "faithful", "cbn", "separated", "equivalent"), _TESTS),
    **dict.fromkeys(("backdoor", "frontdoor", "adjust", "derive"), (*_TESTS, "value")),
}


@dataclass(frozen=True)
class Place:
    """Where a command stands."""

    scope: Scope
    theory: Theory
    model: Model | None
    models: Mapping[str, Model]
    directory: Path

    def question(self, statement: Node) -> q.Question:
        written, *expected = statement.children
        word, *parts = written.children
        if self.scope.base is not None and word.kind not in members.COMMANDS:
            raise word.error(f"`{word.kind}` speaks of one model or theory, so it must come before `models`")
        naming = bool(self.scope.names.named_in(written))
        if word.kind != "eval" or not naming:
            self._check_place(word)
        # What this command leaves in the names is its own affair.
        names = self.scope.names.widened(statement)
        names = replace(names, properties=properties_in(self.directory), ranging=())
        names.remarks = list(names.remarks)
        names.keeps_sums = word.kind == "identify"
        here = replace(self, scope=replace(self.scope, names=names))
        command = here._command(word.kind, parts)
        if cause := selection.conflict(command, self.theory):
            raise written.error(cause)
        notes = tuple(map(_ranges, dict.fromkeys(self.scope.names.ranging + names.ranging)))
        notes += tuple(dict.fromkeys(names.remarks))
        names.asked = tuple(members.expressions(vars(command).values()))
        theory = replace(self.theory, notes=self.theory.notes + notes) if notes else self.theory
        if isinstance(command, q.Check | q.Find) and self.model is None:
            theory = suited(theory, command.formula)
        expectation = here._expectation(word.kind, expected[1], naming=naming) if expected else None
        if names.definitions:
            expectation, *fields = legible((expectation, *vars(command).values()), names)
            command = replace(command, **dict(zip(vars(command), fields, strict=True)))
        taken = names.taken().difference(names.domains)
        question = q.Question(command, theory, self.model, expectation, statement.span, taken)
        question = members.posed(question, word.kind, self.models)
        question = without_regimes(question, written, names)
        admit(question)
        if question.is_real:
            from pchlogic.models.gaussian.admission import admit_real

            try:
                admit_real(question)
            except InputError as error:
                cause = question.written.in_words(error.cause) if question.written else error.cause
                raise InputError(cause, error.span) from None
        return question

    def _check_place(self, word: Node) -> None:
        if self.model is None and word.kind in _MODEL_ONLY:
            other = (
                "`bound` gives the range of a term"
                if word.kind == "eval"
                else f"`{word.kind}(G)` is a formula"
            )
            hint = f"; in a theory, {other}"
            raise word.error(f"`{word.kind}` needs one model, so it stands inside a `model` block{hint}")
        if self.model is not None and word.kind in _THEORY_ONLY:
            raise word.error(
                f"`{word.kind}` ranges over the models of a theory, so it cannot stand in a model"
            )
        if (
            self.model is None
            and self.theory.diagram is None
            and not self.theory.is_union
            and word.kind not in (*_ANYWHERE, *_THEORY_ONLY)
        ):
            raise word.error(f"`{word.kind}` needs a graph, such as `graph X -> Y`")

    def _command(self, word: Any, parts: list[Node]) -> q.Command:
        match word, parts:
            case "eval", [term]:
                return q.Eval(self._expandable(term, "term"))
            case "check", [formula]:
                return q.Check(self._claim(formula))
            case "check", [_, formula]:
                return q.Generic(self._claim(formula))
            case "when", [formula]:
                return q.When(self._claim(formula))
            case "find", [formula]:
                return self._find(formula)
            case "explain", [expr]:
                return q.Explain(self._expandable(expr, "either"))
            case "bound", [term, *clause]:
                return self._bound(self._expandable(term, "term"), clause)
            case "estimate", [term, *clauses]:
                return _estimate(self._expandable(term, "term"), clauses)
            case "fit", _:
                return q.Fit()
            case "constraints", _:
                return q.Constraints(self._sources(parts))
            case "identify", [term, *clause]:
                return self._identify(term, clause)
            case "collapse", [higher, _, *lower]:
                return self._collapse(higher, lower)
            case "compare", [Node(_, [first, second])]:
                return q.CompareModels(model_named(first, self.models), model_named(second, self.models))
            case "compare", _:
                raise parts[0].error("`compare` takes two models")
            case "discover", []:
                return q.Discover()
            case "discover", [_, method] if method.text.lower() in _SEARCHES:
                return q.DiscoverBy(method.text.lower())
            case "discover", [_, method]:
                raise method.error(f"the methods are {alternatives(_SEARCHES)}, and not {method.quoted}")
            case "separated", [claim]:
                return self._separated(claim)
            case "derive", [chain, *clause]:
                return self._derive(chain, clause)
            case (("diagram" | "swig" | "twin" | "cpdag" | "pag"), _):
                return self._draw(word, parts)
            case (("components" | "factorization" | "independences"), _):
                return q.Describe(word)
            case (("backdoor" | "frontdoor" | "adjust"), _):
                groups = [declarations.words_of(nodes) for nodes in parts[::2]]
                for nodes, group in zip(parts[:3:2], groups, strict=False):
                    if not group:
                        raise nodes.error("this set needs a variable")
                return q.Adjust(word, *self._disjoint(groups))
            case "equivalent", [graph]:
                return q.Equivalent(declarations.rival_diagram(graph, self.scope, self.directory, like=True))
        from pchlogic.documents.properties import tested_graph

        return q.Fits(word, tested_graph(word, parts[0], self.scope, self.directory))

    def _expandable(self, node: Node, sort: Sort) -> Expr:
        return expandable(node, self.scope, sort)

    def _claim(self, node: Node) -> Expr:
        """A formula in which `collapses( )` may stand."""
        formula = expandable(node, self.scope, "formula", collapses=True)
        return self._among_rivals(node, "formula") if has_collapses(formula) else formula

    def _among_rivals(self, node: Node, sort: Sort) -> Expr:
        scope = self.scope.among_rivals or self.scope
        names = replace(scope.names, ranging=(), remarks=self.scope.names.remarks)
        expr = expandable(node, replace(scope, names=names), sort, collapses=sort == "formula")
        self.scope.names.ranging += names.ranging
        return expr

    def _find(self, node: Node) -> q.Find:
        formula = self._claim(node)
        if symbols := ", ".join(map(text, free_symbols(formula))):
            raise node.error(
                f"in `find`, a free symbol is ambiguous: say `forall {symbols}:` or `exists {symbols}:`"
            )
        return q.Find(formula)

    def _sources(self, clause: Sequence[Node]) -> tuple[Source, ...]:
        if not clause:
            return (selection.observed(self.theory),)
        return tuple(distribution_of(node, self.scope.names) for node in clause[0].children[1:])

    def _identify(self, term: Node, clause: list[Node]) -> q.Identify:
        command = q.Identify(resolve(term, self.scope.names, "term"), self._sources(clause))
        if not self.theory.domains:
            raise term.error("no variable is declared, so there is nothing to identify")
        return command

    def _bound(self, term: Term, clause: list[Node]) -> q.Command:
        match clause:
            case []:
                return q.Bound(term)
            case [Node("confidence", [_, written])]:
                return q.ConfidenceBound(term, _level(written))
            case [Node("sweep", [_, name, _, *values]) as sweep]:
                return self._sensitivity(term, name, _swept(values, sweep), sweep)
        return q.SymbolicBound(term, self._sources(clause))

    def _sensitivity(
        self, term: Term, name: Node, values: tuple[Fraction, ...], place: Node
    ) -> q.Sensitivity:
        known = {parameter.name: parameter for parameter in self.theory.parameters}
        if name.text not in known:
            hint = (
                suggestion(name.text, known) or f"; declare it with `param {name_text(name.text)} in [0, 1]`"
            )
            raise name.error(f"{name.quoted} is not a parameter{hint}")
        for value in values:
            if not in_range(value, known[name.text]):
                raise place.error(f"{value_text(value)} lies outside the range of {name_text(name.text)}")
        return q.Sensitivity(term, name.text, values)

    def _collapse(self, higher: Node, listed: list[Node]) -> q.Collapse:
        if listed[0].kind == "NAME" and listed[0].text not in ("L1", "L2"):
            raise listed[0].error("a collapse goes to `L1`, to `L2` or to distributions such as P(X, Y)")
        if not self.theory.domains:
            raise higher.error("no variable is declared, so there is nothing to collapse")
        scope = self.scope.among_rivals or self.scope
        lower = _LAYERS.get(listed[0].text) or tuple(
            joint(node, replace(scope.names, remarks=[])) for node in listed
        )
        if higher.text not in _LAYERS or higher.text in self.scope.names.definitions:
            term = self._among_rivals(higher, "term")
            return q.Collapse(term, lower)
        if isinstance(lower, int) and _LAYERS[higher.text] <= lower:
            raise higher.error(
                "a collapse goes from a higher layer to a lower one, as in `collapse L3 to L2`"
            )
        return q.Collapse(_LAYERS[higher.text], lower)

    def _separated(self, node: Node) -> q.Separated:
        claim = resolve(*with_selection_nodes(node, self.scope.names))
        if not isinstance(claim, Independent):
            raise node.error("`separated` takes one independence, such as `X _||_ Y | Z`, and no context")
        seen = set()
        for group in (claim.left, claim.right, claim.given):
            for outcome in dict.fromkeys(group):
                if outcome in seen:
                    raise node.error(f"these sets overlap: {text(outcome)} stands in two of them")
                seen.add(outcome)
        return q.Separated(claim)

    def _derive(self, chain: Node, clause: list[Node]) -> q.Derive:
        parts = chain.children if chain.kind == "comparison" else [chain]
        for relation in parts[1::2]:
            if relation.kind != "=":
                raise relation.error("the steps of a derivation are joined by `=`")
        if clause and len(parts) > 1:
            raise clause[0].error("`from` says where a derivation of one term is to end; a chain needs none")
        steps = tuple(resolve(step, self.scope.names, "term") for step in parts[::2])
        return q.Derive(steps, self._sources(clause) if clause else (), " ".join(chain.span.text.split()))

    def _draw(self, kind: Any, calls: list[Node]) -> q.Draw:
        allowed = {"diagram": ("do", "cut"), "cpdag": (), "pag": ()}.get(kind, ("do",))
        found: dict[str, dict[str, Expr]] = {"do": {}, "cut": {}}
        for call in calls:
            function, group, *table = call.children
            if function.text not in allowed or table:
                raise call.error(f"`{kind}` does not take {call.quoted}")
            found[function.text].update(EventResolver(self.scope.names).settings(group.children))
        if not all(map(is_atomic, found["cut"].values())):
            raise calls[-1].error("`cut` takes variables, and a regime stands in `do( )`")
        do = tuple(variable for variable in found["do"] if variable in self.scope.names.domains)
        world = () if all(map(is_atomic, found["do"].values())) else tuple(found["do"].items())
        return q.Draw(kind, do, tuple(found["cut"]), world)

    def _disjoint(self, groups: list[list[Node]]) -> list[Any]:
        owner: dict[str, list[Node]] = {}
        for group in groups:
            for word in group:
                if owner.setdefault(self.scope.names.variable(word), group) is not group:
                    raise word.error(f"these sets overlap: {word.quoted} stands in two of them")
        return [tuple(dict.fromkeys(word.text for word in group)) for group in groups]

    def _expectation(self, word: str, node: Node, *, naming: bool) -> q.Expectation:
        """A command that is `naming` written models may leave the theory around it aside."""
        impossible = "inconsistent" if self.model else None if naming and not self.scope.base else "undefined"
        verdicts = [
            verdict for verdict in (*_VERDICTS.get(word, ("value",)), "unknown") if verdict != impossible
        ]
        names = self.scope.names
        has_value = word in ("eval", "bound", "identify", "when", "discover")
        is_name = node.text in names.definitions or node.text in names.parameters
        if node.kind == "NAME" and node.text in verdicts and not (has_value and is_name):
            return node.text
        if word == "when" and (is_name or node.kind != "NAME" or node.text in ("true", "false")):
            return self._expandable(node, "formula")
        if not has_value or (node.kind == "NAME" and node.text not in names and not names.symbol(node.text)):
            listed = ", ".join(f"`{verdict}`" for verdict in verdicts)
            hint = suggestion(node.text, verdicts)
            raise node.error(f"here `{word}` cannot answer {node.quoted}; its verdicts are {listed}{hint}")
        if node.kind != "brackets" or len(node.children) != 2:
            return self._expandable(node, "term")
        if word != "bound":
            raise node.error("only `bound` answers with an interval")
        lower, upper = node.children
        return self._end(lower, "-"), self._end(upper, "+")

    def _end(self, node: Node, side: str) -> Term | None:
        endless = literals.is_infinite(node, side) and "inf" not in self.scope.names
        return None if endless else self._expandable(node, "term")


def properties_in(directory: Path) -> Callable[[Node, Names], Expr]:
    """The reader of `markov(G)` and its kin, for graphs that may be files in this directory."""
    return partial(_property, directory)


def _property(directory: Path, node: Node, names: Names) -> Expr:
    from pchlogic.documents.properties import property_of

    return property_of(node, names, directory)


def _level(written: Node) -> Fraction:
    level = Fraction(literals.rational(written))
    if not 0 < level < 1:
        raise written.error("a confidence level lies strictly between 0 and 1, such as 0.95")
    return level


def _estimate(term: Term, clauses: Sequence[Node]) -> q.Estimate:
    command = q.Estimate(term)
    for clause in clauses:
        _, *words = clause.children
        if clause.kind == "confidence":
            command = replace(command, level=_level(words[0]))
        elif (method := " ".join(word.text for word in words)) in _METHODS:
            command = replace(command, method=method)
        else:
            raise clause.error("an estimate goes `by regression`, `by weighting` or `by doubly robust`")
    return command


def _ranges(word: str) -> str:
    return f"{name_text(word)} is written without a value, so it ranges over all values."


def expandable(node: Node, scope: Scope, sort: Sort, *, collapses: bool = False) -> Expr:
    """Resolve a term or formula that an engine will write out in full."""
    expr = resolve(node, scope.names, sort, collapses=collapses)
    with blaming(node):
        check_expansion(expr, scope.names.domains)
        for radical in filter(is_radical, walk(expr)):
            real_of(radical)  # refuses one that is no real number
    return expr


def model_named(node: Node, models: Mapping[str, Model]) -> Model:
    if node.text not in models:
        hint = suggestion(node.text, models) or "; a model must be defined before it is named"
        raise node.error(f"unknown model {node.quoted}{hint}")
    return models[node.text]


def layer_named(node: Node) -> int:
    if node.text not in _LAYERS:
        raise node.error("a layer is `L1`, `L2` or `L3`")
    return _LAYERS[node.text]


def _swept(parts: list[Node], place: Node) -> tuple[Fraction, ...]:
    if len(parts) == 1:
        values = literals.domain(parts[0])
        numbers = [Fraction(value) for value in values if not isinstance(value, str)]
        if len(numbers) < len(values):
            raise parts[0].error("the values of a parameter are numbers")
        count = len(numbers)
    else:
        first, last, step = (Fraction(literals.rational(part)) for part in parts[::2])
        if step <= 0 or first > last:
            raise place.error("a sweep goes from a lower value to a higher one, in steps above 0")
        count = (last - first) // step + 1
        numbers = [first + index * step for index in range(min(count, limits.SWEEP_VALUES))]
    if count > limits.SWEEP_VALUES:
        raise place.error(f"this passes the limit of {limits.SWEEP_VALUES:,} values in a sweep")
    return tuple(numbers)
