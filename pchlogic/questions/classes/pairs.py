"""`identify` and `collapse` over a union, where the two models that agree may have different diagrams.

Each member has already been seen to settle the question for its own pairs.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pchlogic.engines.identification.provisos import definedness, provisos
from pchlogic.engines.tasks import GROWTH
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution, Source, positivity
from pchlogic.graphs.properties import faithful, markov
from pchlogic.graphs.separation import open_path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.assembly import with_dice
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.hierarchy.separating_terms import separating_term
from pchlogic.models.membership import breach
from pchlogic.models.parameters import model_at
from pchlogic.models.quotation import real
from pchlogic.models.scm import Model, Real
from pchlogic.models.sizes import least_sizes, open_variables, sized
from pchlogic.models.theory import Holds, Positive, Theory
from pchlogic.models.valuation import satisfies
from pchlogic.questions.answers import Answer, Identification, Options, Unknown, Verdict
from pchlogic.questions.classes.cases import Case, graphless
from pchlogic.questions.classes.faithfulness import answered
from pchlogic.questions.classes.members import Row, asked, weakest
from pchlogic.questions.classes.networks import network_pair
from pchlogic.questions.evaluation import separation, undefined_in
from pchlogic.questions.evidence.certification import certified
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax import tree
from pchlogic.syntax.ground import bindings, closure, free_symbols, substitute
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Agreement, Compare, Connective, Formula, Joint, Term, conjunction, in_model

_FIRST_STEPS = 1_000_000
_CANDIDATES = 4  # estimands of members that are tried for all
_NAMES = "First", "Second"


def identified(rows: Sequence[Row], options: Options) -> Answer:
    """One estimand for all the members, or two models from two of them."""
    found = {case: answer for case, answer in rows if isinstance(answer, Identification)}
    if len(found) < len(rows):  # some member has no estimand
        pairs = list(itertools.combinations((case for case, _ in rows), 2))
        return (_across(pairs, options) or _determined(rows, options)) if pairs else rows[0].answer
    cases = sorted(found, key=lambda case: len(text(found[case].estimand)))
    groups = {found[case].estimand: case for case in reversed(cases)}
    best, doubts = found[cases[0]], list[tuple[Case, Case]]()
    # Data that lack a source may fix a value in each member, and yet none in the union.
    values = best.values if all(each.values == best.values for each in found.values()) else ()
    if len(groups) == 1:
        return replace(best, values=values)
    for estimand in list(reversed(groups))[:_CANDIDATES]:
        others = [case for case in cases if found[case].estimand != estimand]
        if (breaker := _breaks(estimand, others, options)) is None:
            return replace(found[groups[estimand]], values=values, explanation=())
        doubts.append((groups[estimand], breaker))
        if len(doubts) == 1:
            answer = _by_values(*doubts[0], found) or _attempt(*doubts[0], options, _FIRST_STEPS // 4)
            if answer and answer.verdict == Verdict.UNIDENTIFIABLE:
                return answer
    for estimand in _piecewise(found, options):
        if _breaks(estimand, cases, options) is None:
            return replace(best, estimand=estimand, values=values, explanation=())
    rest = ((a, b) for a, b in itertools.combinations(cases, 2) if found[a].estimand != found[b].estimand)
    return _across([*doubts, *rest], options) or _determined(rows, options)


def _determined(rows: Sequence[Row], options: Options) -> Answer:
    """No two models of any members differ."""
    from pchlogic.questions.formulas import Formulas, by_agreement

    question, first = rows[0].case.question, rows[0].answer
    command = question.command
    assert isinstance(command, q.Identify)
    agreement = Answer(
        verdict=Verdict.COLLAPSES, evidence=by_algorithm(weakest(rows)), provisos=first.provisos
    )
    if question.is_real or open_variables(question.theory.domains):
        return by_agreement(agreement)
    with suppress(budget.GaveUp, InputError):
        positive = Holds(_positive(command.sources, question.theory))
        theories = [case.strict.theory for case, _ in rows]
        theories = [each.assuming(positive) for each in theories]
        defined = q.Find(closure(conjunction(provisos(command.term)), question.theory.domains))
        for example in asked(q.Question(defined, theories[0]), options).models:
            found = Formulas(theories, command, example, options).after(agreement)
            return replace(found, provisos=first.provisos)
    return by_agreement(agreement)


def collapsed(rows: Sequence[Row], options: Options) -> Answer:
    cases, first = [row.case for row in rows], rows[0].answer
    if len(rows) == 1:
        return first
    estimands = {answer.grounds and answer.grounds.estimand for _, answer in rows}
    shared = len(estimands) == 1 and None not in estimands
    found = None if shared else _across(list(itertools.combinations(cases, 2)), options)
    return found or Answer(
        verdict=Verdict.COLLAPSES, evidence=by_algorithm(weakest(rows)), provisos=first.provisos
    )


def _breaks(estimand: Term, cases: Sequence[Case], options: Options) -> Case | None:
    """The first member in which the estimand was not shown to be defined, and equal to the term."""
    return next((case for case in cases if not _serves(estimand, case, options)), None)


def _serves(estimand: Term, case: Case, options: Options) -> bool:
    command, theory = case.question.command, case.question.theory
    assert isinstance(command, q.Identify)

    def verdict(claim: Formula) -> Verdict:
        return answered(case.asking(q.Check(claim)), options).verdict

    def holds(claim: Formula, *, despite_zeros: bool = False) -> bool:
        with budget.within(steps=GROWTH * _FIRST_STEPS):
            if (found := verdict(claim)) == Verdict.INVALID and not despite_zeros:  # it may have zeros
                small = [s for s in command.sources if isinstance(s, Joint) or len(s.variables) <= 6]
                sides = _positive(small, theory), closure(claim, theory.domains)
                found = verdict(Connective("implies", sides))
        return found == Verdict.VALID

    # Over the reals an estimand presupposes its divisors.
    needs = () if case.question.is_real else definedness(command.term, estimand, theory.domains)
    equal = holds(Compare("=", command.term, estimand), despite_zeros=case.has_data)
    return equal and all(map(holds, needs))


def _piecewise(found: dict[Case, Identification], options: Options) -> Iterator[Term]:
    """The sources may show a model's diagram: by an independence, or by what an experiment changes."""
    last = next(reversed(found))
    question = last.question
    assert isinstance(question.command, q.Identify)
    sources, domains = question.command.distributions, question.theory.domains
    with budget.within(steps=_FIRST_STEPS // 2):
        free = asked(graphless(question), options) if any(source.do for source in sources) else None
    if isinstance(free, Identification):
        yield free.estimand
    observed = tuple(source for source in sources if not source.do)
    if not any(source.determines(Distribution(tuple(domains))) for source in observed):
        return
    estimand, branches = found[last].estimand, dict[Formula, Term]()
    for case in (case for case in found if found[case].estimand != estimand):
        diagram = case.diagram
        tests = [markov(diagram), faithful(diagram)] if question.theory.like is None else []
        for entry in (source.entry(domains) for source in sources if source.do):
            if isinstance(own := answered(case.asking(q.Identify(entry, observed)), options), Identification):
                both = Compare("=", entry, own.estimand)
                tests.append(tree.Bind("forall", free_symbols(both), both))
        branches.setdefault(conjunction(tests), found[case].estimand)
    for condition, own_estimand in branches.items():
        estimand = tree.If(condition, own_estimand, estimand)
    yield estimand


def _by_values(first: Case, second: Case, found: dict[Case, Identification]) -> Answer | None:
    """If the data give all the sources, any models of two members will do. They may be too large to write."""
    command, theory = first.question.command, first.question.theory
    assert isinstance(command, q.Identify)
    whole = first.has_law and not any(isinstance(s, Joint) or s.do for s in command.sources)
    pairs = zip(found[first].values, found[second].values, strict=False)
    differing = [(at, a, b) for (at, a), (_, b) in pairs if None not in (a, b) and a != b]
    if not differing or not (whole or set(command.sources) <= set(theory.whole_tables())):
        return None
    models = [asked(case.asking(q.Find(tree.Const(1))).strict, Options()).models for case in (first, second)]
    if all(models):
        return _separated(first.question, models[0][0], models[1][0], first.name, second.name)
    at, *values = differing[0]
    lines = tuple(
        (substitute(command.term, at), f" is {value} in each model with the diagram: {case.name}")
        for value, case in zip(values, (first, second), strict=True)
    )
    return Answer(verdict=Verdict.UNIDENTIFIABLE, evidence="algorithm", explanation=lines)


def _across(pairs: list[tuple[Case, Case]], options: Options) -> Answer | None:
    """None if no pair of members has two such models."""
    steps, doubt = _FIRST_STEPS, None
    while pairs:
        unfinished = []
        for pair in pairs:
            start = budget.spent()
            if isinstance(answer := _attempt(*pair, options, steps), Unknown):
                budget.tick(0)
                if budget.spent() - start < steps:
                    doubt = answer
                else:
                    unfinished.append(pair)
            elif answer:
                return answer
        pairs, steps = unfinished, steps * GROWTH
    return doubt


def _attempt(first: Case, second: Case, options: Options, steps: int) -> Answer | None:
    """Among few variables first, with all the others fair dice."""
    whole = first.question
    least = least_sizes(whole) if open_variables(whole.theory.domains) else {}
    questions = (
        [sized(whole, {v: n + more for v, n in least.items()}) for more in (0, 1)] if least else [whole]
    )
    for question, keep in itertools.product(questions, list(_scopes(first, second))):
        theories = [_part(Case(question, case.choices), keep) for case in (first, second)]
        try:
            with budget.within(steps=steps):
                found = _networks(first, *theories) or asked(_rivalry(question, *theories), options)
        except InputError as limit:  # the search writes the sources out, which the user did not ask for
            found = Unknown(reason=f"the search for two models is too large: {limit.cause}")
        if found.models:
            one, other = (with_dice(model, question.theory.domains) for model in found.models)
            return _separated(question, one, other, first.name, second.name)
    if found.verdict == Verdict.UNSAT and question is not whole:
        return Unknown(
            reason="models of different diagrams are compared at the two least sizes only. "
            "Declare the domains to get a verdict at those sizes"
        )
    return None if found.verdict == Verdict.UNSAT else found


def _networks(case: Case, first: Theory, second: Theory) -> Answer | None:
    """Where only P(V) is shared, two Bayesian networks often do without a search."""
    command = case.question.command
    term = command.term if isinstance(command, q.Identify) else getattr(command, "higher", 1)
    lower = getattr(command, "sources", None) or getattr(command, "lower", 1)
    observed = lower == 1 or (
        isinstance(lower, tuple) and all(type(s) is Distribution and not s.do for s in lower)
    )
    if not (observed and case.is_bare) or isinstance(term, int) or first.parameters:
        return None
    with suppress(budget.TooLarge):
        for theories in itertools.permutations((first, second)):
            models = network_pair(*theories)[:: 1 if theories[0] is first else -1]
            if models and not any(map(breach, models, (first, second))) and _differ(term, *models):
                return Answer(verdict=Verdict.SAT, models=models)
    return None


def _differ(term: Term, first: Model, second: Model) -> bool:
    defined = closure(conjunction(provisos(term)), first.domains)
    return satisfies(first, defined) and satisfies(second, defined) and bool(separation(first, second, term))


def against_model(case: Case, options: Options) -> Answer:
    """A rival of the written model among the models of one member."""
    question, model = case.question, case.question.model
    assert model is not None and isinstance(question.command, q.Collapse)
    higher = question.command.higher
    if not isinstance(higher, int) and (undefined := undefined_in(model, higher)):
        return undefined
    found = asked(_rivalry(question, model, case.strict.theory), options)
    if found.verdict == Verdict.UNSAT:
        return Answer(verdict=Verdict.COLLAPSES, evidence=by_algorithm(found.evidence))
    if found.models and found.grounds and model.parameters:
        at = {name: real(value) for name, value in found.grounds.witnesses[0].constants.items()}
        return _separated(question, model_at(model, at), found.models[0], at=at)
    return _separated(question, model, found.models[0]) if found.models else found


def _scopes(first: Case, second: Case) -> Iterator[tuple[str, ...] | None]:
    """The term's variables, with a directed path between them in either diagram; then None, for all."""
    command = first.question.command
    term = command.term if isinstance(command, q.Identify) else getattr(command, "higher", 1)
    plain = not isinstance(command, q.Identify) or command.distributions == command.sources
    plain = plain and not first.question.theory.parameters
    if plain and first.is_bare and not first.is_loose and not isinstance(getattr(command, "lower", 1), tuple):
        diagrams = first.diagram, second.diagram
        scopes: list[set[str]] = []
        for one, other in itertools.permutations(diagrams):
            if isinstance(term, int):
                scopes += [{*arrow} for arrow in one.arrows if arrow not in other.arrows][:1]
                continue
            scopes.append(own := set(tree.variables(term)))
            for cause, effect in itertools.permutations(tree.variables(term), 2):
                below = Diagram(one.nodes, one.arrows).induced({*one.descendants([cause]), effect})
                own.update(path.nodes if (path := open_path(below, [cause], [effect])) else ())
        nodes = diagrams[0].nodes
        smaller = (tuple(v for v in nodes if v in each) for each in scopes if len(each) < len(nodes))
        yield from sorted(dict.fromkeys(smaller), key=len)
    yield None


def _part(case: Case, keep: tuple[str, ...] | None) -> Theory:
    theory = case.strict.theory
    if keep is None or theory.structure is None:
        return theory
    domains = {name: theory.domains[name] for name in keep}
    said = tuple(each for each in theory.assumptions if isinstance(each, Positive))
    return Theory(domains, theory.structure.induced(keep), said, theory.single_world)


def _rivalry(question: q.Question, first: Theory | Model, second: Theory) -> q.Question:
    """`find`, for two models that agree on the lower and differ on the higher."""
    command, domains = question.command, second.domains
    if isinstance(command, q.Identify):
        sources = [s.among(domains) if isinstance(s, Distribution) else s for s in command.sources]
        sources = [s for s in sources if isinstance(s, Joint) or s.outcomes]
        higher: int | Term = command.term
        lower = 1 if sources == [Distribution(tuple(domains))] else tuple(_joint(s, second) for s in sources)
        given = [in_model(_NAMES[0], _positive(sources, second))]
    else:
        assert isinstance(command, q.Collapse)
        higher, lower, given = command.higher, command.lower, []
    if isinstance(higher, int):
        differ: Formula = tree.negation(Agreement(*_NAMES, higher))
    else:
        terms = (substitute(higher, at) for at in bindings(higher, domains))
        differ = Connective("or", tuple(Compare("!=", *(in_model(n, t) for n in _NAMES)) for t in terms))
    members = dict(zip(_NAMES, (first, second), strict=True))
    members = dict(sorted(members.items(), key=lambda member: isinstance(member[1], Model)))
    formula = conjunction([Agreement(*_NAMES, lower), *given, differ])
    return q.Question(q.Find(formula), Theory(domains, members=members))


def _positive(sources: Sequence[Source], theory: Theory) -> Formula:
    each = (
        closure(claim, theory.domains) for source in sources for claim in positivity(source, theory.domains)
    )
    return conjunction(each)


def _joint(source: Source, theory: Theory) -> Joint:
    if isinstance(source, Joint):
        return source
    given = (
        tree.Outcome(v) if x is None else Compare("=", tree.Outcome(v), tree.Const(x))
        for v, x in source.given
    )
    return Joint(tuple(map(tree.Outcome, source.outcomes)), tuple(given), source.entry(theory.domains).do)


def _separated(
    question: q.Question, first: Model, second: Model, *diagrams: str, at: Mapping[str, Real] | None = None
) -> Answer:
    """Each is known to be of its member, and the kernel checks them as a pair."""
    command = question.command
    assert isinstance(command, q.Identify | q.Collapse)
    first, second = (
        first if question.model else replace(first, name=_NAMES[0]),
        replace(second, name=_NAMES[1]),
    )
    term = command.term if isinstance(command, q.Identify) else command.higher
    if isinstance(term, int):
        clue = disagreement(first, second, term)
        assert clue is not None
        term = separating_term(first, second, clue)
    found = separation(first, second, term)
    assert found is not None
    lines = tuple((f"{name} has the diagram: {each}",) for name, each in zip(_NAMES, diagrams, strict=False))
    verdict = Verdict.UNIDENTIFIABLE if isinstance(command, q.Identify) else Verdict.SEPARATES
    return certified(graphless(question), replace(found, verdict=verdict, explanation=lines, at=at or {}))
