"""Refutations as JSON, and their replay. Reading builds no fact except through the rules."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from pchlogic.graphs.diagram import Edge
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.frame import Frame, Quotient, Rejected, Unknown, require
from pchlogic.kernel.polynomials import Poly, add
from pchlogic.kernel.rules import RULES, Fact, Prover, cited, refutes
from pchlogic.models.theory import Theory
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Formula, Param

LONGEST = 100_000  # factors and bits in one term; a few dozen squarings would otherwise fill the memory


@dataclass(frozen=True)
class Fork:
    """One refutation for the orders that put the first variable of `pair` earlier, and one for the others."""

    pair: Edge
    before: "Refutation"
    after: "Refutation"


Refutation: TypeAlias = Fork | Fact


def steps(conclusion: Fact) -> list[Fact]:
    """The facts that it rests on, each after those that it cites."""
    done: dict[Fact, None] = {}
    stack = [conclusion]
    while stack:
        if waiting := [fact for fact in cited(stack[-1].arguments) if fact not in done]:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


def write(refutation: Refutation) -> dict[str, Any]:
    if isinstance(refutation, Fork):
        return {
            "order": list(refutation.pair),
            "before": write(refutation.before),
            "after": write(refutation.after),
        }
    frame = refutation.frame
    lines = {fact: n for n, fact in enumerate(steps(refutation))}

    def unknown(meaning: Unknown) -> dict[str, Any]:
        match meaning:
            case Quotient(above, below):
                return {"quotient": plain([dict(sorted(above)), dict(sorted(below))])}
            case Param(name):
                return {"parameter": name}
            case tuple():
                return {"table": plain(meaning)}
        return {"constant": text(meaning)}

    def plain(data: Any) -> Any:
        match data:
            case Fact():
                return {"step": lines[data]}
            case dict():
                return {"polynomial": [[str(c), list(monomial)] for monomial, c in data.items()]}
            case Fraction():
                return {"number": str(data)}
        return list(map(plain, data)) if isinstance(data, list | tuple) else data

    chains = None if frame.chains is None else {v: list(chain) for v, chain in frame.chains.items()}
    body = [[fact.rule, *([] if fact.rule == "goal" else plain(fact.arguments))] for fact in lines]
    # All of them, in order: the form that `encode` gives a polynomial turns on how unknowns are numbered.
    meanings = list(map(unknown, frame.meanings))
    return {"keep": list(frame.keep), "chains": chains, "unknowns": meanings, "steps": body}


def replay(proof: Any, theory: Theory, goal: Formula, precedences: tuple[Edge, ...] = ()) -> None:
    """Raises `Rejected` unless the proof shows that no model of the theory satisfies the ground goal."""
    place = ""
    try:
        if "order" in proof:
            first, second = proof["order"]
            require(first != second, "an order needs two variables")
            replay(proof["before"], theory, goal, (*precedences, (first, second)))
            return replay(proof["after"], theory, goal, (*precedences, (second, first)))
        prover = Prover(Frame(theory, precedences, proof["keep"], proof["chains"]))
        numbers: list[int] = []
        facts: list[Fact] = []
        for entry in proof["unknowns"]:
            ((kind, data),) = entry.items()
            numbers.append(prover.frame.unknown(_meaning(prover.frame, kind, _read(data, numbers, []))))
        for n, (rule, *arguments) in enumerate(proof["steps"]):
            place = f"step {n} ({rule}): "
            require(rule in RULES or rule == "goal", "there is no such rule")
            given = [goal] if rule == "goal" else _read(arguments, numbers, facts)
            facts.append(getattr(prover, rule)(*given))
            for monomial, c in said.poly.items() if isinstance(said := facts[-1].says, Sign) else ():
                require(
                    len(monomial) + (c.numerator * c.denominator).bit_length() < LONGEST, "a term is too long"
                )
        require(refutes(facts[-1], goal), "the proof does not end in a contradiction free of suppositions")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected(place + (str(error) if isinstance(error, Rejected) else "it is malformed")) from error


def _read(data: Any, numbers: list[int], facts: list[Fact]) -> Any:
    match data:
        case {"step": int(n)}:
            return facts[n]
        case {"number": str(digits)}:
            return Fraction(*map(int, digits.split("/")))
        case {"polynomial": list(terms)}:
            return _polynomial(terms, numbers)
        case list():
            return tuple(_read(item, numbers, facts) for item in data)
    require(data is None or isinstance(data, int | str), "numbers must be exact")
    return data


def _polynomial(terms: list[Any], numbers: list[int]) -> Poly:
    exact = ((_read({"number": c}, [], []), tuple(sorted(numbers[x] for x in xs))) for c, xs in terms)
    return add({monomial: c.numerator if c.denominator == 1 else c} for c, monomial in exact)


def _meaning(frame: Frame, kind: str, data: Any) -> Unknown:
    if kind == "parameter":
        return Param(data)
    if kind == "constant":
        return parse(data, {})
    if kind == "quotient":
        return Quotient(*(frozenset(side.items()) for side in data))
    require(kind == "table" and len(dict(data)) == len(data), "a table gives a cell two values")
    for (variable, setting), value in data:
        names = [name for name, _ in setting]
        wanted = sorted(set(names) - {variable}) if frame.diagram is None else frame.diagram.parents[variable]
        require(names == list(wanted), f"that is no cell of {variable}")
        require(all(v in range(frame.sizes[n]) for n, v in (*setting, (variable, value))), "no such value")
    return tuple(sorted(data))
