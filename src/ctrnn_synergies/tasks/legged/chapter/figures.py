"""The counterparts of the chapter's figures, and the course of specialisation."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ctrnn_synergies.configuration import configure
from ctrnn_synergies.plots.figures import new_figure
from ctrnn_synergies.studies import results
from ctrnn_synergies.tasks.legged import plots
from ctrnn_synergies.tasks.legged import scores as fetch_scores
from ctrnn_synergies.tasks.legged.chapter.cells import SCHEDULE_STUDIES, SCHEDULES

_WALKED = 3.0  # metres, from which on a run counts as having a gait


def all_figures(
    table: pd.DataFrame, summary: pd.DataFrame, folder: Path
) -> Iterator[tuple[str, Figure]]:
    runs, cells = (dict(iter(x.groupby("study"))) for x in (table, summary))
    both = ("trained_distance", "confirmed_distance")
    for study in (x for x in SCHEDULE_STUDIES if x in runs):
        on_t, ending = runs[study].query("condition == 'T'"), "-turning" * (study == "turning")
        best = on_t.sort_values(["generalisation", "confirmed_distance"])["champion"].iloc[-1]
        yield f"figure-5.2{ending}", _maps(results.load(folder / best))
        yield f"figure-5.3{ending}", _bars("Schedules", cells[study], (*both, "generalisation"))
    if "regimes" in runs:
        yield "figure-5.5", _specialisation(runs["regimes"], folder)
        yield "regimes", _bars("The hexapod's regimes", cells["regimes"], both)
    if "sensors" in runs:
        yield "sensors", _bars("The hexapod's sensors", cells["sensors"], both)
    if "locomotion" in runs:
        yield "figure-5.6", _bars("Locomotion alone, by sensors", cells["locomotion"], ["metres"])


def _maps(result: results.Result) -> Figure:
    task: Any = result.task
    champions, maps = list(result.champions().items()), {}
    for place in np.linspace(0, len(champions) - 1, 4).round().astype(int):
        generation, champion = champions[place]
        scores = fetch_scores.report(task, champion, screen=True)
        reached = result.history["shaped.trials.distance"].iloc[generation - 1]
        label = f"generation {generation}, at {reached:.2f} m: {scores['generalisation']:.1%}"
        maps[label] = scores["map"]
    courses = {x: fetch_scores.course(configure(task, {"trials.schedule": x})) for x in SCHEDULES}
    return plots.generalisation_maps(f"The best run on T ({task.body.robot})", maps, courses)


def _bars(title: str, cells: pd.DataFrame, measures: Sequence[str]) -> Figure:
    figure = new_figure(f"{title}: means and ranges", 1 + 4.2 * len(measures), 3.8)
    robots = dict(iter(cells.groupby("robot", sort=False)))
    for axes, name in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True
    ):
        width = 0.8 / len(robots)
        for number, (robot, rows) in enumerate(robots.items()):
            errors = np.nan_to_num(abs(rows[[f"{name}_low", f"{name}_high"]].T - rows[name]))
            places = np.arange(len(rows)) + (number + 0.5) * width - 0.4
            axes.bar(places, rows[name], width, yerr=errors, label=robot)
        labels = [x.replace(": ", ":\n").replace(" 2 m", "\n2 m") for x in rows["condition"]]
        axes.set_xticks(range(len(rows)), labels, fontsize="small")
        axes.set_ylabel(name.replace("_", " "))
    axes.legend(frameon=False)
    return figure


def _specialisation(runs: pd.DataFrame, folder: Path) -> Figure:
    figure = new_figure("Specialisation: the share of the approach with both front feet up", 11, 4)
    histogram, courses = figure.subplots(1, 2)
    regimes = dict(iter(runs.groupby("condition", sort=False)))
    walkers = [x[x["confirmed_distance"] >= _WALKED] for x in regimes.values()]
    shares = [x["specialisation"].astype(float) for x in walkers]
    histogram.hist(shares, np.linspace(0, 1, 6), label=list(regimes))
    histogram.set(xlabel="specialisation", ylabel=f"runs confirmed at {_WALKED:g} m or more")
    histogram.legend(frameon=False, fontsize="small")
    for number, group in enumerate(walkers):
        for file in group["champion"]:
            history = results.load(folder / file).history
            course = history["specialisation"].rolling(20, min_periods=1).mean()
            courses.plot(history["generation"], course, color=f"C{number}", linewidth=0.8)
    courses.set(xlabel="generation", ylabel="specialisation of each such run's parent")
    return figure
