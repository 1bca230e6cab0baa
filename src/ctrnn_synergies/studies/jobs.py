"""One run of a study, and the name under which it is stored."""

import dataclasses
import functools
import hashlib
import json
import re
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import describe
from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.studies import catalogue
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.seeding import seed_genomes


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe
    seeds: Genomes | None = None

    @functools.cached_property
    def file(self) -> str:
        """Named by all that decides the result, so finished work is found and never mistaken."""
        stated = describe(self.recipe) | dict.fromkeys(("attach", "start_from"))
        digest = hashlib.sha256(json.dumps([self.recipe.task_name, stated]).encode())
        task = self.recipe.experiment.task
        if self.recipe.task_name not in catalogue.TASKS:
            digest.update(_code_digest(task))
        for leaf in jax.tree.leaves((getattr(task, "attached", None), self.seeds)):
            digest.update(np.asarray(leaf, np.float32).tobytes())
        return f"runs/seed-{self.recipe.seed}-{digest.hexdigest()[:16]}.npz"

    @property
    def shape(self) -> Any:
        """Jobs with equal shapes share a compiled program."""
        recipe = self.recipe
        phases = range(len(recipe.phases) + 1)
        return tuple((jax.tree.structure(recipe.phase(n)), recipe.phase_end(n)) for n in phases)


def jobs_over_seeds(recipe: Recipe, count: int) -> list[Job]:
    """The runs that `evolve` would make with this many consecutive seeds."""
    inherited = seed_genomes(recipe) if recipe.start_from else None  # the same for every seed
    return [
        Job(each, seed_genomes(each) if inherited is None else inherited)
        for each in recipe.over_seeds(count)
    ]


_code_digests: dict[Any, bytes] = {}


def _code_digest(task: rollout.Task) -> bytes:
    """Changes when a user edits their task's code or MJCF, which no setting would show."""

    def everything(task: rollout.Task, key: jax.Array) -> Any:
        genomes = task.controller.random_genome(key)[None]
        trials = [rollout.Trials.draw(x, key, 1) for x in (task.training_trial, task.test_trial)]
        return rollout.evaluate(task, genomes, trials[0], engine="xla"), trials[1]

    shape = jax.tree.structure(task)
    if shape not in _code_digests:
        program = jax.jit(everything).lower(task, jax.random.key(0)).as_text()
        # The numbers in its inner functions' names depend on what else was traced before.
        _code_digests[shape] = hashlib.sha256(re.sub(r"@[\w.]+", "@", program).encode()).digest()
    return _code_digests[shape]
