"""Random questions for `derive`, and an audit of what it prints against a random model."""

import itertools
import random
import re

from pchlogic.documents.loader import load
from pchlogic.documents.writer import diagram_text, distribution_text
from pchlogic.errors import InputError
from pchlogic.models.valuation import Undefined, evaluate
from pchlogic.questions.dispatch import ask
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Apply
from tests.support import naive
from tests.support.identification import random_counterfactual, random_sources

KINDS = ("counterfactual", "sources", "policy", "path", "transport")
_PIECE = re.compile(r"(?<![\w'])[a-g]'*(?![\w'])|(?<==)[01]|, [\w'=]+|R, |_\{[^{}]*\}")


def random_question(seed, kind):
    """The statements of a theory, a term, and perhaps a `from` clause."""
    rng = random.Random(f"derive {kind} {seed}")
    nodes = list("ABCDFG"[: rng.randint(3, 6 if kind == "counterfactual" else 5)])
    diagram = naive.random_diagram(rng, nodes, arrows=0.6, arcs=0.9 / len(nodes))
    domains = naive.random_domains(rng, nodes, (2, 2, 2, 2, 3))
    theory = [f"var {v} in 0..{len(domains[v]) - 1}" for v in nodes] + [diagram_text(diagram)]
    theory += ["semantics ffrcistg"] * (rng.random() < 0.2)
    *earlier, last = diagram.order
    treated = rng.choice(earlier)
    others = [v for v in earlier if v != treated]
    given = f", {rng.choice(others).lower()}" if rng.random() < 0.3 else ""
    sources = [distribution_text(source) for source in random_sources(rng, nodes)]
    if kind == "counterfactual":
        return theory, random_counterfactual(rng, diagram, domains), ""
    if kind == "sources":
        effect = f"P({last.lower()} | do({treated.lower()}){given})"
        term = effect if rng.random() < 0.6 else random_counterfactual(rng, diagram, domains)
        return theory, term, f"from {', '.join(sources)}"
    term = f"P({last.lower()} | do(R){given})" if rng.random() < 0.8 else f"E[{last} | do(R){given}]"
    if kind == "policy":
        read = rng.choice([v for v in nodes if v == treated or v not in diagram.descendants([treated])])
        noise = "N ~ bernoulli(1/3)"
        laws = [f"{treated} ~ bernoulli(1/4)", f"{noise}; {treated} := ({read} = 1) xor N"]
        return [*theory, f"regime R {{ {rng.choice([*laws, f'{treated} := min({read}, 1)'])} }}"], term, ""
    if kind == "path":
        paths = [[treated, child] for child in diagram.children[treated]]
        for path in paths:
            if (onward := diagram.children[path[-1]]) and rng.random() < 0.3:
                path.append(rng.choice(onward))
        settings = [f"{' -> '.join(path)} := {rng.randrange(2)}" for path in paths] or [f"{treated} := 1"]
        return [*theory, f"regime R {{ {'; '.join(settings[: rng.randint(1, 4)])} }}"], term, ""
    theory += [
        f"regime {name} {{ vary {', '.join(rng.sample(nodes, rng.choice((1, 1, 2))))} }}" for name in "RS"
    ]
    rest = ", ".join(v for v in nodes if v != treated)
    tables = [f"P({', '.join(nodes)} | do(R))", rng.choice([f"P({rest} | do({treated}))", *sources])]
    tables += [f"P({rest} | do(S, {treated}))"] * (rng.random() < 0.4)
    return theory, term.replace("do(R)", f"do(R, {treated.lower()})"), f"from {', '.join(tables)}"


def asked(theory, command):
    (question,) = load("\n".join([*theory, command])).questions
    return question, ask(question).answer


def words(lines):
    return ["".join(piece if isinstance(piece, str) else text(piece) for piece in line) for line in lines]


def assert_equal(rng, question, *, defined=False):
    """All steps have one value in a positive model, unless one has none and need not be `defined`."""
    theory, steps = question.theory, question.command.steps
    model = naive.random_model_of(rng, theory.diagram, theory.domains, positive=True)
    bindings = list(naive.bindings(Apply("+", steps), theory.domains))
    for binding in rng.sample(bindings, min(2, len(bindings))):
        try:
            values = {evaluate(model, step, binding) for step in steps}
        except Undefined:
            assert not defined
        else:
            assert len(values) == 1, list(map(text, steps))


def audited(seed, kind):
    """The lines of the derivation, which pass when they are pasted back; or else the answer."""
    theory, term, sources = random_question(seed, kind)
    _, answer = asked(theory, f"derive {term} {sources}")
    if answer.verdict != "value":
        return theory, answer, []
    lines = [line.split("  # ")[0].removeprefix("= ") for line in words(answer.items)]
    if len(lines) > 1:
        question, verdict = asked(theory, "derive " + "\n".join(words(answer.items)))
        assert verdict.verdict == "holds", verdict
        plain = len(verdict.provisos) == 1
        assert_equal(random.Random(seed), question, defined=plain)
    return theory, answer, lines


def slips(rng, lines):
    """Steps of a derivation, and leaps over one line, each with a small piece of its text changed."""
    for before, after in [*itertools.pairwise(lines), *zip(lines, lines[2:], strict=False)]:
        pieces = list(_PIECE.finditer(after))
        for piece in rng.sample(pieces, min(2, len(pieces))):
            old = piece.group()
            new = {"0": "1", "1": "0"}.get(old) or (
                rng.choice([old + "'", old[0]]) if old[0].islower() else ""
            )
            yield before, after[: piece.start()] + new + after[piece.end() :]


def audited_slips(theory, lines, rng):
    """The verdicts on them. One that `holds` must be true."""
    for before, after in slips(rng, lines):
        try:
            question, answer = asked(theory, f"derive {before} = {after}")
        except InputError:
            continue
        if answer.verdict == "holds":
            assert_equal(rng, question)
        yield answer.verdict
