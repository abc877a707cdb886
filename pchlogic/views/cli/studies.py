"""The commands that use every core: `cht` and `search`."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pchlogic import limits
from pchlogic.kernel import budget
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import Status
from pchlogic.views.cli import console, flags
from pchlogic.views.presentation import present


def _supports(_context: click.Context, _option: click.Parameter, written: str | None) -> Sequence[int | None]:
    if written is None:
        return [None]
    ends = re.fullmatch(r"(\d{1,9})(?:\.\.(\d{1,9}))?", written)
    supports = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else ()
    if not 1 <= len(supports) <= limits.SWEEP_VALUES:
        raise click.BadParameter(
            f"it is a number, or a range such as 1..5 of at most {limits.SWEEP_VALUES:,}"
        )
    return supports


@click.command(params=[flags.THEORY[0], flags.JSON, flags.PLOT, flags.TIMEOUT, *flags.WORKERS])
@click.option("--variables", type=int, metavar="N", help="The number of variables.")
@click.option("--values", type=int, default=2, show_default=True, metavar="K", help="Values for each.")
@click.option("--samples", type=int, default=1000, show_default=True, metavar="S", help="Models to draw.")
@click.option("--support", callback=_supports, metavar="R", help="Only R response types; 1..5 tries each.")
@click.option("--family", type=click.Choice(["simplex", "chain"]), help="The simplex, if it can be listed.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="I", help="Fixes the result.")
@click.option("--widths", is_flag=True, help="Also the range that L2 leaves to a counterfactual.")
def cht(
    variables: int | None,
    graph: Sequence[str],
    values: int,
    support: Sequence[int | None],
    family: Any,
    as_json: bool,
    plot: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **settings: Any,
) -> Status:
    """Sample models, and count those whose layers collapse."""
    from pchlogic.questions.studies.census import census
    from pchlogic.questions.studies.parallel import Workers
    from pchlogic.questions.studies.sampling import prior_for
    from pchlogic.views import studies

    priors = [prior_for(variables, values, each, family, graph) for each in support]
    censuses, status = [], Status.OK
    try:
        with console.progress_bar() as progress:
            workers = Workers(jobs=jobs, scheduler=scheduler, progress=progress)
            for prior in priors:
                censuses.append(census(prior, workers=workers, **settings))
    except budget.Interrupted as stop:
        censuses.append(stop.finished)
        status = Status.INTERRUPTED
    if not as_json:
        console.say("\n\n".join(console.terminal().text(studies.census_blocks(each)) for each in censuses))
    if plot is not None and (drawn := [each for each in censuses if each.samples]):
        from pchlogic.views import plots

        plots.save(studies.census_figure(drawn), plot)
    if as_json:
        records = list(map(studies.census_record, censuses))
        console.say(json.dumps(records[0] if len(priors) == 1 else {"results": records}))
    return status


@click.command(
    params=[flags.ASSUME, *flags.DECLARE, flags.VALUES, flags.JSON, flags.TIMEOUT, *flags.WORKERS],
    context_settings=flags.TAKES_A_FORMULA,
)
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@click.option("--nodes", type=int, required=True, metavar="N", help="The named variables and further ones.")
@click.option("--confounding/--no-confounding", default=True, help="Whether diagrams may have <->.")
@click.option("--max-edges", type=click.IntRange(min=0), metavar="E", help="Only diagrams this sparse.")
@click.option("--require", multiple=True, metavar="EDGES", help="Edges that every diagram has.")
@click.option("--forbid", multiple=True, metavar="EDGES", help="Edges that no diagram has.")
@click.option("--all", "everything", is_flag=True, help="List every diagram on which it holds.")
def search(
    words: Sequence[str],
    nodes: int,
    assume: Sequence[str],
    var: Sequence[str],
    declare: Sequence[str],
    values: int | None,
    require: Sequence[str],
    forbid: Sequence[str],
    everything: bool,
    as_json: bool,
    timeout: float,
    jobs: int | None,
    scheduler: str | None,
    **settings: Any,
) -> Status:
    """Put one question to every diagram on N nodes.

    QUESTION is a formula to check, or a command such as 'identify P(y | do(x))'. The exit status is 0 once
    every diagram is decided, whichever way.
    """
    from pchlogic.questions.studies.parallel import Workers
    from pchlogic.questions.studies.survey import conjecture, search
    from pchlogic.views import studies

    declared = flags.declarations(var, settings.pop("treatment"), declare)
    asked = conjecture(flags.question_text(words), nodes, assume, declared, values, require, forbid)
    try:
        with console.progress_bar() as progress:
            workers = Workers(jobs=jobs, scheduler=scheduler, progress=progress)
            survey = search(asked, options=Options(timeout=timeout), workers=workers, **settings)
        status = Status.UNKNOWN if survey.where("unknown") else Status.OK
    except budget.Interrupted as stop:
        survey, status = stop.finished, Status.INTERRUPTED
    if as_json:
        console.say(json.dumps(studies.survey_record(survey)))
        return status
    console.say(console.terminal().text(studies.survey_blocks(survey, everything=everything)))
    if survey.failure is not None:
        console.say(f"\nOn the first of these:\n{console.terminal().presentation(present(survey.failure))}")
    return status


COMMANDS = [cht, search]
