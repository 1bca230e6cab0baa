"""A run's first genomes, when they are not wholly random."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.networks.controller import Controller, Module
from ctrnn_synergies.storage.run_folder import RunFolder
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.search import translate


def seed_genomes(recipe: Recipe) -> Genomes | None:
    """From the runs in `start_from`, or else from the task's `first_modules`."""
    if recipe.start_from:
        return _inherited(recipe)
    task: Any = recipe.experiment.task
    first: dict[str, Module] = getattr(task, "first_modules", dict)()
    if not first or recipe.architecture != "as-given":
        return None
    if first.keys() == task.controller.modules.keys():  # nothing is left to chance
        return jnp.clip(task.controller.encode(Controller(modules=first)), 0, 1)[None]
    keys = jax.random.split(jax.random.key(np.uint32(recipe.seed)), recipe.experiment.population)
    return _random_apart_from(first, task.controller, keys)


@jax.jit
def _random_apart_from(first: dict[str, Module], blank: Controller, keys: jax.Array) -> Genomes:
    def genome(key: jax.Array) -> jax.Array:
        modules = blank.decode(blank.random_genome(key)).modules
        return blank.encode(Controller(modules=modules | first))

    return jnp.clip(jax.vmap(genome)(keys), 0, 1)


def _inherited(recipe: Recipe) -> Genomes:
    """The champion, and after it the last population if one run is the only source."""
    sources, target = list(map(results.load, recipe.start_from)), recipe.phase(0).task.controller
    modules = {name: x for source in sources for name, x in source.controller.modules.items()}
    adopted = getattr(recipe.experiment.task, "adopt", dict)(modules)
    source = sources[0]
    champion = jnp.clip(target.encode(source.controller.with_modules(adopted)), 0, 1)[None]
    unchanged = all(modules.get(name) is module for name, module in adopted.items())
    if len(sources) > 1 or source.folder is None or not unchanged:
        return champion
    checkpoint = RunFolder(source.folder).load_checkpoint()
    controller = source.recipe.phase(checkpoint.phase).task.controller
    return jnp.concatenate([champion, translate(checkpoint.population, controller, target)])
