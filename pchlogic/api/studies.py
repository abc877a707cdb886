"""`cht` and `search` from Python. On Ctrl-C, `Interrupted.finished` holds the study so far."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pchlogic.api import statements
from pchlogic.api.objects import Model
from pchlogic.kernel import budget
from pchlogic.questions.answers import Options
from pchlogic.questions.studies import census, sampling
from pchlogic.questions.studies import survey as searching
from pchlogic.questions.studies.parallel import Workers
from pchlogic.views import page, studies
from pchlogic.views.terminal import Terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Study = TypeVar("Study")


class Census(census.Census):
    def model(self, index: int) -> Model:
        """The sample of this number, drawn again."""
        return Model.of(sampling.drawn_model(self.prior, self.seed, index))

    def to_dict(self) -> dict[str, Any]:
        return studies.census_record(self)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        from pchlogic.views import plots

        return plots.save(studies.census_figure([self]), path)

    def __repr__(self) -> str:
        return Terminal().text(studies.census_blocks(self))

    def _repr_html_(self) -> str:
        return page.fragment("".join(map(page.block_html, studies.census_blocks(self))))


class Survey(searching.Survey):
    def to_dict(self) -> dict[str, Any]:
        return studies.survey_record(self)

    def __repr__(self) -> str:
        return Terminal().text(studies.survey_blocks(self))

    def _repr_html_(self) -> str:
        pictures = map(page.diagram_html, self.smallest_failing[:1])
        return page.fragment("".join([*map(page.block_html, studies.survey_blocks(self)), *pictures]))


def cht(
    variables: int | None = None,
    *,
    graph: statements.Edges = (),
    values: int = 2,
    samples: int = 1000,
    support: int | None = None,
    family: sampling.Family | None = None,
    seed: int = 0,
    widths: bool = False,
    timeout: float = Options.timeout,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Census:
    """Sample models, and count those whose layers collapse."""
    prior = sampling.prior_for(variables, values, support, family, statements.graph_texts(graph))
    workers = Workers(jobs=jobs, scheduler=scheduler, progress=progress)
    return _as(
        Census,
        lambda: census.census(
            prior, samples=samples, seed=seed, widths=widths, timeout=timeout, workers=workers
        ),
    )


def search(
    question: str,
    *,
    nodes: int,
    variables: statements.Variables = (),
    assume: statements.Texts = (),
    declare: statements.Texts = (),
    values: int | None = None,
    confounding: bool = True,
    max_edges: int | None = None,
    require: statements.Edges = (),
    forbid: statements.Edges = (),
    timeout: float = Options.timeout,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Survey:
    """Put a formula, or a command such as `identify P(y | do(x))`, to every diagram on so many nodes."""
    declared = [*statements.var_statements(variables)[0], *statements.texts(declare)]
    edges = map(statements.graph_texts, (require, forbid))
    conjecture = searching.conjecture(question, nodes, statements.texts(assume), declared, values, *edges)
    workers = Workers(jobs=jobs, scheduler=scheduler, progress=progress)
    options = Options(timeout=timeout)
    return _as(
        Survey,
        lambda: searching.search(
            conjecture,
            confounding=confounding,
            max_edges=max_edges,
            options=options,
            workers=workers,
        ),
    )


def _as(kind: type[Study], study: Callable[[], object]) -> Study:
    try:
        return kind(**vars(study()))
    except budget.Interrupted as stop:
        raise budget.Interrupted(kind(**vars(stop.finished))) from None
