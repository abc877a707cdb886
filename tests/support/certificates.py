"""Certificates as JSON data: made by the product, restated, and forged by hand."""

import json

from pchlogic.documents.loader import load
from pchlogic.engines.prover.search import Search
from pchlogic.kernel import certificate
from pchlogic.kernel.acceptance import accept
from pchlogic.kernel.claims import Claim, Premises, Proof, Verdict, Witness
from pchlogic.kernel.obligations import goals
from pchlogic.kernel.product import obligation
from pchlogic.models.elaboration import core_model
from pchlogic.questions.dispatch import ask
from pchlogic.questions.evidence.certificates import certificate_of
from pchlogic.questions.evidence.problems import problems
from pchlogic.questions.evidence.recording import written


def certified(text):
    (question,) = load(text).questions
    return json.loads(json.dumps(certificate_of(question, ask(question).answer)))


def problems_of(text):
    (question,) = load(text).questions
    return problems(question)


def restated(data, text):
    """The same evidence for another problem, in the text and in the claims alike."""
    entries = [
        {**entry, "claim": {"Claim": [written(problem), *entry["claim"]["Claim"][1:]]}}
        for entry, problem in zip(data["claims"], problems_of(text), strict=True)
    ]
    return {**data, "problem": text, "claims": entries}


def with_claim(data, **changes):
    """With another verdict, results, witnesses, premises or refutations in every claim."""

    def changed(entry):
        problem, verdict, results = entry["claim"]["Claim"]
        claim = [problem, changes.get("verdict", verdict), changes.get("results", results)]
        return {**{key: changes.get(key, value) for key, value in entry.items()}, "claim": {"Claim": claim}}

    verdict = changes.get("verdict", data["verdict"])
    return {**data, "verdict": verdict, "claims": list(map(changed, data["claims"]))}


def scm(source):
    (model,) = load(f"model M {{ {source} }}").models.values()
    return core_model(model)


def witness(*sources, **constants):
    return Witness(tuple(map(scm, sources)), constants)


def forged(problem, verdict, *results, witnesses=(), refutations=(), premises=None):
    """A certificate with one claim, about the text of a question or about a core problem."""
    text, (problem,) = (problem, problems_of(problem)) if isinstance(problem, str) else ("", [problem])
    entry = {
        "claim": written(Claim(problem, Verdict(verdict), results)),
        "witnesses": written(witnesses),
        "premises": written(premises or Premises()),
        "refutations": list(refutations),
    }
    head = {"format": certificate.FORMAT, "version": certificate.VERSION}
    return {**head, "problem": text, "verdict": verdict, "claims": [entry]}


def leaf(*steps, keep=("X",), unknowns=(), arcs=None, chains=None):
    parts = {"arcs": arcs, "keep": keep, "chains": chains, "unknowns": unknowns, "steps": steps}
    return {key: written(part) for key, part in parts.items()}


def proved(problem, verdict, *results, witnesses=(), premises=Premises()):  # noqa: B008
    """The theorem, with whatever refutations the prover finds. Raises `Rejected` if a goal has none."""
    claim = Claim(problem, Verdict(verdict), results)
    tasks = (obligation(scope, goal) for scope, goal in goals(claim, premises) if not scope.settled)
    found = tuple(Search(task.theory).decide(task.goal) for task in tasks)
    return accept(claim, Proof(tuple(witnesses), found, premises))
