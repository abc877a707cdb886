"""What has no meaning for real variables is refused before any question is answered."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.models import question as q
from pchlogic.models.gaussian.functions import ONE, Field
from pchlogic.models.gaussian.membership import stated
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import System, discrete_part
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Holds, Theory
from pchlogic.syntax.any_values import REAL, real_variables
from pchlogic.syntax.ground import bindings, for_all_reals, free_symbols, substitute
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import OWN, Expr

ABOUT_THE_GRAPH = (q.Draw, q.Describe, q.Separated, q.Equivalent, q.Adjust)
_OF_ONE_EXPRESSION = (q.Eval, q.Check, q.Find, q.Generic, q.When, q.Explain, q.Bound, q.Sensitivity)
_OF_LAYERS = (q.Collapse, q.Identify, q.CompareModels, q.Fits, q.Discover)
_STEPS = 20_000  # for a rehearsal; what it does not reach is refused when it is asked


def members(question: Question) -> Mapping[str, Model | Theory]:
    """The models and theories that it speaks of, by the names that its terms give them."""
    return question.theory.members or {OWN: question.model or question.theory}


def admit_real(question: Question) -> None:
    command = question.command
    if isinstance(command, ABOUT_THE_GRAPH):
        return
    if not isinstance(command, _OF_ONE_EXPRESSION + _OF_LAYERS):
        name = name_text(real_variables(question.theory.domains)[0])
        raise InputError(f"{name} is real, and this command needs probabilities of discrete variables")
    compared = (command.first, command.second) if isinstance(command, q.CompareModels) else ()
    for member in compared or members(question).values():
        discrete = [v for v, values in member.domains.items() if values is not REAL]
        if isinstance(member, Theory) and discrete:
            name = name_text(discrete[0])
            raise InputError(
                f"{name} is discrete, and a theory cannot mix discrete and real variables; "
                f"declare `var {name} in real`, or write a model"
            )
        if isinstance(member, Model) and isinstance(command, _OF_LAYERS) and discrete_part(member):
            raise InputError(
                f"{member.name} mixes discrete and normal noise, so only its moments can be asked"
            )
    subject = next(iter(vars(command).values()), None)
    if isinstance(subject, Expr):
        with suppress(budget.GaveUp), budget.within(steps=_STEPS):
            _rehearse(question, subject)


def _rehearse(question: Question, subject: Expr) -> None:
    """In models without arrows, which shows all faults of form."""
    numbers, domains = Field(), question.theory.domains
    systems = {}
    for name, member in members(question).items():
        real = real_variables(member.domains)
        nothing: dict[str, dict[str, object]] = {v: {} for v in real}
        discrete = discrete_part(member) if isinstance(member, Model) else None
        systems[name] = System(
            numbers, nothing, {v: {} for v in real}, {v: {v: ONE} for v in real}, discrete=discrete
        )
    moments = Moments(numbers, systems, domains)
    symbols = [symbol for symbol in free_symbols(subject) if domains[symbol.variable] is REAL]
    if symbols and isinstance(question.command, q.Bound | q.Sensitivity):
        raise InputError(f"{text(symbols[0])} ranges over all real numbers; give it a value to get one bound")
    moments.plain(substitute(subject, next(bindings(for_all_reals(subject, domains), domains))))
    for name, member in members(question).items():
        for said in member.assumptions if isinstance(member, Theory) else ():
            try:
                if isinstance(said, Holds):
                    stated(said, moments, name)
            except InputError as error:
                raise InputError(error.cause, said.span) from None
