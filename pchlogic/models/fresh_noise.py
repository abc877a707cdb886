"""Noise that a regime reads, as new variables of a theory or a model, which no mechanism reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.parameters import real_at
from pchlogic.models.reals import real_of
from pchlogic.models.scm import Model, Noise
from pchlogic.models.theory import Assumption, Holds, Markovian, Order, Positive, Theory
from pchlogic.syntax.ground import event_of, strata
from pchlogic.syntax.mixtures import outcomes
from pchlogic.syntax.regimes import Drawn, draws
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Domains,
    Expr,
    Joint,
    Outcome,
    Prob,
    assignments,
    conjunction,
    fresh,
    product,
    rebuild,
    symbol_for,
)


@dataclass(frozen=True)
class NoiseRoots:
    names: Mapping[Drawn, str]

    @staticmethod
    def of(found: Sequence[Drawn], theory: Theory, model: Model | None) -> NoiseRoots:
        """All of a joint law, if any of it is read."""
        taken = {*theory.domains, *(each.name for each in theory.parameters)}
        if model is not None:
            taken |= {each.name for each in model.parameters}
            taken |= {name for block in model.noise for name in block.names}
        names = {}
        for drawn in dict.fromkeys(each for one in found for each in (one.law.parts if one.law else [one])):
            names[drawn] = fresh(f"drawn {drawn.name}", taken)
            taken.add(names[drawn])
        return NoiseRoots(names)

    @property
    def domains(self) -> Domains:
        return {name: drawn.values for drawn, name in self.names.items()}

    def term(self, expr: Expr) -> Expr:
        return Outcome(self.names[expr]) if isinstance(expr, Drawn) else rebuild(expr, self.term)

    def joint(self, joint: Joint) -> Joint:
        columns, given = (tuple(map(self.term, part)) for part in (joint.columns, joint.given))
        return Joint(columns, given, tuple((name, self.term(value)) for name, value in joint.do))

    def model(self, model: Model) -> Model:
        noise, mechanisms = list(model.noise), dict[str, Expr]()
        for drawn, name in self.names.items():
            mechanisms[name] = Outcome(f"{name} noise" if drawn.law else drawn.name)
        for law in dict.fromkeys(drawn.law for drawn in self.names if drawn.law):
            masses = {row: real_at(real_of(mass), model.values) for row, mass in law.masses.items()}
            noise.append(Noise(tuple(f"{self.names[part]} noise" for part in law.parts), masses))
        return replace(
            model,
            domains={**self.domains, **model.domains},
            noise=tuple(noise),
            mechanisms={**mechanisms, **model.mechanisms},
        )

    def beside(self, theory: Theory) -> Theory:
        """Its graph with the new nodes, and none of its assumptions."""
        domains, diagram = {**self.domains, **theory.domains}, theory.structure
        if diagram is not None:
            pairs = itertools.combinations(self.names, 2)
            arcs = ((self.names[a], self.names[b]) for a, b in pairs if a.law and a.law is b.law)
            diagram = replace(diagram, nodes=tuple(domains), arcs=(*diagram.arcs, *arcs))
        if any(drawn.law is None for drawn in self.names):
            diagram = None
        return replace(theory, domains=domains, diagram=diagram, assumptions=())

    def theory(self, theory: Theory, sources: Sequence[Joint]) -> Theory:
        """With the new variables, their laws, and their independence of what the sources read.

        A graph says the last by itself, unless it speaks of one world at a time.
        """
        laws = dict.fromkeys(drawn.law for drawn in self.names)
        if theory.says(Markovian) and len(laws) < len(self.names):
            raise InputError("under `assume markovian`, a distribution cannot be given under dependent noise")
        whole = self.beside(theory)
        said: list[Assumption] = [
            Holds(Distribution(tuple(theory.domains)).positivity(theory.domains), span=each.span)
            if isinstance(each, Positive)
            else each
            for each in theory.assumptions
        ]
        said += (Holds(claim) for law in laws if law for claim in self._masses(law.parts, []))
        if theory.diagram is None:
            said += map(Order, itertools.product(self.domains, theory.domains))
            said += map(Holds, self._exclusions(theory.domains, whole.domains))
        if theory.diagram is None or theory.single_world:
            said += map(Holds, self._independences(sources, theory.domains))
        return replace(whole, assumptions=tuple(said))

    def _masses(self, noise: Sequence[Drawn], event: Sequence[Expr]) -> Iterator[Expr]:
        """That the noise has its law, and is independent of what the event is at each of its values."""
        tests = conjunction(Compare("=", Outcome(self.names[drawn]), drawn) for drawn in noise)
        for mass, at in outcomes(Prob(tests, conjunction(event) if event else None)):
            assert isinstance(at, Prob)
            if at.given is None:
                yield Compare("=", at, mass)
            else:
                yield Compare("=", Prob(conjunction([at.event, at.given])), product([mass, Prob(at.given)]))

    def _exclusions(self, own: Domains, domains: Domains) -> Iterator[Expr]:
        for (root, values), variable in itertools.product(self.domains.items(), own):
            others = tuple((v, symbol_for(v, domains)) for v in domains if v not in (root, variable))
            first, *rest = (Outcome(variable, (*others, (root, Const(value)))) for value in values)
            yield Compare("=", Prob(conjunction(Compare("=", first, each) for each in rest)), Const(1))

    def _independences(self, sources: Sequence[Joint], domains: Domains) -> Iterator[Expr]:
        for source in sources:
            for each in strata(source, domains) if (noise := draws(source.carrier)) else ():
                for row in assignments([outcome.variable for outcome in each.outcomes], domains):
                    cell = [(outcome, value) for outcome, (_, value) in zip(each.outcomes, row, strict=True)]
                    yield from self._masses(noise, [event_of((*cell, *each.part, *each.given))])
                if each.part and each.given:
                    yield from self._masses(noise, [event_of(each.given)])
