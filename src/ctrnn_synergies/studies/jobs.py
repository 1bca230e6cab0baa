"""One run of a study, and the name under which it is stored."""

import dataclasses
import functools
import hashlib
import json
from typing import Any

import jax
import numpy as np

from ctrnn_synergies.configuration import describe
from ctrnn_synergies.studies import identity
from ctrnn_synergies.studies.first_genomes import Start, first_genomes
from ctrnn_synergies.studies.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe  # stamped
    first: Start = Start()  # noqa: RUF009

    @classmethod
    def of(cls, recipe: Recipe) -> "Job":
        """The run that `evolve` would make."""
        return cls(identity.stamped(recipe), first_genomes(recipe))

    @functools.cached_property
    def file(self) -> str:
        """Named by all that decides the result, so finished work is found and never mistaken."""
        code = identity.code_of(self.recipe) | {"library": None}
        digest = digest_of(self.recipe, ("attach", "start_from"), code, self.first)
        return f"runs/seed-{self.recipe.seed}-{digest}.npz"

    @property
    def shape(self) -> Any:
        """Jobs with equal shapes share a compiled program."""
        recipe = self.recipe
        phases = range(len(recipe.phases) + 1)
        return (
            *((jax.tree.structure(recipe.phase(n)), recipe.phase_end(n)) for n in phases),
            *(phase.restart for phase in recipe.phases),
            jax.tree.structure(self.first),
            np.shape(self.first.genomes),
        )


def digest_of(
    recipe: Recipe, ignored: tuple[str, ...], facts: Any = None, arrays: Any = None
) -> str:
    stated = describe(recipe) | dict.fromkeys(ignored)
    digest = hashlib.sha256(json.dumps([recipe.task_name, stated, facts], sort_keys=True).encode())
    for leaf in jax.tree.leaves((recipe.experiment.task.attached, arrays)):
        digest.update(np.asarray(leaf, np.float32).tobytes())
    return digest.hexdigest()[:16]


def jobs_over_seeds(recipe: Recipe, count: int) -> list[Job]:
    """The runs that `evolve` would make with this many consecutive seeds."""
    inherited = first_genomes(recipe) if recipe.start_from else None  # the same for every seed
    return [
        Job(x, inherited or first_genomes(x)) for x in identity.stamped(recipe).over_seeds(count)
    ]
