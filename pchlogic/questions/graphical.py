"""The commands that ask about a diagram: the theory's, or in a model the model's own."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.graphs.adjustment import Covariates, FrontDoor, back_door, front_door, general
from pchlogic.graphs.calculus.rules import independence
from pchlogic.graphs.equivalence import cpdag, lost_separation
from pchlogic.graphs.independences import Screening, basis, extended_parents
from pchlogic.graphs.parallel_worlds import ParallelWorlds, obstacle, swig
from pchlogic.graphs.properties import PROPERTIES, connection
from pchlogic.graphs.regimes import in_one_regime
from pchlogic.graphs.separation import open_path
from pchlogic.graphs.textbook import adjustment_formula, factorisation, front_door_formula
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.markov import Distributions, Mismatch, sound_diagram
from pchlogic.models.mechanisms import diagram_of
from pchlogic.models.populations import Populations
from pchlogic.models.question import (
    Adjust,
    Check,
    Derive,
    Describe,
    Draw,
    Equivalent,
    Fits,
    Question,
    Separated,
)
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model
from pchlogic.models.theory import Theory
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Answer, Evidence, Line, Listing, Options, Picture, Verdict
from pchlogic.questions.derive import answer_derive, obstacle_text
from pchlogic.questions.regime_pictures import regime_picture
from pchlogic.syntax.regimes import Varied
from pchlogic.syntax.tree import Domains, Formula, Independent, Outcome, symbol_for

_CRITERIA: Mapping[str, tuple[Callable[..., Covariates | FrontDoor], Callable[..., Formula], str]] = {
    "backdoor": (back_door, adjustment_formula, "back-door"),
    "adjust": (general, adjustment_formula, "adjustment"),
    "frontdoor": (front_door, front_door_formula, "front-door"),
}

_LISTING_STEPS = 20_000_000  # for one list, so that a long one leaves time for the others


def answer_graphical(question: Question, options: Options) -> Answer:
    command, theory, model = question.command, question.theory, question.model
    if isinstance(command, Fits):
        if model is None:
            raise InputError(f"`{command.kind}` tests a model's distributions, so it must stand in a model")
        return _fits(model, command)
    if model is not None:
        theory = replace(theory, domains=model.domains, single_world=False)
        world = command.world if isinstance(command, Draw) else ()
        # The other mechanisms of a `vary` may read more than the model's own.
        varied = {name: to for name, to in world if isinstance(to, Varied) and name in model.regimes}
        model = Populations(varied, model.domains).model(model)
        diagram = sound_diagram(model).induced(theory.domains) if varied else sound_diagram(model)
    elif theory.structure is not None:
        diagram = theory.structure
    else:
        raise InputError("this command needs a graph: put a `graph` statement above it, or put it in a model")
    match command:
        case Draw():
            answer: Answer = _draw(diagram, theory.domains, command, single_world=theory.single_world)
        case Describe(kind):
            answer = _describe(diagram, theory.domains, kind)
        case Separated(claim):
            found = obstacle(*in_one_regime(diagram, claim), single_world=theory.single_world)
            answer = _test([(f"The graph does not show it: {obstacle_text(found)}.",)] if found else [])
        case Equivalent(other):
            answer = _equivalent(diagram, other)
        case Adjust():
            answer = _adjust(diagram, theory, command)
        case Derive():
            answer = answer_derive(question, theory, diagram, options)
        case _:
            raise TypeError(f"{command} is not a graphical command")
    if model is not None and (extra := diagram.arcs[len(diagram_of(model).arcs) :]):
        arcs = ", ".join(f"{a} <-> {b}" for a, b in extra)
        note = f"The diagram has {arcs}, because noise that is independent in pairs is dependent as a whole."
        return replace(answer, explanation=(*answer.explanation, (note,)))
    return answer


def _test(faults: Sequence[Line], evidence: Evidence = "algorithm") -> Answer:
    return Answer(
        verdict=Verdict.FAILS if faults else Verdict.HOLDS, evidence=evidence, explanation=tuple(faults)
    )


def _listing(items: Iterable[Line], notes: Iterable[Line] = ()) -> Listing:
    return Listing(verdict=Verdict.VALUE, evidence="algorithm", items=tuple(items), explanation=tuple(notes))


def first_lines(lines: Iterator[Line], what: str, most: int = limits.LISTED) -> tuple[list[Line], list[Line]]:
    """The first of a list that may be exponentially long, and a note if it is empty or cut."""
    found: list[Line] = []
    try:
        with budget.within(steps=_LISTING_STEPS):
            for line in lines:
                if len(found) == most:
                    return found, [(f"The list of {what} is cut at {most:,}; there are more.",)]
                found.append(line)
    except budget.GaveUp as cause:
        return found, [(f"The list of {what} is cut, and there may be more: {cause}.",)]
    return found, [] if found else [(f"There are no {what}.",)]


def _claim(statement: Screening) -> Independent:
    return independence([statement.node], statement.others, statement.given)


def _braced(nodes: Iterable[str]) -> str:
    return f"{{{', '.join(nodes)}}}"


def _draw(diagram: Diagram, domains: Domains, command: Draw, *, single_world: bool) -> Picture:
    picture = Picture(
        verdict=Verdict.VALUE, evidence="algorithm", diagram=diagram.mutilated(command.do, command.cut)
    )
    if command.kind == "diagram" and not command.world:
        return picture
    if command.kind == "pag":
        from pchlogic.graphs.classes import EquivalenceClass
        from pchlogic.graphs.marks import pattern_of

        return replace(
            picture, diagram=pattern_of(diagram.nodes, EquivalenceClass.of(diagram).marks, dags=False)
        )
    if command.kind == "cpdag":
        if any(picture.diagram.siblings.values()):
            raise InputError("a CPDAG needs a graph without `<->` or latents; `pag` draws any class")
        directed, undirected = cpdag(picture.diagram)
        return replace(picture, diagram=directed, undirected=undirected)
    world = tuple((variable, symbol_for(variable, domains)) for variable in command.do)
    outcomes: Mapping[str, Outcome]
    if command.world:
        picture, outcomes = regime_picture(diagram, domains, command)
        if not outcomes:
            return picture
    elif command.kind == "swig":
        split, halves, outcomes = swig(diagram, world)
        picture = replace(picture, diagram=split, fixed=halves)
    else:
        network = ParallelWorlds(diagram, (Outcome(v, w) for w in ((), world) for v in diagram.order))
        picture, outcomes = replace(picture, diagram=network.diagram()), network.outcomes
    claims = (
        Independent(*(tuple(map(outcomes.__getitem__, nodes)) for nodes in ([s.node], s.others, s.given)))
        for s in basis(picture.diagram.induced(outcomes))
    )
    shown: Iterator[Line] = (
        ("It shows ", claim)
        for claim in claims
        if any(outcome.settings for outcome in claim.left + claim.right + claim.given)
        and not (single_world and obstacle(diagram, claim, single_world=True))
    )
    lines, notes = first_lines(shown, "counterfactual independences in its basis")
    return replace(picture, explanation=(*picture.explanation, *lines, *notes))


def _describe(diagram: Diagram, domains: Domains, kind: str) -> Listing:
    if kind == "components":
        return _listing((_braced(members),) for members in diagram.districts())
    if kind == "factorization":
        parents = extended_parents(diagram)
        notes = ((f"Extended parents of {node}: {_braced(nodes)}",) for node, nodes in parents.items())
        return _listing([(factorisation(parents, domains),)], notes)
    from pchlogic.graphs.verma import verma_constraints

    claims, first = first_lines(
        ((_claim(s),) for s in basis(diagram)), "independences", limits.LISTED_INDEPENDENCES
    )
    verma, second = first_lines(
        ((formula,) for formula in verma_constraints(diagram, domains)), "Verma constraints"
    )
    return _listing(claims + verma, first + second)


def _equivalent(own: Diagram, other: Diagram) -> Answer:
    for first, second, names in [
        (own, other, ("graph in force", "other")),
        (other, own, ("other graph", "one in force")),
    ]:
        if lost := lost_separation(first, second):
            path = open_path(second, [lost.node], lost.others, lost.given)
            return _test(
                [(f"The {names[0]} shows ", _claim(lost), f"; in the {names[1]}, the path {path} is open.")]
            )
    return _test([])


def _adjust(diagram: Diagram, theory: Theory, command: Adjust) -> Answer:
    xs, ys, given = command.treatments, command.outcomes, command.given
    build, formula, what = _CRITERIA[command.kind]
    criterion = build(diagram, xs, ys, theory.selected)
    if given is None:
        held = tuple(node for node in theory.adjusted if node not in xs + ys)
        found = criterion.minimal_sets() if isinstance(criterion, FrontDoor) else criterion.minimal_sets(held)
        sets = ((f"{_braced(zs)}: ", formula(xs, ys, zs, theory.domains, theory.selected)) for zs in found)
        return _listing(*first_lines(sets, f"minimal {what} sets"))
    if flaw := criterion.flaw(given):
        return _test([(f"{_braced(given)} is no {what} set: {flaw}.",)])
    return replace(_test([]), explanation=((formula(xs, ys, given, theory.domains, theory.selected),),))


def _fits(model: Model, command: Fits) -> Answer:
    def unequal(found: Mismatch | None) -> list[Line]:
        if found is None:
            return []
        first, second = (real_term(evaluate(model, term)) for term in (found.first, found.second))
        sides = found.first, " is ", first, ", but ", found.second, " is ", second, "."
        return [(f"The {found.condition} condition fails: ", *sides)]

    diagram, distributions = command.diagram, Distributions(model)
    if command.kind == "faithful":
        faults: list[Line] = []
        if extra := distributions.unfaithful(diagram):
            faults = [
                (_claim(extra), f" holds in the model, but the path {connection(diagram, extra)} is open.")
            ]
    elif command.kind == "cbn":
        faults = unequal(distributions.not_causal(diagram))
    else:
        faults = unequal(distributions.not_markov(diagram))
        if command.kind == "minimal" and not faults and (extra := distributions.not_minimal(diagram)):
            faults = [
                ("The model is Markov to a graph that shows all that this one does, and ", _claim(extra), ".")
            ]
    if not faults and model.parameters and command.kind in ("minimal", "faithful"):
        return _for_all_parameters(model, PROPERTIES[command.kind](diagram))
    return _test(faults, "evaluation")


def _for_all_parameters(model: Model, formula: Formula) -> Answer:
    """The test has shown that it holds for almost all their values. Its formula finds the exceptions."""
    from pchlogic.questions.evaluation import answer_check_in_model

    try:
        found = answer_check_in_model(Question(Check(formula), Theory(model.domains), model), Options())
    except InputError as limit:
        raise budget.TooLarge(f"it holds for almost all values of the parameters; {limit.cause}") from None
    return replace(found, verdict=Verdict.HOLDS if found.verdict == Verdict.VALID else Verdict.FAILS)
