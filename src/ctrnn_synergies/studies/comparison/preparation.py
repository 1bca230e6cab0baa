"""What comes before a comparison's own runs: its recipes, their checks, and their tuning."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ctrnn_synergies.configuration import configure, describe
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.rollout.task import TASKS
from ctrnn_synergies.studies import batches, results
from ctrnn_synergies.studies.comparison import arms as all_arms
from ctrnn_synergies.studies.comparison import stage_one as first_stage
from ctrnn_synergies.studies.comparison import tuning
from ctrnn_synergies.studies.comparison.arms import Arm
from ctrnn_synergies.studies.comparison.design import (
    Design,
    Entry,
    load_job,
    with_shaping,
)
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.presets import build_recipe, make_recipe
from ctrnn_synergies.studies.recipe import Recipe

_SET_BY_THE_ARMS = ("architecture", "monolith_model", "thawed", "start_from")

Complete = Callable[[str, Sequence[Job]], list[results.Result]]
OnProgress = Callable[[str, float, int], None]


def completer(folder: Path, on_progress: OnProgress | None) -> Complete:
    """A function that gives the jobs' results, and runs those that the folder lacks."""

    def complete(step: str, jobs: Sequence[Job]) -> list[results.Result]:
        if jobs:
            batches.complete_all(jobs, folder, on_progress and functools.partial(on_progress, step))
        return [load_job(job, folder) for job in jobs]

    return complete


def modular_recipe(
    task: Any, firsts: Sequence[first_stage.First] | None, preset: str, changes: dict[str, Any]
) -> tuple[Recipe, dict[str, Recipe]]:
    """The final task's recipe with untrained modules of stage one's shapes, and stage one's."""
    if firsts:
        if "attach" in changes:
            raise InputError("The modules come from `stage_one`, so `attach` would have no effect.")
        firsts = [firsts] if isinstance(firsts, first_stage.First) else firsts
        shapes = first_stage.untrained_modules(
            first_stage.recipes(firsts, preset, changes, changes).values()
        )
        is_recipe = isinstance(task, Recipe)
        task = (
            first_stage.recipe_with(task, shapes)
            if is_recipe
            else first_stage.task_with(TASKS.find(task), shapes)
        )
    # `match` has an effect in the monoliths only.
    own = {key: x for key, x in changes.items() if key != "match"}
    recipe = build_recipe(task, preset, own)
    for key in (
        key for key in _SET_BY_THE_ARMS if describe(recipe)[key] not in ("as-given", "", [])
    ):
        raise InputError(f"Each arm starts afresh with its own networks, so leave out {key}.")
    recipes = first_stage.recipes(
        firsts or first_stage.behind(recipe), preset, describe(recipe), changes
    )
    all_arms.require_motors(recipe.experiment.task)
    recipe = configure(make_recipe(recipe), {x: changes[x] for x in changes.keys() - own.keys()})
    shapes = first_stage.untrained_modules(recipes.values())
    return configure(first_stage.recipe_with(recipe, shapes)), recipes


def recipes_by_arm(
    arms: Sequence[Arm], modular: Recipe, shaping: Sequence[Mapping[str, Any]]
) -> dict[str, Recipe]:
    recipes = {arm.name: all_arms.recipe_for(arm, modular) for arm in arms}
    all_arms.require_alike({name: x.experiment.task for name, x in recipes.items()})
    if (name := all_arms.SHAPED.name) in recipes:
        recipes[name] = with_shaping(recipes[name], shaping)
    return recipes


def require_sensible(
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


def tune(
    design: Design,
    arms: Sequence[Arm],
    first_seed: int,
    count: int,
    folder: Path,
    complete: Complete,
) -> tuple[Design, pd.DataFrame]:
    """The design with stage one's tunings, and every try, on `count` spare seeds."""
    seeds = [tuning.spare_seed(first_seed + n) for n in range(count)]
    first = tuning.try_all(
        list(design.stage_one),
        seeds,
        design.stage_one_job,
        functools.partial(complete, "tuning stage one"),
    )
    chosen = {name: tuning.best(first, name) for name in design.stage_one}
    design = dataclasses.replace(design, stage_one_tunings=chosen)
    tried = {x.search: next(arm for arm in arms if arm.search == x.search) for x in arms}
    final = tuning.try_all(
        list(tried),
        seeds,
        lambda name, *rest: design.main_job(Entry(tried[name], *rest), folder).job,
        functools.partial(complete, "tuning"),
    )
    return design, pd.concat([first, final], ignore_index=True)
