"""Take up a run of which only the champion and the history are stored, as a sweep's is."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ctrnn_synergies.evolution import generation, schedule
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.generation import State
from ctrnn_synergies.studies.first_genomes import Start
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.search import Search


def search_after(result: Result, recipe: Recipe) -> Search:
    """A new optimiser on the champion, at the generation, stage and shaping that were reached."""
    history, phase = dict(result.stored.history), result.provenance["phase"]
    experiment, done = recipe.phase(phase), int(history["generation"][-1])
    first = Start.from_champion(result.controller, experiment.task.controller)
    key = jax.random.fold_in(jax.random.key(np.uint32(recipe.seed)), done)
    state = generation.init(key, experiment, first.genomes, done, first.statistics)
    state = _replayed(state, experiment, history["best_fitness"][history["phase"] == phase])
    return Search(recipe, phase, state, (history,), dict(result.stored.champions))


@jax.jit
def _replayed(state: State, experiment: Experiment, bests: Float[Array, " generation"]) -> State:
    """Stages and shaping go by each generation's best fitness alone."""

    def advance(state: State, best: Array) -> tuple[State, None]:
        shaping = generation.current(state, experiment).shaping
        return state._replace(
            progress=schedule.advance(experiment.stages, state.progress, best),
            shaping=shaping.step(state.shaping, jnp.full(experiment.population, best)),
        ), None

    return jax.lax.scan(advance, state, bests)[0]
