"""Reuse: what each of a series of tasks costs, and how much of the earlier ones is lost."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, describe, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, statistics
from ctrnn_synergies.studies.comparison import arms, budgets, measures, preparation, tuning
from ctrnn_synergies.studies.comparison import stage_one as first_stage
from ctrnn_synergies.studies.comparison.design import Design, Entry, adaptation
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.presets import preset_or
from ctrnn_synergies.studies.progress import shows_progress
from ctrnn_synergies.studies.recipe import merged
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.sweeps import default_folder
from ctrnn_synergies.studies.whole_call import whole_call

# For each architecture, one arm trains the same network on, and the other adds a new one.
_NAMES = {
    arms.SHARED.name: ("modules, one coordinator", "modules, a coordinator each"),
    arms.MONOLITHIC.name: ("one monolith", "a monolith each"),
}
_MOST_LESSONS, _VALIDATIONS = 100, 100


class Series(NamedTuple):
    runs: pd.DataFrame  # one row per arm, seed and lesson
    summary: pd.DataFrame  # one row per arm and lesson
    folder: Path


@shows_progress("runs", lambda step, done, total: (done, total, step))
@whole_call()
def compare_series(
    task: str | rollout.Task,
    lessons: Sequence[Mapping[str, Any]] | None = None,
    *,
    seeds: int = 12,
    budget: float | None = None,
    threshold: float | None = None,
    stage_one: Sequence[first_stage.First] | None = None,
    stage_one_share: float = 2 / 3,
    tuning_seeds: int = 2,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_progress: preparation.OnProgress | None = None,
    **more_settings: Any,
) -> Series:
    """Teach modules and monoliths one lesson after another, and test the earlier ones at the end.

    Each of `lessons` is a change of the task's settings, and they default to the task's own.
    `budget` is the simulated steps for each lesson. Modules spend `stage_one_share` of the whole
    series' steps on stage one. `seeds`, `threshold`, `stage_one`, `tuning_seeds`, `preset`,
    `settings`, `out` and `on_progress` are as in `compare`.

    Call it again to continue.
    """
    changes = merged(dotted(settings or {}), dotted(more_settings))
    preset = preset_or(task, "series", preset)
    recipe, firsts = preparation.modular_recipe(task, stage_one, preset, changes)
    given = recipe.experiment.task
    lessons = [dotted(x) for x in (given.lessons() if lessons is None else lessons)]
    if not 2 <= len(lessons) <= _MOST_LESSONS:
        raise InputError(
            f"A series needs 2 to {_MOST_LESSONS} lessons. Give `lessons`, or give the task a "
            "method of that name."
        )
    # Each lesson states every key, so that it undoes the ones before it.
    stated = [describe(configure(given, lesson)) for lesson in lessons]
    lessons = [{key: x[key] for lesson in lessons for key in lesson} for x in stated]
    budget = budgets.budget_for(recipe, budget, by_generations="generations" in changes)
    threshold = given.success_threshold if threshold is None else threshold
    preparation.require_sensible(seeds, threshold, stage_one_share, len(lessons), tuning_seeds)
    recipe, both = (
        budgets.validating_within(recipe, budget / _VALIDATIONS),
        [arms.SHARED, arms.MONOLITHIC],
    )
    recipes = [preparation.recipes_by_arm(both, configure(recipe, x), ()) for x in lessons]
    for name in _NAMES:
        _require_one_shape([x[name].experiment.task for x in recipes])
    share = stage_one_share * len(lessons)
    design = Design(recipes[0], budget, firsts, share, len(lessons), [*changes])
    numbers = range(recipe.seed, recipe.seed + seeds)
    identity = [Job.of(x).file for x in (recipe, *firsts.values())]
    identity += [repr((lessons, budget, threshold, stage_one_share, tuning_seeds, numbers))]
    folder = Path(out or default_folder("series", recipe.task_name, identity))
    complete, rows = preparation.completer(folder, on_progress), list[dict[str, Any]]()
    with study_folder(folder, "comparison.json", identity):
        design, tries = preparation.tune(design, both, recipe.seed, tuning_seeds, folder, complete)
        complete("stage one", [job for seed in numbers for job in design.stage_one_jobs(seed)])
        designs = [dataclasses.replace(design, recipes=x) for x in recipes]
        for arm in both:
            entries = [Entry(arm, seed, tuning.best(tries, arm.search)) for seed in numbers]
            rows += _rows_of(entries, designs, lessons, threshold, folder, complete)
        table = pd.DataFrame(rows)
        series = Series(table, _summary(table), folder)
        if is_lead():
            _write(series, tries, f"{recipe.task_name}: {seeds} seeds per arm", threshold)
    return series


def _require_one_shape(tasks: Sequence[rollout.Task]) -> None:
    if len({tuple(m.wiring for m in x.controller.modules.values()) for x in tasks}) > 1:
        raise InputError("One network must learn every lesson, so none may change the wiring.")


def _rows_of(
    entries: Sequence[Entry],
    designs: Sequence[Design],
    lessons: Sequence[Mapping[str, Any]],
    threshold: float,
    folder: Path,
    complete: preparation.Complete,
) -> Iterator[dict[str, Any]]:
    """Run both arms of one architecture, which share their first lesson."""
    outcomes = [[design.main_job(entry, folder) for entry in entries] for design in designs]
    afresh = [complete(f"lesson {n}", [x.job for x in row]) for n, row in enumerate(outcomes, 1)]
    charges = [outcome.earlier_steps for outcome in outcomes[0]]
    steps = [designs[0].budget - charge for charge in charges]
    carried = [afresh[0]]
    for number in range(1, len(lessons)):
        jobs = [adaptation(x, lessons[number], n) for x, n in zip(carried[-1], steps, strict=True)]
        carried.append(complete(f"lesson {number + 1}, carried on", jobs))
    for name, by_lesson in zip(_NAMES[entries[0].arm.name], (carried, afresh), strict=True):
        for number, place in np.ndindex(len(lessons), len(entries)):
            result, last = by_lesson[number][place], carried[-1][place]
            succeeded, cost = measures.cost_to_success(result, threshold)
            error = final = batches.summary(result)["error"]
            if by_lesson is carried and result is not last:
                final = batches.held_out(result.task, last.controller)["error"]
            yield {
                "arm": name,
                "seed": entries[place].seed,
                "lesson": number + 1,
                "error": error,
                "success": succeeded,
                "cost": round(cost + charges[place] * len(lessons) * (number == 0)),
                "final_error": final,
                "kept": bool(final <= threshold),
                "parameters": _parameters(result, 1 if by_lesson is carried else number + 1),
            }


def _parameters(result: Result, copies: int) -> int:
    """Of the whole controller, with so many copies of the part that evolves."""
    evolved = sum(module.gene_count for module in result.evolved_modules.values())
    return arms.parameter_count(result.controller) + (copies - 1) * evolved


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (arm, lesson), group in table.groupby(["arm", "lesson"], sort=False):
        row = {"arm": arm, "lesson": lesson, "parameters": group["parameters"].iloc[0]}
        for name in ("cost", "error", "final_error"):
            row |= (estimate := statistics.median(group[name])).columns(name)
        rates = {"success_rate": group["success"].mean(), "kept_rate": group["kept"].mean()}
        rows.append(row | rates | {"interval": estimate.interval})
    return pd.DataFrame(rows)


def _write(series: Series, tries: pd.DataFrame, title: str, threshold: float) -> None:
    from ctrnn_synergies.plots import figures, studies  # matplotlib is slow to import

    for name, table in {"results": series.runs, "summary": series.summary, "tuning": tries}.items():
        write_table(series.folder / f"{name}.csv", table)
    figures.save(studies.series(title, series.summary, threshold), series.folder / "series.png")
