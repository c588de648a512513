"""Results as pictures."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from fovea.errors import LibraryError
from fovea.research.evaluation.journal import Record
from fovea.research.evaluation.tables import CURVES, passkey_grid, passkey_title, passkey_verdict


def plot_passkey(reports: Sequence[Record], path: Path) -> None:
    """A heat map for each system."""
    figure = Figure((8, 3.4 * len(reports)), layout="constrained")
    colours = colormaps["RdYlBu"].with_extremes(bad="lightgrey")
    for number, report in enumerate(reports, 1):
        axes, grid = figure.add_subplot(len(reports), 1, number), passkey_grid(report)
        columns = list(grid.values())
        right = [[t.get("right", math.nan) for t in row] for row in zip(*columns, strict=True)]
        axes.imshow(right, cmap=colours, vmin=-0.25, vmax=1.25, aspect="auto")
        for x, column in enumerate(columns):
            for y, trial in enumerate(column):
                axes.text(x, y, passkey_verdict(trial), ha="center", va="center")
        axes.set_xticks(range(len(grid)), [f"{length:,}" for length in grid])
        axes.set_yticks(range(len(right)), [f"{trial['depth']}%" for trial in columns[0]])
        axes.set(xlabel="Length, tokens", ylabel="Depth")
        axes.set_title(f"{passkey_title(report)}, {report['model']}", parse_math=False)
    save(figure, path)


def plot_long_text(report: Record, path: Path) -> None:
    """A panel for each measure, and in it a line for each method."""
    figure = Figure((13, 4.2), layout="constrained")
    figure.suptitle(f"{report['book']}, {report['model']}", parse_math=False)
    for number, (title, (field, scale)) in enumerate(CURVES.items(), 1):
        axes = figure.add_subplot(1, len(CURVES), number)
        for (name, points), marker in zip(report["methods"].items(), cycle("os^vDx")):
            lengths, values = [p["length"] for p in points], [p[field] * scale for p in points]
            axes.plot(lengths, values, marker=marker, fillstyle="none", label=name)
        axes.axvline(report["context"], color="grey", linestyle=":", label="model's context")
        axes.set(title=title, xlabel="Length, tokens", yscale="log")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter("{x:,g}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    save(figure, path)


def plot_gap(report: Record, path: Path) -> None:
    figure = Figure((8.4, 3.8), layout="constrained")
    axes, ratios = figure.add_subplot(), report["ratios"]
    for (name, shares), marker in zip(report["closed"].items(), cycle("s^vox")):
        axes.plot(ratios, [100 * share for share in shares], marker=marker, label=name)
    axes.set(xscale="log", xlabel="Ratio, tokens per slot", ylabel="Loss gap closed, %")
    axes.set_xticks(ratios, list(map(str, ratios)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title(report["model"], parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    save(figure, path)


def plot_training(log: Sequence[Mapping[str, float]], path: Path) -> None:
    """The loss of each step, and beside it whatever was evaluated."""
    figure = Figure((10, 3.8), layout="constrained")
    measures = [name for name in dict.fromkeys(chain(*log)) if name not in ("step", "loss")]
    steps, losses = [line["step"] for line in log], [line["loss"] for line in log]
    axes, span = figure.add_subplot(1, 1 + bool(measures), 1), max(1, len(log) // 20)
    axes.plot(steps, losses, color="lightgrey")
    axes.plot(steps[span - 1 :], np.convolve(losses, np.ones(span) / span, "valid"))
    axes.set(title="Training loss", xlabel="Step")
    if measures:
        axes = figure.add_subplot(1, 2, 2, title="Held-out examples", xlabel="Step")
        for name in measures:
            points = [(line["step"], line[name]) for line in log if name in line]
            axes.plot(*zip(*points, strict=True), marker="o", label=name)
        axes.legend()
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise LibraryError(
            f"{path} cannot be written ({error.strerror}). Make room, and run again."
        ) from error
