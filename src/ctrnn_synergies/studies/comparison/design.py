"""The runs of a comparison, each scaled to its share of the budget."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ctrnn_synergies.configuration import configure, describe
from ctrnn_synergies.studies import identity, results
from ctrnn_synergies.studies.comparison import arms, budgets, stage_one
from ctrnn_synergies.studies.comparison.arms import Arm
from ctrnn_synergies.studies.comparison.tuning import tuned
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.jobs import Job
from ctrnn_synergies.studies.recipe import Recipe

_SHAPING_SHARE = 0.5  # of the first phase, at most, is spent on easier versions of the task


class Entry(NamedTuple):
    """One run of one arm."""

    arm: Arm
    seed: int
    tuning: float  # of the search on the final task


class Outcome(NamedTuple):
    job: Job
    earlier_steps: float  # stage one's charge


@dataclasses.dataclass(frozen=True)
class Design:
    recipes: Mapping[str, Recipe]  # by arm
    budget: float
    stage_one: Mapping[str, Recipe]
    stage_one_share: float
    shared_between: int
    fixed: Collection[str]  # the user's own settings, which no tuning changes
    # A synergy and a coordinator may need step sizes ten times apart, so each has its own.
    stage_one_tunings: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def stage_one_job(self, name: str, seed: int, tuning: float) -> Job:
        steps = self.budget * self.stage_one_share / len(self.stage_one)
        # The user's search reaches stage one only if it names the optimiser.
        is_passed_on = "optimiser.name" in self.fixed
        fixed = [x for x in self.fixed if is_passed_on and x.startswith("optimiser.")]
        recipe = tuned(self.stage_one[name], seed, tuning, fixed)
        return Job.of(budgets.scaled_to(recipe, steps))

    def stage_one_jobs(self, seed: int) -> list[Job]:
        return [self.stage_one_job(name, seed, x) for name, x in self.stage_one_tunings.items()]

    def main_job(self, entry: Entry, folder: Path) -> Outcome:
        """Stage one must be in the folder."""
        recipe, earlier = self.recipes[entry.arm.name], 0.0
        if entry.arm.has_two_stages:
            runs = [load_job(job, folder) for job in self.stage_one_jobs(entry.seed)]
            earlier = sum(run.history["steps"].astype(float).sum() for run in runs)
            earlier /= self.shared_between if entry.arm == arms.SHARED else 1
            trained = [item for run in runs for item in run.evolved_modules.items()]
            recipe = stage_one.recipe_with(recipe, trained)
        recipe = tuned(recipe, entry.seed, entry.tuning, self.fixed)
        return Outcome(Job.of(budgets.scaled_to(recipe, self.budget - earlier)), earlier)


def with_shaping(recipe: Recipe, shaping: Sequence[Mapping[str, Any]]) -> Recipe:
    """An easier task ends on success, or when its share of the run is used up."""
    longest = max(1, int(_SHAPING_SHARE * recipe.phase_end(0) / len(shaping)))
    easier = [{"generations": longest, **stage} for stage in shaping]
    return configure(recipe, {"stages": easier + (describe(recipe)["stages"] or [{}])})


def load_job(job: Job, folder: Path) -> results.Result:
    result = results.load(folder / job.file, task=job.recipe.experiment.task)
    return dataclasses.replace(result, known_recipe=job.recipe)


def adaptation(result: results.Result, change: Mapping[str, Any], budget: float) -> Job:
    """Go on from a champion with its last search, in a changed task. Frozen modules stay so."""
    recipe = result.recipe
    last = dataclasses.replace(recipe, experiment=recipe.experiments[-1], phases=())
    generations = recipe.generations - (recipe.phases[-1].at if recipe.phases else 0)
    last = configure(last, {"stages": (), "generations": max(1, generations), **change})
    last = identity.stamped(budgets.scaled_to(last, budget))
    return Job(last, Start.from_champion(result.controller, last.experiment.task.controller))
