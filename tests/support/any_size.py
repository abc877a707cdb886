"""Random claims about every domain size, many of them false, and the audit of each proof that is found."""

import random
import re
from contextlib import suppress

from pchlogic.documents.loader import load
from pchlogic.documents.writer import diagram_text
from pchlogic.engines.prover.tableau import refuted
from pchlogic.engines.tasks import finish
from pchlogic.kernel import budget
from pchlogic.kernel.claims import Verdict
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.universal import branches
from pchlogic.models.sizes import least_sizes, named_values
from pchlogic.models.valuation import satisfies
from pchlogic.questions.evidence.open_problems import open_problems
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import negation
from tests.support import naive

# One of each «this;that» is taken. Most of the results are true only for some diagrams, or for some sizes.
FORMS = """
P(b | do(a)) = sum_c P(b | a, c) «P(c);P(c | a);P(c | do(a))»
P(b | do(a)) = sum_c P(c | a) sum_{a'} P(b | «a';a», c) P(a')
E[B | do(a)] «=;<=» sum_c E[B | «a, c;c»] «P(c);P(c | a)»
P(B_{a, C_{«a';a»}} = b) = sum_c «P(c | a') P(b | a, c);P(b_{a, c}, c_{a'});P(b_{a, c}) P(c_{a'})»
P(b_a | a') = «P(b | a);P(b_a);sum_c P(b | a, c) P(c | a');(P(b_a) - P(a, b)) / P(a')»
P(b | «do(a), c;a, c;do(a, c)») = P(b | «c;a;do(c);do(a);a, c»)
«A;B_a;B_c» _||_ «C;C_a;{B, C}» «;| B;| A»
(«B_a;B» _||_ A «;| C») implies P(b | do(a)) = «P(b | a);sum_c P(b | a, c) P(c)»
(A _||_ B «;| C») and (A _||_ C «;| B») implies A _||_ «B;{B, C};C | B»
P(a, b | c) + P(a, b' | c') <= «1;1/2»
P(a, b) «<=;=» P(b_a) «;- P(a')» and P(b_a) <= P(a, b) + «1 - P(a);P(a')»
P(«C_a = c;A = a;C = c», B_a != «B_{a, c};B;B_c») = 0
P(B_{A=1} «!=;>;<» B_{A=0}) >= P(B_{A=1} = b) - P(B_{A=0} = «b;b'»)
P(B_{A=1} «!=;<;>» B_{A=0}) = 0 implies E[B_{A=1}] «>=;=» E[B_{A=0}]
P(B_{A=1} = 1, B_{A=0} «= 0;!= 1») >= P(B_{A=1} = 1) - P(B_{A=0} = 1)
(sum_«a;{a, b}» «P(a);P(a_b);P(a | c);P(a)^2;1;P(a, b);P(a_b, b)») «=;<=;>=» «1;2;P(a')^2»
E[«B;B * C;B_a;min(B, 1)»] «<=;>=;=» «1;P(B != 0);P(B = 1);E[B] E[C];2 * P(B > 1)»
P(«A = B;A > 0;A != 0;A < 2») = «1 - P(A = 0);P(A = 1);1;P(A = 0, B = 0) + P(A = 1, B = 1)»
«exists;forall» a: «exists;forall» a': P(a) «+;-» P(a') «>=;<=» «0;1;1/2»
P(b_a) = P(a, b) + sum_{a' != a} P(«b_a;b_{a'}», a')
""".strip().splitlines()


def posed(seed):
    rng = random.Random(seed)
    formula = re.sub("«(.*?)»", lambda found: rng.choice(found[1].split(";")), FORMS[seed % len(FORMS)])
    names = "ABCD"[: rng.choice((3, 3, 4))]
    declared = [f"var {v} in {rng.choice(('any', 'any', 'any', '0..1'))}" for v in names[1:]]
    graph = [diagram_text(naive.random_diagram(rng, names))] * (rng.random() < 0.7)
    return "\n".join(["var A in any", *declared, *graph, f"check {formula}"])


def is_proved(question, steps):
    """By the tableau alone, so that no witness can get ahead of a false proof."""
    with suppress(budget.GaveUp, Rejected), budget.within(steps=steps):
        (problem,) = open_problems(question)
        (start,) = branches(problem, Verdict.VALID, ())
        return bool(finish(refuted(start, named_values(question))))
    return False


def audit(seed, steps, models):
    """In how many models of sizes 2 to 4 a proved claim was seen to hold, or None if it was not proved."""
    rng, text = random.Random(seed), posed(seed)
    (question,) = load(text).questions
    if not is_proved(question, steps):
        return None
    theory, count = question.theory, 0
    for _ in range(models):
        sizes = {v: tuple(range(rng.randint(n, max(n, 4)))) for v, n in least_sizes(question).items()}
        domains = {**theory.domains, **sizes}
        if theory.diagram is None and rng.random() < 0.5:
            model = naive.random_model(rng, domains, units=rng.choice((2, 5, 30)))
        else:
            diagram = theory.diagram or naive.random_diagram(rng, domains)
            model = naive.random_model_of(rng, diagram, domains, positive=rng.random() < 0.7)
        formula = closure(question.command.formula, domains)
        assert not satisfies(model, negation(formula)), text
        count += satisfies(model, formula)
    return count
