"""A run's first genomes, when they are not wholly random."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies.evolution import changes
from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.input_scaling import Statistics
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.networks.transplant import require_encodable, transplanted
from ctrnn_synergies.storage.controller_file import with_their_code
from ctrnn_synergies.storage.network_files import is_network_file, read_network
from ctrnn_synergies.storage.run_folder import RunFolder
from ctrnn_synergies.studies.recipe import Recipe, known_models
from ctrnn_synergies.studies.sources import open_source


class Start(NamedTuple):
    genomes: Genomes | None = None  # the best first
    statistics: Statistics | None = None  # by which they scale their inputs

    @classmethod
    def from_champion(cls, champion: Controller, blank: Controller) -> "Start":
        known = {
            name: champion.modules[name].statistics
            for name in blank.statistics
            if name in champion.modules
        }
        return cls(jnp.clip(blank.encode(champion), 0, 1)[None], known)  # type: ignore[arg-type]


@jax.jit
def translate(genomes: Genomes, source: Controller, target: Controller) -> Genomes:
    """The same networks in another controller's encoding, clipped to its ranges."""
    return jnp.clip(jax.vmap(lambda genome: target.encode(source.decode(genome)))(genomes), 0, 1)


def first_genomes(recipe: Recipe) -> Start:
    """From what `start_from` names, or else from the thawed modules and the task's first ones."""
    if len(recipe.start_from) == 1 and is_network_file(recipe.start_from[0]):
        return _from_network_file(recipe.start_from[0], recipe.experiment.task.controller)
    if recipe.start_from:
        return _inherited(recipe)
    task = recipe.experiment.task
    first = (
        {name: task.attached[name] for name in task.thawed}
        if task.architecture == "as-given"
        else {}
    )
    first |= task.first_modules()
    if not first:
        return Start()
    if first.keys() == task.controller.evolving.keys():  # nothing is left to chance
        return Start(jnp.clip(task.controller.encode(Controller(modules=first)), 0, 1)[None])
    keys = jax.random.split(jax.random.key(np.uint32(recipe.seed)), recipe.experiment.population)
    return Start(_random_apart_from(first, task.controller, keys))


def _from_network_file(path: str, blank: Controller) -> Start:
    with changes.made_in(f"start_from = {path}"):
        given = transplanted(*read_network(path), blank)
        for name in blank.evolving:
            require_encodable(given.modules[name])
    return Start.from_champion(given, blank)


@jax.jit
def _random_apart_from(first: dict[str, Module], blank: Controller, keys: jax.Array) -> Genomes:
    def genome(key: jax.Array) -> jax.Array:
        modules = blank.decode(blank.random_genome(key)).modules
        return blank.encode(Controller(modules=modules | first))

    return jnp.clip(jax.vmap(genome)(keys), 0, 1)


def _inherited(recipe: Recipe) -> Start:
    """The champion, and after it the last population if one run is the only source."""
    task, sources = recipe.experiment.task, list(map(open_source, recipe.start_from))
    target, modules = task.controller, dict[str, Module]()
    for stored, folder, _ in sources:
        modules |= with_their_code(stored.controller.modules, known_models(task), folder)
    adopted = {name: task.attached[name] for name in task.thawed} | task.adopt(modules)
    (stored, folder, _), evolved = sources[0], sources[0].stored.provenance["evolved"]
    if len(evolved) == len(target.evolving) == 1 and not target.evolving.keys() <= adopted.keys():
        adopted |= dict.fromkeys(target.evolving, modules[evolved[0]])  # under another name
    start = Start.from_champion(stored.controller.with_modules(adopted), target)
    unchanged = all(modules.get(name) is module for name, module in adopted.items())
    if len(sources) > 1 or folder is None or not unchanged:
        return start
    checkpoint = RunFolder(folder).load_checkpoint()
    if checkpoint.phase != stored.provenance["phase"]:  # it was killed between the two writes
        return start
    # The champion's file has the wiring and ranges, so the source's task is not needed.
    blank = Controller(
        modules={name: x.thawed() if name in evolved else x for name, x in modules.items()},
        traits={key: x.unset() for key, x in stored.controller.traits.items()},
    )
    population = translate(checkpoint.population, blank, target)
    return start._replace(genomes=jnp.concatenate([start.genomes, population]))
