"""`collapse` in a theory: the search for a pair of models, helped by identification under a graph."""

import itertools
from dataclasses import replace
from functools import partial

from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.pairs import rivalry
from pchlogic.engines.prover.search import Search
from pchlogic.engines.tasks import GROWTH, NotApplicable, once, patiently, retried
from pchlogic.graphs.distribution import Distribution, plain_views
from pchlogic.kernel.claims import Claim, Premises
from pchlogic.kernel.core import Every
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import response_groups
from pchlogic.kernel.obligations import certain, goals
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rules import Fact, Fork
from pchlogic.models.elaboration import core_term
from pchlogic.models.implied_diagram import causal_networks, with_diagram
from pchlogic.models.question import Collapse, Identify, Question
from pchlogic.models.theory import Holds, Positive, Theory
from pchlogic.questions.answers import (
    Answer,
    Grounds,
    Identification,
    Line,
    Options,
    Separation,
    Verdict,
)
from pchlogic.questions.evidence.problems import collapse_problem
from pchlogic.questions.evidence.proofs import example, presupposed
from pchlogic.questions.identify import answer_identify
from pchlogic.questions.pair_search import PairSearch
from pchlogic.questions.trust import by_algorithm
from pchlogic.syntax.ground import bindings, ground
from pchlogic.syntax.tree import Compare, Const, Outcome, Prob, Term, conjunction

_FORMULA_STEPS = 500_000
_FIT_STEPS = 1_000_000  # for a formula in single worlds, before the other methods take turns with it
_CLIQUE_STEPS = 5_000_000  # in one turn, since its many small linear programs would each wait for long ones


def answer_collapse(question: Question, options: Options) -> Answer:
    assert isinstance(question.command, Collapse)
    theory = question.theory if question.model else with_diagram(question.theory)
    higher, lower = question.command.higher, question.command.lower
    pairs = PairSearch(theory, higher, lower)
    others = []
    diagram = theory.structure or next(causal_networks(theory), None)
    tables = not (isinstance(lower, int) or isinstance(higher, int)) and theory.says(Positive)
    if ((lower == 1 and higher != 3) or tables) and diagram is not None and not pairs.loose:
        others.append(patiently("identification", lambda _: _by_identification(pairs, diagram)))
    if lower == 2 and pairs.top == 3 and question.model is None and theory.says(Holds):
        others.append(patiently("support", lambda _: _by_cliques(pairs), _CLIQUE_STEPS))
        if isinstance(higher, int):
            answer = once("support", partial(_by_certainty, pairs))
        else:
            fit = partial(_by_single_worlds, pairs, higher)
            answer = once("support", fit, _FIT_STEPS)
            others.append(retried("support", fit, GROWTH * _FIT_STEPS))
        if answer:
            return answer
    if not (theory.diagram or question.model or isinstance(higher, int) or pairs.loose):
        others.append(patiently("identification", lambda _: _by_formula(pairs, question), _FORMULA_STEPS))
    return pairs.answer(question.model, others)


def _by_formula(pairs: PairSearch, question: Question) -> Answer:
    """An equation in one model has a case for each causal order, where two models have one for each pair."""
    from pchlogic.questions.evidence.reductions import proved_formula

    command, some = question.command, example(pairs.search, Every(pairs.conditions))
    assert isinstance(command, Collapse) and not isinstance(command.higher, int) and isinstance(some, Witness)
    estimand, proof = proved_formula(pairs.theory, command.higher, command.lower, some.model)
    grounds = Grounds(proof.refutations, proof.premises, some.model, estimand=estimand)
    return Answer(verdict=Verdict.COLLAPSES, evidence="certificate", grounds=grounds)


def _by_cliques(pairs: PairSearch) -> Answer:
    """What collapses with each confounded component a clique does so in the theory. That is often linear."""
    diagram = pairs.theory.structure
    if diagram is None:
        raise NotApplicable
    arcs = tuple(pair for group in diagram.districts() for pair in itertools.combinations(group, 2))
    if all(b in diagram.siblings[a] for a, b in arcs):
        raise NotApplicable
    theory = replace(pairs.theory, diagram=Diagram(diagram.nodes, diagram.arrows, arcs))
    wider = collapse_problem(theory, pairs.higher, pairs.lower)
    premises, _, task = rivalry(wider, tuple(pairs.theory.domains))
    proof = Search(task.theory).decide(task.goal)
    some = example(pairs.search, Every(pairs.conditions))
    if not isinstance(proof, Fact | Fork) or not isinstance(some, Witness):
        raise NotApplicable
    return Answer(
        verdict=Verdict.COLLAPSES, evidence="certificate", grounds=Grounds((proof,), premises, some.model)
    )


def _by_certainty(pairs: PairSearch) -> Answer | None:
    """If every response has one value at all units, a model is one unit, which L2 shows."""
    theory = pairs.problem.theory
    responses = (outcome for group in response_groups(theory) for outcome in group)
    premises = Premises(lemmas=tuple(certain(theory, outcome) for outcome in responses))
    proofs = []
    for scope, goal in goals(Claim(pairs.problem, Verdict.COLLAPSES), premises):
        task = obligation(scope, goal)
        search = pairs.search if scope == pairs.problem.scope else Search(task.theory)
        if not isinstance(proof := example(search, task.goal), Fact | Fork):
            return None
        proofs.append(proof)
    if not isinstance(some := example(pairs.search, Every(())), Witness):
        return None
    return Answer(
        verdict=Verdict.COLLAPSES,
        evidence="certificate",
        explanation=(("Every response is the same at all units, and L2 shows it.",),),
        grounds=Grounds(tuple(proofs), premises, some.model),
    )


def _by_single_worlds(pairs: PairSearch, term: Term) -> Answer | None:
    """Impossible events may make the term a sum of probabilities in single worlds: fit one, and prove it."""
    from pchlogic.engines.identification.single_worlds import fitted
    from pchlogic.engines.witnesses.interior import lively

    if pairs.theory.diagram is None:
        return None
    model, domains = lively(pairs.problem.theory), pairs.theory.domains
    if pairs.loose or not pairs.search.admits(model, Every(pairs.conditions)):
        return None
    estimand = fitted(model, term)
    results = tuple(core_term(ground(estimand, domains, binding)) for binding in bindings(term, domains))
    wanted = goals(Claim(pairs.problem, Verdict.COLLAPSES, results), Premises())
    found = [pairs.search.decide(goal) for _, goal in wanted]
    proofs = tuple(proof for proof in found if isinstance(proof, Fact | Fork))
    if len(proofs) < len(found):
        return None
    return Answer(
        verdict=Verdict.COLLAPSES,
        evidence="certificate",
        provisos=presupposed(pairs.theory, *pairs.problem.terms),
        explanation=(("Under the assumptions it equals ", estimand, "."),),
        grounds=Grounds(proofs, example=model, estimand=estimand),
    )


def _by_identification(pairs: PairSearch, diagram: Diagram) -> Answer:
    """Among positive models, what is identifiable from L1, or from some distributions, collapses to them."""
    theory = pairs.theory
    term = _hardest_effect(theory, diagram) if isinstance(pairs.higher, int) else pairs.higher
    lower = [Distribution(tuple(theory.domains))] if isinstance(pairs.lower, int) else pairs.lower
    if not (sources := tuple(view for source in lower for view in plain_views(source))):
        raise NotApplicable
    answer = answer_identify(Question(Identify(term, sources), theory), Options())
    if isinstance(answer, Separation) and (found := pairs.checked(*answer.models)):
        return found
    if not (isinstance(answer, Identification) and theory.says(Positive)):
        raise NotApplicable
    if term is pairs.higher:
        reason: Line = ("It is identifiable, as ", answer.estimand)
    elif term == Const(1):
        reason = ("No arrow lies within a confounded component, so every effect is identifiable.",)
    else:
        raise NotApplicable
    by = Grounds(estimand=answer.estimand) if term is pairs.higher else None
    return Answer(
        verdict=Verdict.COLLAPSES, evidence=by_algorithm(answer.evidence), explanation=(reason,), grounds=by
    )


def _hardest_effect(theory: Theory, diagram: Diagram) -> Term:
    """An effect that the graph does not identify, or 1 if it identifies all (Tian and Pearl 2002a)."""
    for group in diagram.districts():
        for cause in (v for v in group if set(diagram.children[v]) & set(group)):
            rest = (Compare("=", Outcome(v), Const(theory.domains[v][-1])) for v in group if v != cause)
            return Prob(conjunction(rest), None, ((cause, Const(theory.domains[cause][-1])),))
    return Const(1)
