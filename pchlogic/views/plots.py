"""Figures, through matplotlib. None touches pyplot, so they need no screen and are safe in threads."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pchlogic.errors import InputError
from pchlogic.views import files
from pchlogic.views.presentation import Presentation, Ranges
from pchlogic.views.terminal import printable

DARK, PALE = "#1f5fa5", "#9dbfe3"
_MOST_PANELS = 60  # a taller picture passes what image viewers open


class _Displayed(Figure):
    """Shows in a notebook, where only pyplot's figures do by themselves."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png")


def figure(heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    """Panels one above the other, with their heights in inches."""
    whole = _Displayed(figsize=(7, sum(heights)), dpi=150, layout="constrained")
    panels = list(whole.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return whole, panels


def _rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def save(figure: Figure, path: str | os.PathLike[str] | None) -> Figure:
    if path is not None:
        files.write(path, _rendered(figure, files.plot_format(Path(path))))
    return figure


def bounds_figure(presentations: Sequence[Presentation]) -> Figure:
    """A panel for each bound: a band for a sweep, and bars for the rest."""
    found = [(said, block) for said in presentations for block in said.blocks if isinstance(block, Ranges)]
    if not 1 <= len(found) <= _MOST_PANELS:
        raise InputError(
            f"a plot shows from 1 to {_MOST_PANELS} bounds or sweeps, and there are {len(found)}"
        )
    whole, panels = figure([3.5 if block.parameter else 0.9 + 0.25 * len(block.ranges) for _, block in found])
    for panel, (said, block) in zip(panels, found, strict=True):
        panel.set_title(printable(said.command)[:90], parse_math=False, fontsize=9, loc="left")
        (_band if block.parameter else _bars)(panel, block)
    return whole


def _band(panel: Axes, block: Ranges) -> None:
    """Only the marked points were computed; the lines between them guide the eye."""
    rows = sorted((float(each.at or 0), *map(float, each.ends)) for each in block.ranges)
    at, lower, upper = zip(*rows, strict=True)
    panel.fill_between(at, lower, upper, color=PALE, alpha=0.6, linewidth=0)
    for end in (lower, upper):
        panel.plot(at, end, "o-", color=DARK, markersize=4)
    panel.set_xlabel(printable(block.parameter), parse_math=False)
    panel.set_ylabel("bounds")
    panel.grid(alpha=0.3)


def _bars(panel: Axes, block: Ranges) -> None:
    for row, each in enumerate(block.ranges):
        for ends, colour in ((each.ends, PALE), (each.reached, DARK)):
            if ends is not None:
                panel.plot(
                    [*map(float, ends)], [row, row], "|-", color=colour, linewidth=6, markersize=12, mew=2
                )
    panel.set_yticks(range(len(block.ranges)), [printable(r.label) for r in block.ranges], parse_math=False)
    panel.set_ylim(len(block.ranges) - 0.5, -0.5)
    panel.update_datalim([(0, 0), (1, 0)])
    panel.autoscale_view(scaley=False)
