"""The competing ways to evolve a controller, each cut to the same budget of simulated steps."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from ctrnn_synergies.configuration import MAX_COUNT, configure, describe
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout import Trials
from ctrnn_synergies.rollout.task import TASKS
from ctrnn_synergies.studies import identity, results
from ctrnn_synergies.studies.comparison.tuning import TRY_SHARE, spare_seed, tuned
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.presets import build_recipe
from ctrnn_synergies.studies.recipe import Recipe, with_attached

CHARGED, SHARED = "modular, stage one charged", "modular, stage one shared"
AT_ONCE, MONOLITHIC, SHAPED = "modular, all at once", "monolithic", "monolithic, shaped"
ARMS = (CHARGED, SHARED, AT_ONCE, MONOLITHIC, SHAPED)

_SHAPING_SHARE = 0.5  # of the generations, at most, are spent on easier versions of the task


class Entry(NamedTuple):
    """One run of one arm."""

    arm: str
    seed: int
    tuning: float  # of the search on the final task


class Outcome(NamedTuple):
    job: Job
    earlier_steps: float  # stage one's charge


@dataclasses.dataclass(frozen=True)
class Design:
    recipe: Recipe
    budget: float
    stage_one: Mapping[str, Recipe]
    stage_one_share: float
    shared_between: int
    shaping: Sequence[Mapping[str, Any]]
    # A synergy and a coordinator may need step sizes ten times apart, so each has its own.
    stage_one_tunings: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def stage_one_job(self, name: str, seed: int, tuning: float, *, is_try: bool = False) -> Job:
        steps = self.budget * self.stage_one_share / len(self.stage_one)
        return Job.of(_fitted(self.stage_one[name], seed, tuning, steps, is_try))

    def stage_one_jobs(self, seed: int) -> list[Job]:
        return [self.stage_one_job(name, seed, x) for name, x in self.stage_one_tunings.items()]

    def main_job(self, entry: Entry, folder: Path, *, is_try: bool = False) -> Outcome:
        """Stage one must be in the folder.

        A try has it in full too: on half-made synergies, every coordinator is equally bad.
        """
        recipe, earlier = self.recipe, 0.0
        if entry.arm in (CHARGED, SHARED):
            modules = [load_job(job, folder) for job in self.stage_one_jobs(entry.seed)]
            earlier = sum(module.history["steps"].astype(float).sum() for module in modules)
            earlier /= self.shared_between if entry.arm == SHARED else 1
            trained = [item for run in modules for item in run.evolved_modules.items()]
            task = with_attached(dataclasses.replace(recipe.experiment.task, attached={}), trained)
            experiment = dataclasses.replace(recipe.experiment, task=task)
            recipe = dataclasses.replace(recipe, experiment=experiment, attach=(), loaded=((), ()))
        else:
            architecture = "all-at-once" if entry.arm == AT_ONCE else "monolithic"
            recipe = configure(recipe, {"architecture": architecture})
        recipe = _fitted(recipe, entry.seed, entry.tuning, self.budget - earlier, is_try)
        if entry.arm == SHAPED:
            # An easier task ends on success, or when its share of the run is used up.
            longest = max(1, int(_SHAPING_SHARE * recipe.generations / len(self.shaping)))
            easier = [{"generations": longest, **stage} for stage in self.shaping]
            recipe = configure(recipe, {"stages": easier + (describe(recipe)["stages"] or [{}])})
        return Outcome(Job.of(recipe), earlier)


def load_job(job: Job, folder: Path) -> results.Result:
    result = results.load(folder / job.file, task=job.recipe.experiment.task)
    return dataclasses.replace(result, known_recipe=job.recipe)


def _fitted(recipe: Recipe, seed: int, tuning: float, steps: float, is_try: bool) -> Recipe:
    if is_try:
        seed, steps = spare_seed(seed), steps * TRY_SHARE
    return cut_to_budget(tuned(recipe, seed, tuning), steps)


def _generation_cost(experiment: Experiment) -> float:
    rollouts = experiment.population * experiment.trials_per_evaluation
    return rollouts * float(_mean_steps(experiment.task)) * experiment.passes


def budget_for(recipe: Recipe, steps: float | None, by_generations: bool, default: float) -> float:
    if steps is None:
        return recipe.generations * _generation_cost(recipe.phase(0)) if by_generations else default
    if by_generations:
        raise InputError("A budget and a number of generations say the same thing. Give one.")
    if not 0 < steps < 1e18:
        raise InputError(f"budget = {steps:g} must be a positive number of steps.")
    return steps


def cut_to_budget(recipe: Recipe, budget: float) -> Recipe:
    """The recipe with as many generations as this many steps pay for on average, and at least 1."""
    generations, left = 0, budget
    for number, end in enumerate([*(phase.at for phase in recipe.phases), MAX_COUNT]):
        cost = _generation_cost(recipe.phase(number))
        affordable = min(end - generations, int(left / cost))
        generations, left = generations + affordable, left - affordable * cost
        if generations < end:
            break
    return dataclasses.replace(recipe, generations=max(1, generations))


def adaptation(result: results.Result, change: Mapping[str, Any], budget: float) -> Job:
    """Go on from a champion, in a changed task. Frozen modules stay frozen."""
    recipe = cut_to_budget(configure(result.recipe, {"stages": (), "phases": (), **change}), budget)
    return Job(
        identity.stamped(recipe),
        Start.from_champion(result.controller, recipe.experiment.task.controller),
    )


@jax.jit
def _mean_steps(task: Any) -> jax.Array:
    return Trials.draw(task.training_trial, jax.random.key(0), 2048).trial.steps.mean()


def stage_one_recipes(
    recipe: Recipe, tasks: Sequence[Any] | None, preset: str
) -> dict[str, Recipe]:
    """By default, the tasks that the attached modules came from. They share the main search."""
    tasks = tasks or [results.load(source).provenance["task"] for source in recipe.attach]
    if not tasks:
        raise InputError(
            f"{recipe.task_name} has no modules to evolve first. Compare a task that coordinates "
            "others, such as diagonal, or give it modules with the setting `attach`."
        )
    shared = {"optimiser": recipe.experiment.optimiser, "engine": recipe.experiment.engine}
    recipes = [_on_the_same_body(task, preset, shared, describe(recipe)) for task in tasks]
    return {f"stage one, {n}: {x.task_name}": x for n, x in enumerate(recipes, 1)}


def _on_the_same_body(
    task: Any, preset: str, shared: Mapping[str, Any], main: Mapping[str, Any]
) -> Recipe:
    body = {
        key: main[key]
        for key in describe(TASKS.find(task))
        if key.startswith("body.") and key in main
    }
    return build_recipe(task, preset, {**shared, **body})


def with_untrained_modules(
    task: Any, stage_one: Sequence[Any], preset: str, changes: Mapping[str, Any]
) -> Any:
    """The task with modules of stage one's shapes, so that every contender is sized from them."""
    modules: list[tuple[str, Module]] = []
    for first in stage_one:
        blank = _on_the_same_body(first, preset, {}, changes).experiment.task.controller
        decoded = blank.decode(jnp.full(blank.gene_count, 0.5))
        modules += [(name, decoded.modules[name]) for name in blank.evolving]
    return with_attached(dataclasses.replace(TASKS.find(task), attached={}), modules)
