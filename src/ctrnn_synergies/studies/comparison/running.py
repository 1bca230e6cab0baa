"""Run and measure a comparison on one task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, dotted
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import batches, results
from ctrnn_synergies.studies.comparison import arms as all_arms
from ctrnn_synergies.studies.comparison import (
    budgets,
    curves,
    measures,
    preparation,
    report,
    tuning,
)
from ctrnn_synergies.studies.comparison.design import (
    Design,
    Entry,
    Outcome,
    adaptation,
)
from ctrnn_synergies.studies.comparison.report import Comparison
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.progress import shows_progress
from ctrnn_synergies.studies.recipe import Recipe, merged
from ctrnn_synergies.studies.study_folder import is_lead, study_folder
from ctrnn_synergies.studies.sweeps import default_folder
from ctrnn_synergies.studies.whole_call import whole_call

_OWN_COLUMNS = (
    "arm", "seed", "tuning", "neurons", "parameters", "success", "cost", "mutational_damage",
    "champion", "adapted_error", "adapted", "adaptation_cost",
)  # fmt: skip
_ADAPTATION_SHARE = 0.25  # of the budget


@shows_progress("runs", lambda step, done, total: (done, total, step))
@whole_call()
def compare(
    task: str | rollout.Task,
    *,
    seeds: int = 12,
    budget: float | None = None,
    threshold: float | None = None,
    arms: Sequence[str] | None = None,
    stage_one: Sequence[str | rollout.Task | Recipe] | None = None,
    stage_one_share: float = 2 / 3,
    shared_between: int = 3,
    shaping: Sequence[Mapping[str, Any]] | None = None,
    change: Mapping[str, Any] | None = None,
    tuning_seeds: int = 2,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    on_progress: preparation.OnProgress | None = None,
    **more_settings: Any,
) -> Comparison:
    """Evolve a task in several ways with the same sensors, motors, size, loss and budget.

    `budget` is each run's simulated steps, to which its whole recipe is scaled; the setting
    `generations` gives it as that many generations instead. A run succeeds if its held-out error
    is at most `threshold`. `arms` picks from charged, shared, all-at-once, monolithic, shaped, mlp
    and gru. The two-stage arms spend `stage_one_share` of the budget on the `stage_one` tasks, and
    the shared one is charged a `shared_between`th of that. `shaping` lists the stages of easier
    tasks, and `change` the settings that the champions must then adapt to. All of these default to
    the task's own. Each search first tries three step sizes on `tuning_seeds` other seeds.

    `preset`, `settings`, `out` and `on_progress` are as in `sweep`. Call it again to continue.
    """
    changes = merged(dotted(settings or {}), dotted(more_settings))
    recipe, firsts = preparation.modular_recipe(task, stage_one, preset, changes)
    given = recipe.experiment.task
    budget = budgets.budget_for(recipe, budget, by_generations="generations" in changes)
    threshold = given.success_threshold if threshold is None else threshold
    preparation.require_sensible(seeds, threshold, stage_one_share, shared_between, tuning_seeds)
    shaping = given.shaping_stages() if shaping is None else shaping
    change = given.changed_settings() if change is None else change
    if shaping or change:
        configure(recipe, {"stages": list(shaping), **change})
    marks, can_shape = budget * curves.SHARES, bool(shaping)
    chosen = (
        all_arms.usual(recipe, can_shape=can_shape)
        if arms is None
        else all_arms.chosen(arms, can_shape=can_shape)
    )
    recipes = preparation.recipes_by_arm(
        chosen, budgets.validating_within(recipe, marks[0]), shaping
    )
    firsts = firsts if any(arm.has_two_stages for arm in chosen) else {}
    design = Design(recipes, budget, firsts, stage_one_share, shared_between, [*changes])
    numbers = range(recipe.seed, recipe.seed + seeds)
    terms = budget, threshold, stage_one_share, shared_between, shaping, change, tuning_seeds
    identity = [Job.of(x).file for x in (recipe, *firsts.values())]
    identity += [repr(terms), *recipes, *map(str, numbers)]
    folder = Path(out or default_folder("compare", recipe.task_name, identity))

    complete = preparation.completer(folder, on_progress)
    with study_folder(folder, "comparison.json", identity):
        design, tries = preparation.tune(
            design, chosen, recipe.seed, tuning_seeds, folder, complete
        )
        entries = [Entry(arm, n, tuning.best(tries, arm.search)) for arm in chosen for n in numbers]
        complete("stage one", [job for seed in numbers for job in design.stage_one_jobs(seed)])
        outcomes = [design.main_job(entry, folder) for entry in entries]
        finished = complete("comparing", [outcome.job for outcome in outcomes])
        runs = list(zip(entries, outcomes, finished, strict=True))
        table = pd.DataFrame(_row(*run, threshold) for run in runs)
        errors = np.array([curves.of_run(run, marks - x.earlier_steps) for _, x, run in runs])
        if change:
            jobs = [adaptation(x, change, budget * _ADAPTATION_SHARE) for x in finished]
            adapted = [_adaptation(result, threshold) for result in complete("adapting", jobs)]
            table = table.join(pd.DataFrame(adapted))
        comparison = Comparison(table, report.summary_of(table), report.contrasts_of(table), folder)
        if is_lead():
            write_table(folder / "tuning.csv", tries)
            title = f"{recipe.task_name}: {seeds} seeds per arm"
            report.write(comparison, curves.of_arms(table["arm"], errors, marks), title, threshold)
    table["champion"] = [str(folder / file) for file in table["champion"]]
    return comparison


def _row(
    entry: Entry, outcome: Outcome, result: results.Result, threshold: float
) -> dict[str, Any]:
    (succeeded, cost), scores = (
        measures.cost_to_success(result, threshold),
        batches.summary(result, _OWN_COLUMNS),
    )
    return {
        "arm": entry.arm.name,
        "seed": entry.seed,
        "tuning": entry.tuning,
        "neurons": result.controller.neuron_count,
        "parameters": all_arms.parameter_count(result.controller),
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
