"""`discover by pc`, `fci`, `ges` or `lingam`: the searches of causal-learn (Zheng and others 2024).

The marks that a search finds in a sample may belong to no diagram. They are then mended, so that the
answer can always be pasted.
"""

import contextlib
import io
import itertools
import warnings
from dataclasses import replace

import numpy as np

from pchlogic.engines.samples.extras import library
from pchlogic.engines.samples.records import Floats, Sample
from pchlogic.errors import InputError
from pchlogic.graphs.equivalence import cpdag
from pchlogic.graphs.marks import separations_of
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Outcome

_CATEGORIES = 10  # with more values a number is a measurement
_NUMBERS = 30_000_000  # in the matrix of records
_TAIL, _HEAD, _CIRCLE = -1, 1, 2  # the entry [a, b] is the mark at a
_PREMISES = {
    "pc": "PC assumes faithfulness and no hidden confounding (`assume markovian`)",
    "fci": "FCI assumes faithfulness, and allows hidden confounding",
    "ges": "GES assumes faithfulness and no hidden confounding (`assume markovian`)",
    "lingam": "LiNGAM assumes linear mechanisms, noise that is not normal, and no hidden confounding",
}


def discovered(sample: Sample, method: str) -> tuple[Diagram, list[str]]:
    """With remarks on what it rests on."""
    nodes = tuple(name for name in sample.domains if name in sample.head.outcomes)
    is_measured = method == "lingam" or any(
        len(sample.domains[name]) > _CATEGORIES and not _is_named(sample, name) for name in nodes
    )
    budget.fit(int(sample.weights.sum()) * len(nodes), _NUMBERS, "values in records")
    columns = [_column(sample, name, is_measured) for name in nodes]
    records = np.repeat(np.array(columns).T, np.rint(sample.weights).astype(int), axis=0)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            marks = _searched(method, records, is_measured)
    except InputError:
        raise
    except (ValueError, AssertionError) as cause:
        raise budget.GaveUp(f"causal-learn could not search these records: {cause}") from None
    how = "partial correlations at the 5% level" if is_measured else "chi-square tests at the 5% level"
    how = {"ges": "the Gaussian BIC" if is_measured else "the BDeu score", "lingam": "DirectLiNGAM"}.get(
        method, how
    )
    remarks = [f"{_PREMISES[method]}. This is a guess from the sample, by {how} in causal-learn."]

    def edges(tail: int, head: int) -> tuple[Edge, ...]:
        pairs = (itertools.combinations if tail == head else itertools.permutations)(range(len(nodes)), 2)
        return tuple((nodes[a], nodes[b]) for a, b in pairs if (marks[a, b], marks[b, a]) == (tail, head))

    arrows, arcs, undirected = edges(_TAIL, _HEAD), edges(_HEAD, _HEAD), edges(_TAIL, _TAIL)
    if method == "lingam":
        coarse = [name_text(name) for name in nodes if len(sample.domains[name]) <= _CATEGORIES]
        doubt = f"A variable of few values seldom fits that, so doubt the arrows at {', '.join(coarse)}."
        return Diagram(nodes, arrows), remarks + [doubt] * bool(coarse)
    if method == "fci":
        arrows, loose = arrows + edges(_TAIL, _CIRCLE), undirected + edges(_CIRCLE, _CIRCLE)
        pattern = Pattern(nodes, arrows, arcs, kind="pag", partial=edges(_CIRCLE, _HEAD), nondirected=loose)
    else:
        pattern = Pattern(nodes, arrows, kind="pdag", undirected=undirected + arcs)
    try:
        separations_of(pattern)
    except InputError:
        pattern = mended(pattern)
        remarks.append("No diagram has all the marks that were found, so some edges were directed at will.")
    if not pattern.edges:
        remarks.append("No two variables were seen to depend on each other, but they may depend as a whole.")
    is_plain = not pattern.edges or (pattern.kind == "pdag" and not pattern.is_open)
    return Diagram(nodes, pattern.arrows) if is_plain else pattern, remarks


def mended(pattern: Pattern) -> Pattern:
    """The class of a diagram with the same adjacencies, and the arrows that close no cycle."""
    arrows: list[Edge] = []
    for a, b in (*pattern.arrows, *pattern.partial, *pattern.undirected, *pattern.nondirected):
        closes = a in reach([b], Diagram(pattern.nodes, tuple(arrows)).children.__getitem__)
        arrows.append((b, a) if closes else (a, b))
    if pattern.kind == "pag":
        return Pattern(pattern.nodes, tuple(arrows), pattern.arcs)
    directed, undirected = cpdag(Diagram(pattern.nodes, tuple(arrows)))
    return replace(pattern, arrows=directed.arrows, undirected=undirected)


def _is_named(sample: Sample, name: str) -> bool:
    return any(isinstance(value, str) for value in sample.domains[name])


def _column(sample: Sample, name: str, is_measured: bool) -> Floats:
    present, codes = np.unique(sample.codes[name], return_inverse=True)
    if len(present) < 2:
        raise InputError(f"{name_text(name)} has one value in the sample, so leave it out of the table")
    if is_measured and _is_named(sample, name) and len(present) > 2:
        raise InputError(
            f"this search needs numbers, and {name_text(name)} has named values; "
            f"give it numbers, or else no variable more than {_CATEGORIES} values"
        )
    return (
        sample.values(Outcome(name)) if is_measured and not _is_named(sample, name) else codes.astype(float)
    )


def _searched(method: str, records: Floats, is_measured: bool) -> Floats:
    paths = {"pc": "ConstraintBased.PC", "fci": "ConstraintBased.FCI", "ges": "ScoreBased.GES"}
    module = library(
        f"causallearn.search.{paths.get(method, 'FCMBased.lingam')}", "causal-learn", "discovery"
    )
    test = "fisherz" if is_measured else "chisq"
    if method == "pc":
        graph = module.pc(records, indep_test=test, show_progress=False).G
    elif method == "fci":
        graph = module.fci(records, test, show_progress=False)[0]
    elif method == "ges":
        graph = module.ges(records, "local_score_BIC" if is_measured else "local_score_BDeu")["G"]
    else:
        into = module.DirectLiNGAM().fit(records).adjacency_matrix_ != 0
        return np.array(_HEAD * into + _TAIL * into.T, float)
    return np.array(graph.graph, float)
