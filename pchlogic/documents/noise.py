"""`U ~ ...`: the law of some exogenous variables."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

from pchlogic.models import reals
from pchlogic.models.parameters import in_range, real_at, signs
from pchlogic.models.scm import Noise, Parameter, Real
from pchlogic.syntax import literals
from pchlogic.syntax.names import Names, suggestion
from pchlogic.syntax.regimes import Law
from pchlogic.syntax.resolver import divides
from pchlogic.syntax.surface import WORDS, Node, blaming
from pchlogic.syntax.terms import resolve
from pchlogic.syntax.text import text, value_text
from pchlogic.syntax.tree import Apply, Term, Value, walk

_TRIALS = 400  # points of the parameters at which a mass of unknown sign is tried


def noise_names(statement: Node) -> list[Node]:
    return [part for part in statement.children[0].walk() if part.kind in WORDS]


def noise_of(statement: Node, names: Names, parameters: Sequence[Parameter]) -> Noise:
    exogenous = tuple(node.text for node in noise_names(statement))
    law = statement.children[2]
    divisors: list[Real] = []

    def probability(entry: int | Fraction | Node) -> Real:
        if not isinstance(entry, Node):
            return Fraction(entry)
        with blaming(entry):
            term = resolve(entry, names, "term")
            mass = reals.real_of(term)
            divisors.extend(reals.real_of(below) for below in divisors_of(term))
            return mass

    masses: dict[tuple[Value, ...], Real] = {}
    match law:
        case Node("ROWS" | "braces"):
            for key, entry, place in literals.rows(law, len(exogenous)):
                masses[key] = probability(entry)
                check_mass(masses[key], parameters, place, "this probability is negative")
            total = reals.calculate("+", [Fraction(0), *masses.values()])
            if total != 1:
                raise law.error(f"these probabilities sum to {text(reals.real_term(total))}, not 1")
        case Node("call", [Node(_, _, "normal" | "Normal"), *_]):
            raise law.error("normal noise belongs to a model; the noise of a regime has finitely many values")
        case _ if len(exogenous) > 1:
            raise law.error("dependent noise needs a table, such as {(0, 0): 1/2, (1, 1): 1/2}")
        case Node("call", [Node(_, _, "bernoulli" | "Bernoulli"), Node(_, [chance])]):
            one = probability(chance)
            masses = {(0,): reals.normal(1 - one), (1,): one}
            for mass in masses.values():
                check_mass(
                    mass, parameters, chance, f"the probability {chance.quoted} is not between 0 and 1"
                )
        case Node("call", [Node(_, _, "uniform" | "Uniform"), group]):
            values = literals.domain(
                group if group.kind == "braces" or len(group.children) != 1 else group.children[0]
            )
            masses = dict.fromkeys(((value,) for value in values), Fraction(1, len(values)))
        case _:
            hint = (
                suggestion(law.children[0].text, ["bernoulli", "uniform", "normal"])
                if law.kind == "call"
                else ""
            )
            raise law.error(
                "a law is bernoulli(p), uniform(1..6), normal(0, 1) "
                f"or a table such as {{0: 1/4, 1: 3/4}}{hint}"
            )
    return Noise(exogenous, masses, tuple(dict.fromkeys(divisors)))


def law_of(statement: Node, names: Names) -> Law:
    """The same, for the fresh noise of a regime. It is summed out before any solver could test it."""
    noise = noise_of(statement, names, names.ranges)
    faults = [(below, 0, "divides by {}, which may be zero") for below in noise.divisors]
    faults += [(mass, -1, "has the probability {}, which may be negative") for mass in noise.masses.values()]
    for real, sign, cause in faults:
        if sign in signs(real, names.ranges):
            found = cause.format(text(reals.real_term(real)))
            raise statement.error(f"this law {found}; narrow the ranges of its parameters")
    return Law(noise.names, {row: reals.real_term(mass) for row, mass in noise.masses.items()})


def divisors_of(term: Term) -> Iterator[Term]:
    for part in walk(term):
        if isinstance(part, Apply) and divides(part.operator, part.operands):
            yield part.operands[part.operator == "/"]


def check_mass(mass: Real, parameters: Sequence[Parameter], place: Node, cause: str) -> None:
    """Refuse a mass that is negative, or that a point of the parameters' ranges makes so."""
    if -1 not in signs(mass, parameters):
        return
    if isinstance(mass, Fraction) or reals.is_constant(mass):
        raise place.error(cause)
    used = [each for each in parameters if reals.parameter(each.name) in mass.free_symbols]
    for point in itertools.islice(itertools.product(*map(_trials, used)), _TRIALS):
        at = {each.name: value for each, value in zip(used, point, strict=True)}
        where = ", ".join(f"{name} = {value_text(value)}" for name, value in at.items())
        found = real_at(mass, at)
        if not (isinstance(found, Fraction) or found.is_finite):
            raise place.error(f"this probability divides by zero at {where}")
        if reals.sign(found) < 0:
            raise place.error(f"{cause} at {where}")


def _trials(each: Parameter) -> list[Fraction]:
    """Points of the range: by its ends first, where a multilinear mass is least."""
    far = Fraction(10**6)
    lower = (each.upper or 0) - far if each.lower is None else each.lower
    upper = lower + 2 * far if each.upper is None else each.upper
    shares = (0, 1, Fraction(1, 2), Fraction(1, 10), Fraction(9, 10), 1 / far, 1 - 1 / far)
    return [point for share in shares if in_range(point := lower + share * (upper - lower), each)]
