"""Tune, run, measure and summarise a comparison."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, results, statistics
from ctrnn_synergies.studies.comparison import contenders, measures, tuning
from ctrnn_synergies.studies.comparison.contenders import ARMS, Design, Entry, Outcome
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.presets import make_recipe
from ctrnn_synergies.studies.recipe import merged
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.sweeps import default_folder
from ctrnn_synergies.studies.whole_call import whole_call

DEFAULT_BUDGET = 3e8
_OWN_COLUMNS = (
    "arm", "seed", "tuning", "neurons", "parameters", "success", "cost", "mutational_damage",
    "champion", "adapted_error", "adapted", "adaptation_cost",
)  # fmt: skip
_ADAPTATION_SHARE = 0.25  # of the budget


class Comparison(NamedTuple):
    runs: pd.DataFrame  # one row per arm and seed
    summary: pd.DataFrame  # one row per arm
    contrasts: pd.DataFrame  # one row per pair of arms
    folder: Path


@whole_call()
def compare(
    task: str | rollout.Task,
    *,
    seeds: int = 12,
    budget: float | None = None,
    threshold: float | None = None,
    stage_one: Sequence[str | rollout.Task] | None = None,
    stage_one_share: float = 2 / 3,
    shared_between: int = 3,
    shaping: Sequence[Mapping[str, Any]] | None = None,
    change: Mapping[str, Any] | None = None,
    tuning_seeds: int = 3,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_progress: Callable[[str, float, int], None] | None = None,
    **more_settings: Any,
) -> Comparison:
    """Evolve a task in five ways with the same sensors, size, optimiser, loss and budget.

    `budget` is each run's simulated steps; the setting `generations` gives it as that many
    generations instead. A run succeeds if its held-out error is at most `threshold`: by default
    the task's `success_threshold`. The two-stage arms spend `stage_one_share` of the
    budget on the `stage_one` tasks, and the shared one is charged a `shared_between`th of that.
    `shaping` lists the stages of easier tasks, and `change` the settings that the champions must
    then adapt to; both default to the task's own. Each search first tries three step sizes on
    `tuning_seeds` other seeds. Call it again to continue.
    """
    changes = merged(dotted(settings or {}), dotted(more_settings))
    if stage_one:
        if "attach" in changes:
            raise InputError("The modules come from `stage_one`, so `attach` would have no effect.")
        task = contenders.with_untrained_modules(task, stage_one, preset, changes)
    # `match` has an effect in the monoliths only.
    recipe = make_recipe(task, preset, {key: x for key, x in changes.items() if key != "match"})
    recipe = configure(recipe, {key: x for key, x in changes.items() if key == "match"})
    budget = contenders.budget_for(recipe, budget, "generations" in changes, DEFAULT_BUDGET)
    given = recipe.experiment.task
    if threshold is None:
        threshold = given.success_threshold
    _require_sensible(seeds, threshold, stage_one_share, shared_between, tuning_seeds)
    shaping = given.shaping_stages() if shaping is None else shaping
    change = given.changed_settings() if change is None else change
    if shaping or change:
        configure(recipe, {"stages": list(shaping), **change})
    first_stage = contenders.stage_one_recipes(recipe, stage_one, preset)
    design = Design(recipe, budget, first_stage, stage_one_share, shared_between, shaping)
    names = [arm for arm in ARMS if shaping or arm != contenders.SHAPED]
    numbers = range(recipe.seed, recipe.seed + seeds)
    terms = budget, threshold, stage_one_share, shared_between, shaping, change, tuning_seeds
    identity = [Job.of(x).file for x in (recipe, *first_stage.values())]
    identity += [repr(terms), *map(str, numbers)]
    folder = Path(out or default_folder("compare", recipe.task_name, identity))

    def complete(step: str, jobs: Sequence[Job]) -> list[results.Result]:
        batches.complete_all(jobs, folder, on_progress and functools.partial(on_progress, step))
        return [contenders.load_job(job, folder) for job in jobs]

    with study_folder(folder, "comparison.json", identity):
        tried_seeds = range(recipe.seed, recipe.seed + tuning_seeds)
        design, tries = _tune(design, names, tried_seeds, folder, complete)
        entries = [Entry(arm, n, tuning.best(tries, arm)) for arm in names for n in numbers]
        complete("stage one", [job for seed in numbers for job in design.stage_one_jobs(seed)])
        outcomes = [design.main_job(entry, folder) for entry in entries]
        finished = complete("comparing", [outcome.job for outcome in outcomes])
        table = pd.DataFrame(
            _row(*run, threshold) for run in zip(entries, outcomes, finished, strict=True)
        )
        if change:
            jobs = [contenders.adaptation(x, change, budget * _ADAPTATION_SHARE) for x in finished]
            adapted = [_adaptation(result, threshold) for result in complete("adapting", jobs)]
            table = table.join(pd.DataFrame(adapted))
        comparison = Comparison(table, _summary(table), _contrasts(table), folder)
        if is_lead():
            write_table(folder / "tuning.csv", tries)
            _write(comparison, f"{recipe.task_name}: {seeds} seeds per arm", threshold)
    table["champion"] = [str(folder / file) for file in table["champion"]]
    return comparison


def _require_sensible(
    seeds: int, threshold: float, share: float, sharers: int, tunings: int
) -> None:
    limits = {
        "seeds must be from 1 to 10,000": 1 <= seeds <= 10_000,
        "tuning_seeds must be from 0 to 100": 0 <= tunings <= 100,
        "threshold must be finite": np.isfinite(threshold),
        "stage_one_share must be between 0 and 1": 0 < share < 1,
        "shared_between must be at least 1": sharers >= 1,
    }
    if broken := [rule for rule, holds in limits.items() if not holds]:
        raise InputError(f"{broken[0]}.")


def _tune(
    design: Design,
    names: Sequence[str],
    seeds: Sequence[int],
    folder: Path,
    complete: Callable[[str, Sequence[Job]], list[results.Result]],
) -> tuple[Design, pd.DataFrame]:
    """The design with stage one's tunings, and every try."""
    first = tuning.try_all(
        list(design.stage_one),
        seeds,
        functools.partial(design.stage_one_job, is_try=True),
        functools.partial(complete, "tuning stage one"),
    )
    chosen = {name: tuning.best(first, name) for name in design.stage_one}
    design = dataclasses.replace(design, stage_one_tunings=chosen)
    complete("stage one", [job for seed in seeds for job in design.stage_one_jobs(seed)])
    final = tuning.try_all(
        names,
        seeds,
        lambda *entry: design.main_job(Entry(*entry), folder, is_try=True).job,
        functools.partial(complete, "tuning"),
    )
    return design, pd.concat([first, final], ignore_index=True)


def _row(
    entry: Entry, outcome: Outcome, result: results.Result, threshold: float
) -> dict[str, Any]:
    (succeeded, cost), scores = (
        measures.cost_to_success(result, threshold),
        batches.summary(result, _OWN_COLUMNS),
    )
    modules = result.controller.modules.values()
    return {
        "arm": entry.arm,
        "seed": entry.seed,
        "tuning": entry.tuning,
        "neurons": result.controller.neuron_count,
        "parameters": sum(module.gene_count for module in modules),
        **scores,
        "steps": round(scores["steps"] + outcome.earlier_steps),
        "success": succeeded,
        "cost": round(cost + outcome.earlier_steps),
        "mutational_damage": measures.mutational_damage(result),
        "champion": outcome.job.file,
    }


def _adaptation(result: results.Result, threshold: float) -> dict[str, Any]:
    succeeded, cost = measures.cost_to_success(result, threshold)
    error = batches.summary(result)["error"]
    return {"adapted_error": error, "adapted": succeeded, "adaptation_cost": round(cost)}


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    def with_interval(name: str, estimate: statistics.Estimate) -> dict[str, float]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, estimate), strict=True))

    rows = []
    for arm, group in table.groupby("arm", sort=False):
        row = {"arm": arm, **with_interval("error", statistics.interquartile_mean(group["error"]))}
        row |= with_interval("success_rate", statistics.success_rate(group["success"]))
        row["expected_cost"] = statistics.expected_cost(group["cost"], group["success"])
        for name in ("mutational_damage", "adapted_error"):
            if name in group:
                row |= with_interval(name, statistics.interquartile_mean(group[name]))
        if "adapted" in group:
            cost = statistics.expected_cost(group["adaptation_cost"], group["adapted"])
            row["expected_adaptation_cost"] = cost
        rows.append(row)
    return pd.DataFrame(rows)


def _contrasts(table: pd.DataFrame) -> pd.DataFrame:
    errors = dict(iter(table.groupby("arm", sort=False)["error"]))
    rows = [
        (a, b, *statistics.contrast(errors[a], errors[b]))
        for a, b in itertools.combinations(errors, 2)
    ]
    contrasts = pd.DataFrame(rows, columns=["arm", "other", "chance_arm_is_better", "p"])
    return contrasts.assign(p_holm=statistics.holm(contrasts["p"].tolist()))


def _write(comparison: Comparison, title: str, threshold: float) -> None:
    from ctrnn_synergies.plots import figures, studies  # matplotlib is slow to import

    table, summary, contrasts, folder = comparison
    for name, content in (("results", table), ("summary", summary), ("contrasts", contrasts)):
        write_table(folder / f"{name}.csv", content)
    groups = dict(iter(table.groupby("arm", sort=False)))
    errors = {arm: group["error"] for arm, group in groups.items()}
    chances = {
        arm: statistics.cost_distribution(x["cost"], x["success"]) for arm, x in groups.items()
    }
    figures.save(studies.comparison(title, errors, threshold, chances), folder / "comparison.png")
