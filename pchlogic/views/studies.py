"""What is said about a study of many models or many diagrams: as blocks, as plain data and as a figure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from pchlogic.documents.writer import command_text, diagram_text
from pchlogic.kernel.diagram import Diagram
from pchlogic.questions.studies.census import Census
from pchlogic.questions.studies.sampling import binomial_interval
from pchlogic.questions.studies.survey import Survey
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import text
from pchlogic.views.presentation import Block, Grid, Items
from pchlogic.views.records import Record, domains_record, result_record
from pchlogic.views.wording import domains_text, numeral

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_QUANTILES = {"least": 0, "lower quartile": 1, "median": 2, "upper quartile": 3, "most": 4}
_LISTED = 20
_OF_A_THEOREM = ("question", "verdict", "evidence")


def census_blocks(census: Census) -> Iterator[Block]:
    part = "" if census.samples == census.requested else f" (of {census.requested:,}: interrupted)"
    yield (f"{counted(census.samples, 'model')}{part}, from seed {census.seed}: {census.prior.description}.",)
    if not census.samples:
        return
    rows = []
    for name, hits in _collapses(census).items():
        low, high = _intervals(census)[name]
        cells = (
            name.replace("_", " "),
            f"{hits:,}",
            f"{hits / census.samples:.4f}",
            f"[{low:.4f}, {high:.4f}]",
        )
        rows.append(tuple((cell,) for cell in cells))
    yield Grid((("collapse",), ("models",), ("rate",), ("95% interval (Clopper-Pearson)",)), tuple(rows))
    for name, count in zip(_collapses(census), census.undecided, strict=True):
        if count:
            yield (
                f"{name.replace('_', ' ')} is undecided in {counted(count, 'model')}; its interval is wider.",
            )
    if (theorem := census.theorem) is not None and theorem.answer.verdict != "unknown":
        line = f"`{command_text(theorem.question.command)}` is {theorem.answer.verdict}"
        checked = theorem.answer.evidence in ("certificate", "witness")
        yield (f"Without sampling: {line}{', and the kernel has checked that' * checked}.",)
    if census.counterfactual is not None:
        missing = census.widths.count(None)
        yield ("The width of the range that L2 leaves to ", census.counterfactual, ":")
        if quantiles := _quantiles(census):
            yield Grid(
                tuple((name,) for name in quantiles), (tuple((numeral(q),) for q in quantiles.values()),)
            )
        if missing:
            yield (f"Left out: {counted(missing, 'model')} whose sharp bounds were not found.",)


def census_record(census: Census) -> Record:
    prior, hits = census.prior, _collapses(census)
    record: Record = {
        "samples": census.samples,
        "collapses": hits,
        "intervals": {name: list(ends) for name, ends in _intervals(census).items()},
        "undecided": dict(zip(hits, census.undecided, strict=True)),
        "law": prior.description,
        **vars(prior),
        "graph": prior.graph and diagram_text(prior.graph).removeprefix("graph "),
        "seed": census.seed,
        "theorem": census.theorem
        and {k: v for k, v in result_record(census.theorem).items() if k in _OF_A_THEOREM},
    }
    if census.counterfactual is not None:
        record["term"] = text(census.counterfactual)
        record["widths"] = [None if width is None else str(width) for width in census.widths]
    return record | ({} if census.samples == census.requested else {"interrupted": True})


def census_figure(censuses: Sequence[Census]) -> Figure:
    """The rates with their intervals, for each support, and below them the widths if there are any."""
    from pchlogic.views import plots

    measured = [census for census in censuses if _found(census)]
    whole, (rates, *rest) = plots.figure([3.5] * (2 if measured else 1))
    for shift, name in ((-0.08, "L2_to_L1"), (0.08, "L3_to_L2")):
        points = [(_collapses(each)[name] / each.samples, *_intervals(each)[name]) for each in censuses]
        errors = [
            [max(0, rate - low) for rate, low, _ in points],
            [max(0, high - rate) for rate, _, high in points],
        ]
        places = [place + shift for place in range(len(points))]
        rates.errorbar(
            places, [p[0] for p in points], errors, fmt="o", capsize=4, label=name.replace("_", " ")
        )
    rates.set_xticks(range(len(censuses)), [str(census.prior.support or "all") for census in censuses])
    rates.set(xlim=(-0.5, len(censuses) - 0.5), ylim=(-0.05, 1.05))
    rates.set(xlabel="response types of positive mass", ylabel="share that collapses, with 95% interval")
    prior = censuses[0].prior
    rates.set_title(
        f"{counted(prior.variables, 'variable')} with {prior.values} values, {prior.family} family"
    )
    rates.legend(frameon=False)
    for panel in rest:
        labels = [f"{census.prior.support or 'all'} types" for census in measured]
        panel.hist(
            [list(map(float, _found(census))) for census in measured], bins=25, range=(0, 1), label=labels
        )
        assert measured[0].counterfactual is not None
        panel.set(
            xlabel=f"width of the range that L2 leaves to {text(measured[0].counterfactual)}", ylabel="models"
        )
        panel.legend(frameon=False)
    return whole


def _collapses(census: Census) -> dict[str, int]:
    return {"L2_to_L1": census.l2_to_l1, "L3_to_L2": census.l3_to_l2}


def _intervals(census: Census) -> dict[str, tuple[float, float]]:
    return {
        name: (binomial_interval(hits, census.samples)[0], binomial_interval(hits + left, census.samples)[1])
        for (name, hits), left in zip(_collapses(census).items(), census.undecided, strict=True)
    }


def _found(census: Census) -> list[Fraction]:
    return sorted(width for width in census.widths if width is not None)


def _quantiles(census: Census) -> dict[str, Fraction]:
    widths = _found(census)
    return {name: widths[(len(widths) - 1) * quarter // 4] for name, quarter in _QUANTILES.items() if widths}


def survey_blocks(survey: Survey, *, everything: bool = False) -> Iterator[Block]:
    def listed(title: str, diagrams: Sequence[Diagram]) -> Iterator[Block]:
        shown = diagrams if everything else diagrams[:_LISTED]
        more = [(f"and {len(diagrams) - len(shown):,} more",)] if len(shown) < len(diagrams) else []
        if diagrams:
            yield Items(title, (*((diagram_text(diagram),) for diagram in shown), *more))

    question, done = survey.question, len(survey.trials)
    part = "" if done == survey.total else f" (of {survey.total:,}: interrupted)"
    tally = ", ".join(
        f"{verdict} on {n:,}" for verdict, n in Counter(t.verdict for t in survey.trials).items()
    )
    yield (command_text(question.command),)
    domains = domains_text(question.theory.domains)
    yield (f"{counted(done, 'diagram')}{part}, up to symmetry, for {domains}: {tally}.",)
    if everything:
        yield from listed("It holds on:", survey.where("holds"))
    else:
        yield from listed("The largest on which it holds:", survey.largest_holding)
    yield from listed("It is unknown on:", survey.where("unknown"))
    yield from listed("The smallest on which it fails:", survey.smallest_failing)


def survey_record(survey: Survey) -> Record:
    def graphs(diagrams: Sequence[Diagram]) -> list[str]:
        return [diagram_text(diagram).removeprefix("graph ") for diagram in diagrams]

    return {
        "question": command_text(survey.question.command),
        "domains": domains_record(survey.question.theory.domains),
        "diagrams": len(survey.trials),
        **{
            standing: graphs(survey.where(standing))
            for standing in ("holds", "fails", "inconsistent", "unknown")
        },
        "largest_holding": graphs(survey.largest_holding),
        "smallest_failing": graphs(survey.smallest_failing),
        "failure": None if survey.failure is None else result_record(survey.failure),
        **({} if len(survey.trials) == survey.total else {"interrupted": True}),
    }
