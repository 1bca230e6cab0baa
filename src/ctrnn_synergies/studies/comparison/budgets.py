"""Stretch or shrink a whole recipe, so that it costs a given number of simulated steps."""

import dataclasses
from typing import Any

import jax

from ctrnn_synergies.configuration import MAX_COUNT, configure, describe
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.rollout import Trials
from ctrnn_synergies.rollout.task import without_composition
from ctrnn_synergies.studies.recipe import Recipe


@jax.jit
def _mean_steps(task: Any) -> jax.Array:
    return Trials.draw(task.training_trial, jax.random.key(0), 2048).trial.steps.mean()


def _generation_cost(experiment: Experiment) -> float:
    rollouts = experiment.population * experiment.trials_per_evaluation
    # The trials are the same for every architecture, so they are compiled once.
    return rollouts * float(_mean_steps(without_composition(experiment.task))) * experiment.passes


def cost_of(recipe: Recipe) -> float:
    """In simulated steps, on average, if no trial ends early."""
    ends = [recipe.phase_end(number) for number in range(len(recipe.experiments))]
    spans = zip(recipe.experiments, [0, *ends], ends, strict=False)
    return sum((end - start) * _generation_cost(x) for x, start, end in spans)


def budget_for(recipe: Recipe, steps: float | None, *, by_generations: bool) -> float:
    if steps is None:
        return cost_of(recipe) if by_generations else recipe.experiment.task.comparison_budget
    if by_generations:
        raise InputError("A budget and a number of generations say the same thing. Give one.")
    if not 0 < steps < 1e18:
        raise InputError(f"budget = {steps:g} must be a positive number of steps.")
    return steps


def scaled_to(recipe: Recipe, budget: float) -> Recipe:
    """Its phases, its stages and its optimiser's schedule all keep their shares of the run."""
    factor = budget / cost_of(recipe)

    def stretched(generations: int) -> int:
        return generations if generations == MAX_COUNT else _count(generations * factor)

    def timing(experiment: Experiment) -> dict[str, Any]:
        stages = [
            x | {"generations": stretched(x["generations"])} for x in describe(experiment)["stages"]
        ]
        schedule = experiment.optimiser.stretched(factor)
        return {"stages": stages} | {f"optimiser.{key}": x for key, x in schedule.items()}

    phases, at = [], 0
    for number, phase in enumerate(recipe.phases, 1):
        if phase.at < recipe.generations:
            at = max(at + 1, stretched(phase.at))
            others = {key: x for key, x in phase.set.items() if not key.startswith("stages")}
            table = others | timing(recipe.phase(number))
            phases.append(dataclasses.replace(phase, at=at, set=table))
    recipe = configure(dataclasses.replace(recipe, phases=tuple(phases)), timing(recipe.phase(0)))
    return dataclasses.replace(recipe, generations=_affordable(recipe, budget))


def _count(generations: float) -> int:
    return min(max(1, round(generations)), MAX_COUNT - 1)


def _affordable(recipe: Recipe, budget: float) -> int:
    generations, left = 0, budget
    for number, end in enumerate([*(phase.at for phase in recipe.phases), MAX_COUNT]):
        cost = _generation_cost(recipe.phase(number))
        count = min(end - generations, int(left / cost + 1e-6))
        generations, left = generations + count, left - count * cost
        if generations < end:
            break
    return max(1, generations)


def validating_within(recipe: Recipe, steps: float) -> Recipe:
    """The recipe with a validation at least once in so many steps, or in each generation."""

    def often(experiment: Experiment) -> dict[str, int]:
        every = max(1, int(steps / _generation_cost(experiment)))
        return {"validation.every": min(every, experiment.validation.every)}

    phases = tuple(
        dataclasses.replace(phase, set=phase.set | often(recipe.phase(number)))
        for number, phase in enumerate(recipe.phases, 1)
    )
    return configure(dataclasses.replace(recipe, phases=phases), often(recipe.phase(0)))
